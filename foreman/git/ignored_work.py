"""The files of a worktree that no commit takes, and that its worker made or edited.

They are saved in the state folder before the worktree goes. They may hold secrets, so never in git.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from foreman import files
from foreman.git import workspaces
from foreman.git.changes import Change
from foreman.git.snapshots import is_tool_cache
from foreman.model.workspace import Worktree
from foreman.system import paths, trees

MAX_SAVED_BYTES = 2**30

# Folders of dependencies and caches, which an install or a build makes again.
_REBUILT_FOLDERS = frozenset(
    "node_modules __pycache__ .tox .nox .hypothesis .cache .parcel-cache .turbo .gradle".split()
)
_MARKS_OF_REBUILT_FOLDERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_REBUILT_FILES = (".coverage", ".eslintcache")


def folder_for(id: str) -> Path:
    """Return the folder in which a job's ignored files are saved."""
    return paths.state_path("saved", id)


def record_provided(workspace: Worktree, entries: Iterable[str]) -> None:
    """Record the files that we or the set-up put there. They are no work until they are edited."""
    stamps = {path: _stamp_of(workspace, path) for path in _files_in(workspace, entries)}
    if stamps:
        files.replace(_provided_file(workspace), json.dumps(stamps), durable=False)


def find(workspace: Worktree, change: Change) -> list[str]:
    """List the files that the worker made or edited, and that its change leaves out.

    Raises OSError if a folder can't be read.
    """
    provided = {}
    if _provided_file(workspace).exists():
        provided = json.loads(_provided_file(workspace).read_bytes())
    left_out = set(change.snapshot.left_out)
    # git lists an ignored folder as a whole, although the worker may have added one of its files.
    in_change = set(change.paths) - left_out

    work = []
    for path in _files_in(workspace, sorted(left_out)):
        if path in in_change or provided.get(path) == _stamp_of(workspace, path):
            continue
        if not _is_copy_of_users(workspace, path):
            work.append(path)
    return work


def size_of(workspace: Worktree, work: Sequence[str]) -> int:
    return sum(os.lstat(Path(workspace.path, path)).st_size for path in work)


def save(workspace: Worktree, work: Sequence[str]) -> None:
    """Save these files under their own paths, in `folder_for`."""
    if not work:
        return
    folder = paths.state_folder("saved", workspace.id)
    for path in work:
        trees.link_or_copy(Path(workspace.path, path), trees.make_room(folder, path))


def set_aside(workspace: Worktree, change: Change) -> None:
    """Copy the worker's ignored files before a command that may write into them."""
    trees.remove(_copies_folder(workspace))
    work = find(workspace, change)
    for path in work:
        copy = trees.make_room(_copies_folder(workspace), path)
        shutil.copy2(Path(workspace.path, path), copy, follow_symlinks=False)
    files.replace(_copies_list(workspace), json.dumps(work))


def save_overwritten(workspace: Worktree) -> None:
    """Save the copies whose files have changed since `set_aside`, and drop the others."""
    if not _copies_list(workspace).exists():
        return
    for path in json.loads(_copies_list(workspace).read_bytes()):
        copy = Path(_copies_folder(workspace), path)
        if trees.holds(workspace.path, path) and _stamp_of(workspace, path) == _stamp_at(copy):
            continue
        folder = paths.state_folder("saved", workspace.id)
        name = f"{path}.before-rebase-{workspace.rebases}"  # the file itself is saved at the end
        trees.link_or_copy(copy, trees.make_room(folder, name))
    _copies_list(workspace).unlink()
    trees.remove(_copies_folder(workspace))


def _copies_folder(workspace: Worktree) -> Path:
    return paths.state_path("workspaces", workspace.id, "set-aside")


def _copies_list(workspace: Worktree) -> Path:
    return paths.state_path("workspaces", workspace.id, "set-aside.json")


def _provided_file(workspace: Worktree) -> Path:
    return workspaces.folder_of(workspace) / "provided.json"


def _stamp_of(workspace: Worktree, path: str) -> list[int]:
    return _stamp_at(Path(workspace.path, path))


def _stamp_at(place: Path) -> list[int]:
    status = os.lstat(place)
    return [status.st_size, status.st_mtime_ns]


def _is_copy_of_users(workspace: Worktree, path: str) -> bool:
    """Recognise what `.worktreeinclude` brought, also for a job that has no record of it."""
    original = Path(workspace.repository, path)
    copy = Path(workspace.path, path)
    if not original.is_file() or copy.is_symlink():
        return False
    if original.stat().st_size != copy.stat().st_size:
        return False
    digest = files.digest(copy)
    return digest is not None and digest == files.digest(original)


def _files_in(workspace: Worktree, entries: Iterable[str]) -> Iterator[str]:
    """Yield the files of `.worktreeinclude`, which may be anywhere, and those at these paths."""
    included = workspaces.included_in(workspace)
    present = [path for path in included if trees.holds_file(workspace.path, path)]
    yield from dict.fromkeys([*present, *_without_caches(workspace, entries)])


def _without_caches(workspace: Worktree, entries: Iterable[str]) -> Iterator[str]:
    """Yield the files and links at or under these paths, without dependencies and caches."""
    dependencies = set(workspaces.dependencies_in(workspace))
    is_rebuilt: dict[str, bool] = {"": False}

    def is_in_rebuilt_folder(folder: str) -> bool:
        if folder not in is_rebuilt:
            is_rebuilt[folder] = (
                folder in dependencies
                or is_in_rebuilt_folder(os.path.dirname(folder))
                or _looks_rebuilt(Path(workspace.path, folder))
            )
        return is_rebuilt[folder]

    pending = [entry for entry in entries if trees.holds(workspace.path, entry)]
    pending.reverse()
    while pending:
        path = pending.pop()
        place = Path(workspace.path, path)
        mode = place.lstat().st_mode
        if stat.S_ISDIR(mode):
            if not is_in_rebuilt_folder(path):
                names = sorted(os.listdir(place), reverse=True)
                pending += [os.path.join(path, name) for name in names]
            continue
        if not stat.S_ISREG(mode) and not stat.S_ISLNK(mode):  # such as a server's socket
            continue
        if path in dependencies or is_tool_cache(path) or place.name in _REBUILT_FILES:
            continue
        if not is_in_rebuilt_folder(os.path.dirname(path)):
            yield path


def _looks_rebuilt(folder: Path) -> bool:
    if folder.name in _REBUILT_FOLDERS or folder.name.endswith(".egg-info"):
        return True
    return any(os.path.lexists(folder / mark) for mark in _MARKS_OF_REBUILT_FOLDERS)
