"""The commits that a worker takes from the user's branch, as with `git merge main`.

They are the user's work and not the job's, so they join the base that its change is counted from.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from foreman.git import job_branch, merging
from foreman.git.bases import AFTER_SUBJECT
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree


class Upstream(NamedTuple):
    """The user's commits that a worker has taken."""

    commit: str  # the last of them
    lacking: Collection[str]  # the paths whose change the worker's files may not have


def find(workspace: Worktree, head: str | None, tree: str) -> Upstream | None:
    """Return what the worker has taken since its base, if anything. `tree` holds its files."""
    repository = JobRepository(workspace)
    git = repository.users_git
    tips = [head] if head else []
    merge_head = repository.merge_head()
    if merge_head and git.commit_of(merge_head):
        tips.append(merge_head)
    if not tips:
        return None

    commit = _last_from_users_branch(workspace, tips)
    if not commit:
        return None
    taken = git.run("rev-list", commit, "--not", workspace.base, "--").split()
    if not taken:
        return None
    if repository.reached_by_reset().isdisjoint(taken):
        return Upstream(commit, lacking=())
    # `git reset --soft main` claims the commits without taking their files. That must not read as
    # a job that undoes them.
    return Upstream(commit, lacking=set(git.changed_paths(commit, tree)))


def _last_from_users_branch(workspace: Worktree, tips: Sequence[str]) -> str:
    """Return the newest commit of the user's branch that the tips hold, or "" if there is none.

    The user may have amended or dropped it since, and then only the branch's reflog has it.
    """
    git = Git(workspace.repository)
    ref = workspace.users_branch or "HEAD"
    shared = git.attempt("merge-base", git.commit_of(ref) or "HEAD", *tips).out.strip()
    former = git.attempt("merge-base", "--fork-point", ref, tips[-1]).out.strip()
    if not shared or not former or former == shared:
        return shared

    dropped = git.run("rev-list", former, "--not", shared, workspace.base, "--").split()
    # The user may also have tried the job's own work on their branch, and taken it back.
    published = git.attempt("rev-list", "--walk-reflogs", job_branch.ref_of(workspace), "--").out
    jobs_own = {*published.split(), *workspace.landings}
    jobs_own |= JobRepository(workspace).committed_by_worker()
    if dropped and jobs_own.isdisjoint(dropped):
        return former
    return shared


def add_to(start: str, upstream: Upstream, workspace: Worktree) -> str:
    """Return a commit that has the user's commits on top of `start`. Theirs wins a conflict."""
    git = Git(workspace.repository)
    fork = git.attempt("merge-base", start, upstream.commit).out.strip()
    if not fork:  # the histories are unrelated, or the clone is shallow
        return start
    merged = merging.apply_change(git, base=fork, tree=git.tree_of(start), onto=upstream.commit)
    tree = merged.tree
    if merged.conflicts:
        users_commit = upstream.commit
        conflicts = set(merged.conflicts)
        tree = merging.overlay(
            workspace, onto=users_commit, before=users_commit, after=tree, skip=conflicts
        )
    if upstream.lacking:
        tree = merging.overlay(
            workspace, onto=start, before=start, after=tree, skip=upstream.lacking
        )
    return git.snapshot_commit(tree, f"{AFTER_SUBJECT}your branch", start, upstream.commit)
