"""What git needs in a worker's sandbox, and what the worker must not write."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from foreman.git import job_repository
from foreman.git.command import common_dir_of, submodules_of
from foreman.git.lending import Lender
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths

# Each can make git run a program, outside any sandbox, when the user next calls it.
_ENTRIES_THAT_RUN_PROGRAMS = ("hooks", "config")


class NeededPaths(NamedTuple):
    """The paths that a worker's sandbox opens or closes for git's sake."""

    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    closed: Sequence[str] = ()  # inside what is writable
    off_limits: Sequence[str] = ()  # the user's checkouts and their git folder


def paths_needed_in(folder: str, workspace: Workspace | None) -> NeededPaths:
    """Return what git needs in a worker's folder. A question has no `workspace`, and only reads."""
    if isinstance(workspace, Worktree):
        return _needed_in_worktree(workspace)
    if isinstance(workspace, InPlace):
        return _needed_in_place(workspace.top)
    top = paths.project_of(folder)
    job_id = os.path.basename(top)
    git_dir = job_repository.folder_of(job_id)
    return NeededPaths(readable=[str(git_dir), *_object_stores(top)])


def _needed_in_worktree(workspace: Worktree) -> NeededPaths:
    closed = []
    for submodule in ("", *submodules_of(workspace.repository)):
        git_dir = job_repository.git_dir_for(workspace.id, submodule)
        for name in _ENTRIES_THAT_RUN_PROGRAMS:
            closed.append(str(git_dir / name))
        closed.append(os.path.join(workspace.path, submodule, ".git"))

    off_limits = [workspace.repository]
    if workspace.main:
        off_limits.append(workspace.main)
    off_limits.append(common_dir_of(workspace.repository))

    return NeededPaths(
        readable=_object_stores(workspace.repository),
        writable=[workspace.path, str(job_repository.folder_of(workspace.id))],
        closed=closed,
        off_limits=list(dict.fromkeys(off_limits)),
    )


def _needed_in_place(top: str) -> NeededPaths:
    closed = []
    for submodule in ("", *submodules_of(top)):
        git_dir = common_dir_of(os.path.join(top, submodule))
        for name in _ENTRIES_THAT_RUN_PROGRAMS:
            closed.append(os.path.join(git_dir, name))

    lender = Lender(top)
    writable = []
    if os.path.isfile(os.path.join(top, ".git")):
        # `.git` only points to the repository, which the sandbox would hide.
        writable.append(lender.common_dir)
    _own_objects, *alternates = lender.object_folders
    return NeededPaths(readable=alternates, writable=writable, closed=closed)


def _object_stores(top: str) -> list[str]:
    """List the folders with the objects and Git LFS files of a checkout and its submodules."""
    object_folders = []
    for submodule in ("", *submodules_of(top)):
        object_folders += Lender(os.path.join(top, submodule)).object_folders

    lfs_folders = []
    for folder in object_folders:
        git_dir = os.path.dirname(folder)
        lfs_folders.append(os.path.join(git_dir, "lfs", "objects"))

    return [folder for folder in object_folders + lfs_folders if os.path.isdir(folder)]
