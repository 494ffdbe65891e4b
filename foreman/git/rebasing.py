"""Moving a job's change onto what the user now sees, for its worker to fix the conflicts.

The step takes effect when the new base is stored. If it is interrupted before that, a journal puts
the files back, and if after that, the rest is finished.
"""

import os
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.git import (
    changes,
    conflicts,
    filters,
    formats,
    gc_protection,
    ignored_work,
    journal,
    merging,
    publishing,
    starting_points,
    stray_processes,
    workers_index,
    workspaces,
)
from foreman.git.changes import Change
from foreman.git.command import Git, checked_out_branch, nul_separated
from foreman.git.formats import DiffEntry
from foreman.git.job_repository import JobRepository
from foreman.git.journal import Journal
from foreman.model.details import NOTHING
from foreman.model.workspace import SaveWorktree, Worktree
from foreman.system import paths, trees

_CONFLICT_NOTE = """<<<<<<< {tip}
The project and this job both changed {path}, in a way that can't be marked in the file.
The project's version, if it has one: git cat-file --filters {tip}:{quoted_path}
This job's version, if it has one: git cat-file --filters {job}:{quoted_path}
Settle {path}, and then delete this note.
>>>>>>>
"""


class _Intent(NamedTuple):
    """What a rebase sets out to do. Its fields are stored by name."""

    number: int
    base: str
    new_tree: str
    old_tree: str
    conflicts: list[str]
    moved_submodules: list[str]


def rebase(
    workspace: Worktree, change: Change, installed: Collection[str], save: SaveWorktree
) -> Worktree:
    """Put the job's change on the user's checkout, and return its new workspace."""
    rebased, intent = _plan(workspace, change, installed)
    git = Git(workspace.repository)
    old_work = git.snapshot_commit(intent.old_tree, "Before a rebase")  # a note may name it
    gc_protection.keep(workspace, [intent.base, old_work], tree=intent.new_tree)

    entries = _files_to_write(workspace, change, intent)
    _save_ignored_files_in_the_way(workspace, change, entries)
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        _journal_of(workspace).begin(workspace.path, entries, intent._asdict())
    try:
        _write_files(workspace, intent.new_tree, entries)
    except BaseException:
        repair(workspace, save)
        raise
    save(rebased)
    _finish(rebased, intent)
    return rebased


def was_interrupted(workspace: Worktree) -> bool:
    """Return whether a rebase has begun and not ended. Until it is repaired, the files mislead."""
    return _journal_of(workspace).is_open


def repair(workspace: Worktree, save: SaveWorktree) -> Worktree:
    """Finish or undo a rebase that was interrupted. `workspace` must be as it is stored now."""
    record = _journal_of(workspace)
    if not record.is_open:
        return workspace
    if not os.path.isdir(workspace.path):
        record.close()
        return workspace
    intent = _Intent(**record.read().facts)
    if workspace.rebases == intent.number:
        _finish(workspace, intent)
        return workspace

    stray_processes.wait_for_our_git(workspace.path, "checkout-index")
    record.undo(workspaces.scanner_of(workspace).git())
    # A file that somebody has edited since was left as it is, perhaps with its markers.
    marked = [path for path in intent.conflicts if conflicts.has_our_markers(workspace, path)]
    if marked:
        workspace = workspace._replace(conflicts=(*workspace.conflicts, *marked))
        save(workspace)
    record.close()
    return workspace


def _journal_of(workspace: Worktree) -> Journal:
    return Journal(paths.state_path("workspaces", workspace.id, "rebase"))


def _plan(
    workspace: Worktree, change: Change, installed: Collection[str]
) -> tuple[Worktree, _Intent]:
    """Work out the job's change on the user's checkout. No file is touched."""
    checkout = starting_points.snapshot_users_checkout(workspace, installed)
    work = changes.work_missing_from(checkout.commit, workspace, change)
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

    may_hold_markers = list(workspace.conflicts)
    for path in merged.conflicts:
        may_hold_markers += [path, *_places_for_note(path)]
    rebased = workspace._replace(
        base=checkout.commit,
        before_setup=None,
        submodules=submodules,
        latest=merged.tree,
        conflicts=tuple(dict.fromkeys(may_hold_markers)),
        workers_conflicts=tuple(conflicts.left_by_worker(workspace, change)),  # its git is reset
        users_branch=checked_out_branch(workspace.repository),
        landing=None,
        landings=NOTHING,
        final_base=None,
        built_on=None,
        rebases=workspace.rebases + 1,
    )
    intent = _Intent(
        number=rebased.rebases,
        base=checkout.commit,
        new_tree=merged.tree,
        old_tree=work.tree,
        conflicts=merged.conflicts,
        moved_submodules=sorted(moved),
    )
    return rebased, intent


def _files_to_write(workspace: Worktree, change: Change, intent: _Intent) -> list[DiffEntry]:
    """List what differs from the folder, and the job's work that a sparse checkout has hidden."""
    git = Git(workspace.repository)
    entries = {}
    for entry in git.changed_entries(intent.base, intent.new_tree):
        if entry.status != formats.DELETED and not trees.holds(workspace.path, entry.path):
            entries[entry.path] = entry
    for entry in git.changed_entries(change.snapshot.tree, intent.new_tree):
        entries[entry.path] = entry
    return list(entries.values())


def _save_ignored_files_in_the_way(
    workspace: Worktree, change: Change, entries: Sequence[DiffEntry]
) -> None:
    """Save the worker's ignored files where the user has since committed something else."""
    new_files = {Path(entry.path) for entry in entries if entry.status == formats.ADDED}
    new_folders = {folder for path in new_files for folder in path.parents}
    in_the_way = []
    for name in ignored_work.find(workspace, change):
        path = Path(name)
        if path in new_folders or not new_files.isdisjoint([path, *path.parents]):
            in_the_way.append(name)
    ignored_work.save(workspace, in_the_way)


def _write_files(workspace: Worktree, tree: str, entries: Sequence[DiffEntry]) -> None:
    deleted = [entry.path for entry in entries if entry.status == formats.DELETED]
    written = [entry.path for entry in entries if entry.status != formats.DELETED]
    journal.remove_files(workspace.path, deleted)
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        git = workspaces.scratch_git(workspace)
        git.run("read-tree", tree)
        git.run("checkout-index", "--force", "-z", "--stdin", stdin=nul_separated(written))


def _finish(workspace: Worktree, intent: _Intent) -> None:
    """Do all that follows the storing of the new base. Any of it can be done twice."""
    gc_protection.keep_base(workspace)
    scanner = workspaces.scanner_of(workspace)
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        for submodule in intent.moved_submodules:
            repository = JobRepository(workspace, submodule)
            scanner.check_out(repository.base, submodule)
            repository.reset(repository.base, scanner.index_file(submodule))
        index = workers_index.build(workspace, intent.new_tree)
        JobRepository(workspace).reset(workspace.base, index)
    filtered = filters.filtered_among(scanner.git(), intent.conflicts)
    for path in intent.conflicts:
        # In a file of Git LFS, the markers are around the pointers and not the content.
        if path in filtered or not conflicts.has_our_markers(workspace, path):
            _write_conflict_note(workspace, intent, path)
    publishing.restart(workspace)
    _journal_of(workspace).close()


def _places_for_note(path: str) -> tuple[str, str]:
    """Return where the note on a conflict goes: beside its file, or else at the top."""
    beside = f"{path}.CONFLICT"
    return beside, beside.replace("/", "-")


def _write_conflict_note(workspace: Worktree, intent: _Intent, path: str) -> None:
    """Write a note on a binary, filtered or deleted file, for which markers are of no use."""
    name, at_the_top = _places_for_note(path)
    if not _can_make_folders_of(workspace, name):
        name = at_the_top
    text = _CONFLICT_NOTE.format(
        tip=intent.base, job=intent.old_tree, path=path, quoted_path=shlex.quote(path)
    )
    note = Path(workspace.path, name)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.unlink(missing_ok=True)
    note.write_bytes(os.fsencode(text))


def _can_make_folders_of(workspace: Worktree, path: str) -> bool:
    """Return False if a file, or a link that may lead anywhere, is in the place of one."""
    for name in Path(path).parents:
        folder = Path(workspace.path, name)
        if folder.is_symlink() or folder.is_file():
            return False
    return True
