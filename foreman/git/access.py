"""What git needs in a worker's sandbox, and what the worker must not write."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from foreman.git import job_repository
from foreman.git.command import common_dir_of, submodules_of
from foreman.git.lending import Lender
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths

# Each makes git run a program, outside any sandbox, when the user next calls it.
_RUNS_PROGRAMS = ("hooks", "config")


class NeededPaths(NamedTuple):
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    closed: Sequence[str] = ()  # inside what is writable
    off_limits: Sequence[str] = ()  # the user's checkouts and their git folder


def needed_in(folder: str, workspace: Workspace | None) -> NeededPaths:
    """`workspace` is None for a question, which only reads."""
    if isinstance(workspace, Worktree):
        return _for_worktree(workspace)
    if isinstance(workspace, InPlace):
        return _in_place(workspace.top)
    top = paths.project_of(folder)
    own = job_repository.folder_of(os.path.basename(top))
    return NeededPaths(readable=[str(own), *_borrowed_by(top)])


def _borrowed_by(top: str) -> list[str]:
    folders = []
    for path in ("", *submodules_of(top)):
        folders += Lender(os.path.join(top, path)).object_folders
    large_files = [os.path.join(os.path.dirname(folder), "lfs", "objects") for folder in folders]
    return list(filter(os.path.isdir, [*folders, *large_files]))


def _for_worktree(workspace: Worktree) -> NeededPaths:
    closed = []
    for path in ("", *submodules_of(workspace.repository)):
        git_dir = job_repository.git_dir_for(workspace.id, path)
        closed += [str(git_dir / name) for name in _RUNS_PROGRAMS]
        closed.append(os.path.join(workspace.path, path, ".git"))
    users = [workspace.repository, workspace.main, common_dir_of(workspace.repository)]
    return NeededPaths(
        readable=_borrowed_by(workspace.repository),
        writable=[workspace.path, str(job_repository.folder_of(workspace.id))],
        closed=closed,
        off_limits=list(dict.fromkeys(filter(None, users))),
    )


def _in_place(top: str) -> NeededPaths:
    closed = []
    for path in ("", *submodules_of(top)):
        folder = common_dir_of(os.path.join(top, path))
        closed += [os.path.join(folder, name) for name in _RUNS_PROGRAMS]
    lender = Lender(top)
    # Where `.git` only points to the repository, the sandbox would hide that.
    is_elsewhere = os.path.isfile(os.path.join(top, ".git"))
    return NeededPaths(
        readable=lender.object_folders[1:],
        writable=[lender.common_dir] if is_elsewhere else [],
        closed=closed,
    )
