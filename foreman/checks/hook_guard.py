"""Undo what a check did to git's hooks and config, where no mechanism could prevent it."""

import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.system import trees

# Each of these makes git run a program, or read the settings of another folder.
_GUARDED_IN_GIT_FOLDER = ("hooks", "config", "config.worktree", "commondir")


class _SavedEntry(NamedTuple):
    """A file, folder or symlink as it was found."""

    mode: int
    data: bytes = b""  # a file's content, or a symlink's target


class HookGuard:
    """Saves the protected paths when it is made, so that `restore` can put them back.

    Of a git folder, only the parts that can make git run a program are saved.
    """

    def __init__(self, protected: Sequence[str], state: Path) -> None:
        self._state = state
        self._paths: list[Path] = []
        for path in dict.fromkeys(Path(name) for name in protected):
            is_git_folder = (path / "objects").is_dir()
            if is_git_folder:
                self._paths += [path / name for name in _GUARDED_IN_GIT_FOLDER]
            else:
                self._paths.append(path)
        self._saved = {path: _read_tree(path) for path in self._paths}

    def restore(self) -> str | None:
        """Put back what changed, and return a warning if anything did.

        The user may have made the change, so the changed form is kept in the state folder.
        """
        changed = [path for path in self._paths if _read_tree(path) != self._saved[path]]
        if not changed:
            return None
        backup = self._state / f"undone-{os.urandom(3).hex()}"
        backup.mkdir(parents=True)
        for number, path in enumerate(changed):
            if os.path.realpath(path.parent) != str(path.parent):
                detail = f"A check replaced {path.parent} with a link."
                raise ForemanError("check_unrunnable", detail, "Look at it before you run git.")
            if os.path.lexists(path):
                shutil.move(path, backup / f"{number}-{path.name}")
            _write_tree(path, self._saved[path])
        names = ", ".join(str(path) for path in changed)
        return f"{names} changed during the checks and was put back; {backup} has the changed form"


def _read_tree(path: Path) -> dict[str, _SavedEntry]:
    """Read a file or folder. Entries are keyed by relative name, each after its parent."""
    if not os.path.lexists(path):
        return {}
    mode = path.lstat().st_mode
    tree = {"": _SavedEntry(mode, _read_data(path, mode))}
    if stat.S_ISDIR(mode) and os.access(path, os.R_OK | os.X_OK):
        for child in path.iterdir():
            for name, entry in _read_tree(child).items():
                tree[os.path.join(child.name, name)] = entry
    return tree


def _read_data(path: Path, mode: int) -> bytes:
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    if stat.S_ISREG(mode) and os.access(path, os.R_OK):
        return path.read_bytes()
    return b""


def _write_tree(root: Path, tree: dict[str, _SavedEntry]) -> None:
    trees.remove(root)
    for name, entry in tree.items():
        path = root / name
        if stat.S_ISLNK(entry.mode):
            path.symlink_to(os.fsdecode(entry.data))
            continue
        if stat.S_ISDIR(entry.mode):
            path.mkdir(parents=True)
        else:
            path.write_bytes(entry.data)
        path.chmod(stat.S_IMODE(entry.mode))
