"""The worker's own index, which says what it tracks. We read it with the user's git."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import formats, linked_worktrees, workspaces
from foreman.git.command import Git, git_dir_of, is_sparse
from foreman.git.formats import DiffEntry
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Tracking
from foreman.model.workspace import Worktree
from foreman.system import trees

_SKIP_WORKTREE_TAG = "S "  # in the output of `git ls-files -t`
_DIFF_COMMAND = ("diff-index", "--cached", "-z", "--no-renames")


class WorkersIndex(NamedTuple):
    """What the worker's index adds to its files."""

    tracking: Tracking
    unmerged: Sequence[str] = ()  # where a merge, rebase or stash of its own stopped at a conflict


def read(workspace: Worktree, head: str | None) -> WorkersIndex:
    """Read the worker's index. `head` is its last commit, which stands in for a lost index."""
    git_dir = _git_dir_of(workspace)
    if (git_dir / "index").is_file():
        try:
            return _read_index(workspace, git_dir)
        except ForemanError:
            pass

    git = Git(workspace.repository)
    tracking = Tracking(added=git.changed_paths(workspace.base, head or workspace.base))
    if _may_be_sparse(workspace):  # then nothing tells a deleted file from a hidden one
        all_files = git.fields("ls-tree", "-r", "-z", "--name-only", workspace.base)
        tracking = tracking._replace(hidden=set(all_files))
    return WorkersIndex(tracking)


def once_unmerged(workspace: Worktree) -> set[str]:
    """Return the conflicts that the worker has settled with `git add`, as its index recalls."""
    index = _git_dir_of(workspace) / "index"
    git = workspaces.scanner_of(workspace).git().with_index(index)
    entries = git.attempt("ls-files", "-z", "--resolve-undo").out.split("\0")
    return {entry.partition("\t")[2] for entry in entries if entry}


def build(workspace: Worktree, tree: str) -> Path:
    """Write an index for the worker that holds the base, so that its files still read as `tree`."""
    index = workspaces.build_index(workspace, workspace.base)
    git = workspaces.scanner_of(workspace).git().with_index(index)
    # Only the index can say whether an ignored file is tracked.
    changed = git.changed_entries(workspace.base, tree)
    present = {entry.path for entry in changed if trees.holds(workspace.path, entry.path)}
    ignored = set(git.ignored_among(present))
    git.set_entries(entry for entry in changed if entry.path in ignored)

    if _may_be_sparse(workspace):
        deleted = {entry.path for entry in changed if entry.status == formats.DELETED}
        absent = [path for path in git.fields("ls-files", "-z") if _is_absent(workspace, path)]
        git.update_index("--skip-worktree", paths=set(absent) - deleted)
    return index


def _git_dir_of(workspace: Worktree) -> Path:
    repository = JobRepository(workspace)
    if repository.exists:
        return repository.git_dir
    record = linked_worktrees.find_record(workspace.repository, workspace.path)
    return record or repository.git_dir


def _may_be_sparse(workspace: Worktree) -> bool:
    return is_sparse(_git_dir_of(workspace)) or is_sparse(git_dir_of(workspace.repository))


def _is_absent(workspace: Worktree, path: str) -> bool:
    return not os.path.lexists(os.path.join(workspace.path, path))


def _read_index(workspace: Worktree, git_dir: Path) -> WorkersIndex:
    git = workspaces.scanner_of(workspace).git().with_index(git_dir / "index")
    has_sparse_checkout = _may_be_sparse(workspace)
    if has_sparse_checkout:  # a sparse index names trees, which only the worker may have
        git = git._replace(extra_objects=git_dir / "objects")
    staged = formats.parse_raw_diff(git.fields(*_DIFF_COMMAND, workspace.base))

    added = []
    still_there = []
    unmerged = []
    for entry in staged:
        if entry.status == formats.ADDED:
            added.append(entry.path)
        elif entry.status == formats.UNMERGED:
            unmerged.append(entry.path)
        elif entry.status == formats.DELETED and trees.holds_file(workspace.path, entry.path):
            still_there.append(entry.path)
    tracking = Tracking(added=[*added, *unmerged], untracked=git.ignored_among(still_there))

    if has_sparse_checkout:
        hidden = _hidden_files(workspace, git)
        hidden_changes = [entry for entry in staged if entry.path in hidden]
        _fetch_blobs(workspace, hidden_changes)
        tracking = tracking._replace(hidden=hidden, hidden_changes=hidden_changes)
    return WorkersIndex(tracking, unmerged)


def _hidden_files(workspace: Worktree, git: Git) -> set[str]:
    hidden = set()
    for entry in git.fields("ls-files", "-z", "-t"):
        path = entry.removeprefix(_SKIP_WORKTREE_TAG)
        if entry.startswith(_SKIP_WORKTREE_TAG) and _is_absent(workspace, path):
            hidden.add(path)
    return hidden


def _fetch_blobs(workspace: Worktree, entries: Sequence[DiffEntry]) -> None:
    """Copy files that only the worker's index has to the user's repository."""
    repository = JobRepository(workspace)
    blobs = [entry.blob for entry in entries if entry.mode != formats.GITLINK_MODE]
    if blobs and repository.exists:
        repository.fetch(blobs)
