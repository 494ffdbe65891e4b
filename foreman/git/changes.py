"""What a job has changed, committed or not. That depends on its files and its own git alone."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import (
    gc_protection,
    linked_worktrees,
    merging,
    upstream,
    workers_index,
    workspaces,
)
from foreman.git.bases import start_of
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Scanner, Snapshot
from foreman.git.upstream import Upstream
from foreman.model.workspace import InPlace, Workspace, Worktree


class Change(NamedTuple):
    """A job's files now, and how they differ from its base."""

    snapshot: Snapshot  # its folder, exactly as it is
    base: str  # the job's own, with any commits that the worker took from the user's branch
    tree: str  # the base with the job's work
    paths: list[str]
    before_setup: str | None = None  # `base` without what `--setup` left, if it left anything
    committed: Sequence[str] = ()  # what the worker's own commits touch, though it may be undone
    head: str | None = None  # the worker's last commit, if it made any
    merged_by_worker: Sequence[str] = ()  # where its own git may have left conflict markers
    ignored: Sequence[str] = ()  # protected files that changed, and that no snapshot holds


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
        if isinstance(workspace, InPlace):
            return _change_in_place(workspace, scanner)
        return _change_in_worktree(workspace, scanner)


def without_setup(workspace: Worktree, change: Change) -> OwnWork:
    """Return the job's base and tree, without what the set-up left and the job did not touch."""
    base = change.before_setup
    if not base:
        return OwnWork(base=change.base, tree=change.tree)
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        tree = merging.overlay(workspace, onto=base, before=change.base, after=change.tree)
    return OwnWork(base=base, tree=tree)


def work_missing_from(commit: str, workspace: Worktree, change: Change) -> OwnWork:
    """Return the part of a job's work that no interrupted merge has landed on a commit yet."""
    work = without_setup(workspace, change)
    git = Git(workspace.repository)
    for landing, landed_tree in reversed(list(workspace.landings.items())):
        if not git.has_change_of(landing, on=commit):
            continue
        if git.has_change_of(landing, on=change.base):  # the worker has taken it from the branch
            break
        landed = without_setup(workspace, change._replace(tree=landed_tree))
        return work._replace(base=git.snapshot_commit(landed.tree, "What has landed", work.base))
    return work


def diffstat(workspace: Workspace, change: Change) -> str:
    """Return the summary of a change that `git diff --stat` would print."""
    if not change.paths:
        return ""
    git = Git(workspace.repository)
    return git.run("diff-tree", "-r", "--stat=100", "--stat-count=40", change.base, change.tree)


def _change_in_place(workspace: InPlace, scanner: Scanner) -> Change:
    scanner.start_from(workspace.base)
    snapshot = scanner.take_snapshot()
    git = scanner.git()
    try:
        paths = git.changed_paths(workspace.base, snapshot.tree)
    except ForemanError:  # no ref holds the base, but our index can rebuild it after `git gc`
        git.run("write-tree", "--missing-ok")
        paths = git.changed_paths(workspace.base, snapshot.tree)
    return Change(snapshot=snapshot, base=workspace.base, tree=snapshot.tree, paths=paths)


def _change_in_worktree(workspace: Worktree, scanner: Scanner) -> Change:
    head = _fetch_workers_head(workspace)
    index = workers_index.read(workspace, head)
    # The worker's index says what a sparse checkout hides, since the worker may change that.
    scanner.start_from(workspace.base, keep_sparse=False)
    for submodule, commit in workspace.submodules.items():
        if os.path.isdir(os.path.join(workspace.path, submodule)):
            scanner.start_from(commit, submodule)
    snapshot = scanner.take_snapshot(index.tracking)

    change = Change(
        snapshot=snapshot,
        base=workspace.base,
        tree=snapshot.tree,
        paths=[],
        before_setup=workspace.before_setup,
        head=head,
        merged_by_worker=index.unmerged,
    )
    taken = upstream.find(workspace, head, snapshot.tree)
    if taken:
        change = _with_upstream_in_base(workspace, change, taken)
    if head:
        change = _with_workers_commits(workspace, change, head, taken)

    commits = [change.base]
    if change.before_setup:
        commits.append(change.before_setup)
    gc_protection.keep_snapshot(workspace, change.tree, commits, snapshot.submodules)
    return change._replace(paths=scanner.git().changed_paths(change.base, change.tree))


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


def _with_upstream_in_base(workspace: Worktree, change: Change, taken: Upstream) -> Change:
    base = upstream.add_to(workspace.base, taken, workspace)
    before_setup = workspace.before_setup
    if before_setup:
        before_setup = upstream.add_to(before_setup, taken, workspace)
    changed_by_user = Git(workspace.repository).changed_paths(workspace.base, base)
    merged = [*change.merged_by_worker, *changed_by_user]
    return change._replace(base=base, before_setup=before_setup, merged_by_worker=merged)


def _with_workers_commits(
    workspace: Worktree, change: Change, head: str, taken: Upstream | None
) -> Change:
    """List what the worker's commits change, and allow for where they start."""
    git = Git(workspace.repository)
    origin = _origin_of(workspace, change, head, taken)
    # A path counts only if the worker's commit has it in none of the forms that it was given.
    given = {workspace.base, change.base, origin}
    if taken:
        given.add(taken.commit)
    differing = [set(git.changed_paths(commit, head)) for commit in given]
    committed = sorted(set.intersection(*differing))

    tree = _restore_uncommitted(workspace, change, origin)
    return change._replace(tree=tree, committed=committed)


def _origin_of(workspace: Worktree, change: Change, head: str, taken: Upstream | None) -> str:
    """Return the commit that the worker's files start from.

    That is the base, unless the worker has left our snapshots behind, as `git switch main` does.
    """
    users_commit = start_of(workspace).commit
    if users_commit == workspace.base:
        return change.base
    if Git(workspace.repository).is_ancestor(workspace.base, of=head):
        return change.base
    if taken:
        return upstream.add_to(users_commit, taken, workspace)
    return users_commit


def _restore_uncommitted(workspace: Worktree, change: Change, origin: str) -> str:
    """Put back the uncommitted work that a worker left behind: it did not mean to undo that."""
    git = Git(workspace.repository)
    tree = change.tree
    merged = merging.apply_change(git, base=origin, tree=tree, onto=change.base)
    if not merged.conflicts:
        return merged.tree
    return merging.overlay(
        workspace, onto=tree, before=tree, after=merged.tree, skip=set(merged.conflicts)
    )
