"""Undoing what a check did to git's hooks and config, where no mechanism could prevent it."""

import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from foreman.errors import ForemanError
from foreman.system import trees

# Each of these makes git run a program, or read the settings of another folder.
_IN_A_GIT_FOLDER = ("hooks", "config", "config.worktree", "commondir")

Contents = dict[str, tuple[int, bytes]]


class HookGuard:
    def __init__(self, protected: Sequence[str], state: Path) -> None:
        self._state = state
        self._paths: list[Path] = []
        for path in dict.fromkeys(map(Path, protected)):
            if (path / "objects").is_dir():
                self._paths += [path / name for name in _IN_A_GIT_FOLDER]
            else:
                self._paths.append(path)
        self._before = {path: _contents(path) for path in self._paths}

    def restore(self) -> str | None:
        """Put back what changed, and return a warning. The user may have made it, so it is kept."""
        changed = [path for path in self._paths if _contents(path) != self._before[path]]
        if not changed:
            return None
        kept = self._state / f"undone-{os.urandom(3).hex()}"
        kept.mkdir(parents=True)
        for number, path in enumerate(changed):
            if os.path.realpath(path.parent) != str(path.parent):
                detail = f"A check replaced {path.parent} with a link."
                raise ForemanError("check_unrunnable", detail, "Look at it before you run git.")
            if os.path.lexists(path):
                shutil.move(path, kept / f"{number}-{path.name}")
            _write(path, self._before[path])
        names = ", ".join(map(str, changed))
        return f"{names} changed during the checks and was put back; {kept} has the changed form"


def _contents(path: Path) -> Contents:
    """Read a file or folder, each entry after its parent."""
    if not os.path.lexists(path):
        return {}
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return {"": (mode, os.fsencode(os.readlink(path)))}
    if not (stat.S_ISDIR(mode) and os.access(path, os.R_OK | os.X_OK)):
        is_readable = stat.S_ISREG(mode) and os.access(path, os.R_OK)
        return {"": (mode, path.read_bytes() if is_readable else b"")}
    contents = {"": (mode, b"")}
    for child in path.iterdir():
        for name, entry in _contents(child).items():
            contents[os.path.join(child.name, name)] = entry
    return contents


def _write(path: Path, contents: Contents) -> None:
    trees.remove(path)
    for name, (mode, data) in contents.items():
        entry = path / name
        if stat.S_ISLNK(mode):
            entry.symlink_to(os.fsdecode(data))
            continue
        if stat.S_ISDIR(mode):
            entry.mkdir(parents=True)
        else:
            entry.write_bytes(data)
        entry.chmod(stat.S_IMODE(mode))
