"""Moving a job's change onto what the user now sees, for its worker to fix the conflicts."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.git import changes, merging, starting_points, workspaces
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree

_CONFLICT_MARKER = r"(?m)^<{7} [0-9a-f]{40}"
_CONFLICT_NOTE = """<<<<<<< {tip}
The project and this job both changed {path}, in a way that can't be marked in the file.
The project's version, if it has one: git show {tip}:{path}
This job's version, if it has one: git show {job}:{path}
Settle {path}, and then delete this note.
>>>>>>>
"""


class Rebase(NamedTuple):
    """A rebase that has been worked out, and has not touched the worktree yet."""

    workspace: Worktree  # as it will be
    new_tree: str
    old_tree: str
    conflicts: list[str]
    moved_submodules: list[str]


def plan(workspace: Worktree, change: Change, installed: Collection[str]) -> Rebase:
    """Work out the job's change on the user's checkout. No file is touched."""
    checkout = starting_points.snapshot_users_checkout(workspace, installed)
    work = changes.without_setup(workspace, change)
    git = Git(workspace.repository)
    merged = merging.apply_change(git, base=work.base, tree=work.tree, onto=checkout.commit)

    # A submodule follows the user's, unless the job has changed it.
    submodules = dict(workspace.submodules)
    moved = []
    for path, old_commit in workspace.submodules.items():
        new_commit = checkout.submodules.get(path, old_commit)
        if new_commit != old_commit and path not in change.paths:
            submodules[path] = new_commit
            moved.append(path)

    rebased = workspace._replace(base=checkout.commit, before_setup=None, submodules=submodules)
    return Rebase(
        workspace=rebased,
        new_tree=merged.tree,
        old_tree=work.tree,
        conflicts=merged.conflicts,
        moved_submodules=sorted(moved),
    )


def apply_to_worktree(rebase: Rebase) -> Worktree:
    """Put the rebased files in the worktree, and its branch on the new base."""
    workspace = rebase.workspace
    scanner = workspaces.scanner_of(workspace)
    scanner.git().run("read-tree", "--reset", "-u", rebase.new_tree)
    for submodule in rebase.moved_submodules:
        scanner.git(submodule).run("read-tree", "--reset", "-u", workspace.submodules[submodule])

    for submodule in ("", *rebase.moved_submodules):
        repository = JobRepository(workspace, submodule)
        index = workspaces.build_index(workspace, repository.base, submodule)
        repository.reset(repository.base, index)

    conflicts = list(workspace.conflicts)
    for path in rebase.conflicts:
        if _has_markers(workspace, path):
            conflicts.append(path)
        else:
            conflicts.append(_write_conflict_note(rebase, path))
    return workspace._replace(conflicts=tuple(dict.fromkeys(conflicts)))


def unresolved_conflicts(workspace: Worktree) -> list[str]:
    """List the files in which a rebase left conflict markers, and that still have them."""
    return [path for path in workspace.conflicts if _has_markers(workspace, path)]


def _write_conflict_note(rebase: Rebase, path: str) -> str:
    """Write a note beside a binary or deleted file, which can hold no markers. Return its path."""
    name = f"{path}.CONFLICT"
    if not _can_make_folders_of(rebase.workspace, name):
        name = name.replace("/", "-")  # so the note goes at the top
    text = _CONFLICT_NOTE.format(tip=rebase.workspace.base, job=rebase.old_tree, path=path)
    note = Path(rebase.workspace.path, name)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.unlink(missing_ok=True)
    note.write_bytes(os.fsencode(text))
    return name


def _can_make_folders_of(workspace: Worktree, path: str) -> bool:
    """Return False if a file, or a link that may lead anywhere, is in the place of one."""
    for name in Path(path).parents:
        folder = Path(workspace.path, name)
        if folder.is_symlink() or folder.is_file():
            return False
    return True


def _has_markers(workspace: Worktree, path: str) -> bool:
    try:
        text = files.read_leniently(Path(workspace.path, path))
    except OSError:
        return False
    return re.search(_CONFLICT_MARKER, text) is not None
