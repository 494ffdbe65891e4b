"""What a job has changed, committed or not."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import linked_worktrees, merging, workspaces
from foreman.git.bases import start_of
from foreman.git.command import Git, nul_separated
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Snapshot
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


def current_change(workspace: Workspace) -> Change:
    """Take a job's change as it is now, committed or not."""
    scanner = workspaces.scanner_of(workspace)
    if not os.path.isdir(scanner.top):
        raise ForemanError("git_failed", f"{scanner.top} is gone.", "Discard the job.")
    git = scanner.git()
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        if not scanner.is_seeded:
            git.run("read-tree", workspace.base)
        if isinstance(workspace, InPlace):
            snapshot = scanner.take()
            return Change(snapshot, git.changed_paths(workspace.base, snapshot.tree), [])
        head = _workers_head(workspace)
        origin = _origin_of(workspace, head) if head else workspace.base
        committed = _committed(workspace, origin, head) if head else []
        added, removed = _staged(workspace)
        snapshot = scanner.take(also=[*committed, *added])
        tree = _untrack(workspace, snapshot.tree, removed)
        snapshot = snapshot._replace(tree=_on_base(workspace, origin, tree))
    return Change(snapshot, git.changed_paths(workspace.base, snapshot.tree), committed, head)


def _origin_of(workspace: Worktree, head: str) -> str:
    """Return what the worker's files start from. After a `git switch main`, that is no snapshot."""
    start = start_of(workspace).commit
    if start == workspace.base:
        return start
    query = ("merge-base", "--is-ancestor", workspace.base, head)
    return start if Git(workspace.repository).attempt(*query).status else workspace.base


def _committed(workspace: Worktree, origin: str, head: str) -> list[str]:
    """List what the worker's commits change, apart from the user's files as they were."""
    git = Git(workspace.repository)
    committed = git.changed_paths(workspace.base, head)
    if origin == workspace.base:
        return committed
    since_origin = set(git.changed_paths(origin, head))
    return [path for path in committed if path in since_origin]


def _on_base(workspace: Worktree, origin: str, tree: str) -> str:
    """Put back the uncommitted work that a worker left behind: it did not mean to undo that."""
    merged = merging.transplant(Git(workspace.repository), origin, tree, onto=workspace.base)
    if not merged.conflicts:
        return merged.tree
    return merging.overlay(workspace, tree, tree, merged.tree, but=set(merged.conflicts))


def _staged(workspace: Worktree) -> tuple[list[str], list[str]]:
    """List what the worker's index adds and removes: for an ignored file, that is its say."""
    query = ("diff-index", "--cached", "-z", "--name-status", "--no-renames", workspace.base)
    index = _workers_index(workspace)
    if not index:
        return [], []
    git = workspaces.scanner_of(workspace).git()._replace(index_file=index)
    fields = git.attempt(*query).out.split("\0")
    entries = list(zip(fields[::2], fields[1::2], strict=False))
    added = [path for status, path in entries if status == "A"]
    return added, [path for status, path in entries if status == "D"]


def _untrack(workspace: Worktree, tree: str, removed: list[str]) -> str:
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


def _workers_index(workspace: Worktree) -> Path | None:
    repository = JobRepository(workspace)
    folder: Path | None = repository.git_dir
    if not repository.exists:
        folder = linked_worktrees.record_of(workspace.repository, workspace.path)
    return folder / "index" if folder and (folder / "index").is_file() else None


def _workers_head(workspace: Worktree) -> str | None:
    """Return the worker's last commit if it made any, once the user's repository has it."""
    repository = JobRepository(workspace)
    head = None
    if repository.exists:
        head = repository.head()
    elif record := linked_worktrees.record_of(workspace.repository, workspace.path):
        head = linked_worktrees.head_of(workspace.repository, record)
    if head is None or head == workspace.base:
        return None
    if not repository.users_git.commit_of(head):
        repository.fetch([head])
    return head


def without_setup(workspace: Worktree, change: Change) -> tuple[str, str]:
    """Give the job's start and its tree, less what the set-up left and the job did not touch."""
    if not (origin := workspace.before_setup):
        return workspace.base, change.tree
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        return origin, merging.overlay(workspace, origin, workspace.base, change.tree)


def diffstat(workspace: Workspace, change: Change) -> str:
    if not change.paths:
        return ""
    git = Git(workspace.repository)
    return git.run("diff-tree", "-r", "--stat=100", "--stat-count=40", workspace.base, change.tree)
