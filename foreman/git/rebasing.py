"""Moving a job's change onto what the user now sees, for its worker to fix the conflicts."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.git import changes, merging, starting_points, workspaces
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree

_NOTE = """<<<<<<< {tip}
The project and this job both changed {path}, in a way that can't be marked in the file.
The project's version, if it has one: git show {tip}:{path}
This job's version, if it has one: git show {job}:{path}
Settle {path}, and then delete this note.
>>>>>>>
"""


class Rebase(NamedTuple):
    workspace: Worktree  # as it will be
    tree: str
    job: str  # the job's own tree before
    conflicts: list[str]
    moved_submodules: list[str]


def plan(workspace: Worktree, change: Change, installed: Collection[str]) -> Rebase:
    """Work out the job's change on the user's checkout. No file is touched."""
    base, seen = starting_points.what_the_user_sees(workspace, installed)
    origin, tree = changes.without_setup(workspace, change)
    merged = merging.transplant(Git(workspace.repository), origin, tree, base)
    moved = {
        path: seen.submodules[path]
        for path, start in workspace.submodules.items()
        if seen.submodules.get(path, start) != start and path not in change.paths
    }
    submodules = {**workspace.submodules, **moved}
    after = workspace._replace(base=base, before_setup=None, submodules=submodules)
    return Rebase(after, merged.tree, tree, merged.conflicts, sorted(moved))


def carry_out(rebase: Rebase) -> Worktree:
    """Put those files in the worktree, and its branch on the new base."""
    workspace = rebase.workspace
    scanner = workspaces.scanner_of(workspace)
    scanner.git().run("read-tree", "--reset", "-u", rebase.tree)
    for path in rebase.moved_submodules:
        scanner.git(path).run("read-tree", "--reset", "-u", workspace.submodules[path])
    for path in ("", *rebase.moved_submodules):
        repository = JobRepository(workspace, path)
        repository.reset(repository.base, workspaces.index_of(workspace, repository.base, path))
    marked = [_marked(path, rebase) for path in rebase.conflicts]
    return workspace._replace(conflicts=tuple(dict.fromkeys([*workspace.conflicts, *marked])))


def _marked(path: str, rebase: Rebase) -> str:
    """Give the file that marks a conflict. A binary or deleted file gets a note beside it."""
    workspace = rebase.workspace
    if _has_markers(workspace, path):
        return path
    note = Path(workspace.path, f"{path}.CONFLICT")
    note.parent.mkdir(parents=True, exist_ok=True)
    note.unlink(missing_ok=True)
    note.write_bytes(os.fsencode(_NOTE.format(tip=workspace.base, job=rebase.job, path=path)))
    return f"{path}.CONFLICT"


def unresolved(workspace: Worktree) -> list[str]:
    return [path for path in workspace.conflicts if _has_markers(workspace, path)]


def _has_markers(workspace: Worktree, path: str) -> bool:
    with suppress(OSError):
        text = files.read_leniently(Path(workspace.path, path))
        return re.search(r"(?m)^<{7} [0-9a-f]{40}", text) is not None
    return False
