"""What a job has changed, committed or not."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import formats, linked_worktrees, merging, workspaces
from foreman.git.bases import start_of
from foreman.git.command import Git, nul_separated
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Scanner, Snapshot
from foreman.model.workspace import InPlace, Workspace, Worktree


class Change(NamedTuple):
    """A job's files now, and how they differ from its base."""

    snapshot: Snapshot
    paths: list[str]
    committed: list[str]  # what the worker's own commits touch, though it may have undone that
    head: str | None = None  # the worker's last commit, if it made any
    ignored: Sequence[str] = ()  # protected files that changed, and that no snapshot holds

    @property
    def tree(self) -> str:
        return self.snapshot.tree


class OwnWork(NamedTuple):
    """A job's work without what `--setup` left: the change from `base` to `tree`."""

    base: str
    tree: str


def current_change(workspace: Workspace) -> Change:
    """Return a job's change as it is now, committed or not."""
    scanner = workspaces.scanner_of(workspace)
    if not os.path.isdir(scanner.top):
        raise ForemanError("git_failed", f"{scanner.top} is gone.", "Discard the job.")

    with files.Lock(workspaces.folder_of(workspace), wait=True):
        if not scanner.is_seeded:
            scanner.git().run("read-tree", workspace.base)
        if isinstance(workspace, InPlace):
            return _change_in_place(workspace, scanner)
        return _change_in_worktree(workspace, scanner)


def without_setup(workspace: Worktree, change: Change) -> OwnWork:
    """Return the job's base and tree, without what the set-up left and the job did not touch."""
    base = workspace.before_setup
    if not base:
        return OwnWork(base=workspace.base, tree=change.tree)
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        tree = merging.overlay(workspace, onto=base, before=workspace.base, after=change.tree)
    return OwnWork(base=base, tree=tree)


def diffstat(workspace: Workspace, change: Change) -> str:
    """Return the summary of a change that `git diff --stat` would print."""
    if not change.paths:
        return ""
    git = Git(workspace.repository)
    return git.run("diff-tree", "-r", "--stat=100", "--stat-count=40", workspace.base, change.tree)


def _change_in_place(workspace: InPlace, scanner: Scanner) -> Change:
    snapshot = scanner.take_snapshot()
    paths = scanner.git().changed_paths(workspace.base, snapshot.tree)
    return Change(snapshot=snapshot, paths=paths, committed=[])


def _change_in_worktree(workspace: Worktree, scanner: Scanner) -> Change:
    origin = workspace.base
    committed = []
    head = _fetch_workers_head(workspace)
    if head:
        origin = _origin_of(workspace, head)
        committed = _committed_paths(workspace, origin=origin, head=head)

    # An ignored file is part of the change only if the worker has git track it.
    staged = _staged_statuses(workspace)
    added = [path for path, status in staged.items() if status == formats.ADDED]
    removed = [path for path, status in staged.items() if status == formats.DELETED]

    snapshot = scanner.take_snapshot(force_added=[*committed, *added])
    tree = _drop_untracked(workspace, snapshot.tree, removed)
    tree = _restore_uncommitted(workspace, origin=origin, tree=tree)
    return Change(
        snapshot=snapshot._replace(tree=tree),
        paths=scanner.git().changed_paths(workspace.base, tree),
        committed=committed,
        head=head,
    )


def _fetch_workers_head(workspace: Worktree) -> str | None:
    """Return the worker's last commit if it made any, once the user's repository has it."""
    repository = JobRepository(workspace)
    head = _read_workers_head(workspace, repository)
    if head is None or head == workspace.base:
        return None
    if not repository.users_git.commit_of(head):
        repository.fetch([head])
    return head


def _read_workers_head(workspace: Worktree, repository: JobRepository) -> str | None:
    if repository.exists:
        return repository.head()
    record = linked_worktrees.find_record(workspace.repository, workspace.path)
    if not record:
        return None
    return linked_worktrees.head_of(workspace.repository, record)


def _origin_of(workspace: Worktree, head: str) -> str:
    """Return the commit that the worker's files start from.

    That is the base, unless the worker has left our snapshots behind, as `git switch main` does.
    """
    users_commit = start_of(workspace).commit
    if users_commit == workspace.base:
        return workspace.base
    if Git(workspace.repository).is_ancestor(workspace.base, of=head):
        return workspace.base
    return users_commit


def _committed_paths(workspace: Worktree, *, origin: str, head: str) -> list[str]:
    """List what the worker's commits change, apart from the user's files as they were."""
    git = Git(workspace.repository)
    since_base = git.changed_paths(workspace.base, head)
    if origin == workspace.base:
        return since_base
    since_origin = set(git.changed_paths(origin, head))
    return [path for path in since_base if path in since_origin]


def _staged_statuses(workspace: Worktree) -> dict[str, str]:
    """Return git's status letter for each path in which the worker's index and the base differ."""
    index = _find_workers_index(workspace)
    if not index:
        return {}
    git = workspaces.scanner_of(workspace).git().with_index(index)
    query = ("diff-index", "--cached", "-z", "--name-status", "--no-renames", workspace.base)
    fields = git.attempt(*query).out.split("\0")
    statuses = fields[::2]
    paths = fields[1::2]
    return dict(zip(paths, statuses, strict=False))


def _find_workers_index(workspace: Worktree) -> Path | None:
    repository = JobRepository(workspace)
    git_dir: Path | None = repository.git_dir
    if not repository.exists:
        git_dir = linked_worktrees.find_record(workspace.repository, workspace.path)
    if not git_dir:
        return None
    index = git_dir / "index"
    if not index.is_file():
        return None
    return index


def _drop_untracked(workspace: Worktree, tree: str, removed: list[str]) -> str:
    """Drop the files that the worker stopped tracking and ignored, though they are still there."""
    present = [path for path in removed if os.path.lexists(Path(workspace.path, path))]
    if not present:
        return tree
    git = workspaces.scratch_git(workspace)
    query = ("check-ignore", "--no-index", "-z", "--stdin")
    ignored = git.attempt(*query, stdin=nul_separated(present)).out
    git.run("read-tree", tree)
    git.run("update-index", "--force-remove", "-z", "--stdin", stdin=ignored)
    return git.run("write-tree")


def _restore_uncommitted(workspace: Worktree, *, origin: str, tree: str) -> str:
    """Put back the uncommitted work that a worker left behind: it did not mean to undo that."""
    git = Git(workspace.repository)
    merged = merging.apply_change(git, base=origin, tree=tree, onto=workspace.base)
    if not merged.conflicts:
        return merged.tree
    return merging.overlay(
        workspace, onto=tree, before=tree, after=merged.tree, skip=set(merged.conflicts)
    )
