"""Keeping a job's work under a ref, before its worktree is removed or rewritten."""

from collections.abc import Mapping, Sequence

from foreman.errors import usage_error
from foreman.git import (
    job_branch,
    job_repository,
    merging,
)
from foreman.git.changes import Change, OwnWork
from foreman.git.command import Git, one_per_line
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree

_SHORT_TREE = 8


def backup_ref(workspace: Worktree) -> str:
    """Return the ref that keeps a job's work once its worktree is gone."""
    return f"refs/agy-foreman/{workspace.id}"


def _backup_message(workspace: Worktree) -> str:
    return f"The work of {workspace.branch}"


def ref_for_stage(workspace: Worktree, change: Change) -> str:
    """Return a ref for the job's files as they are now, apart from the job's own backup."""
    return f"{backup_ref(workspace)}-{change.tree[:_SHORT_TREE]}"


def holds(workspace: Worktree, change: Change) -> bool:
    """Return whether the job's backup has its files, commits and stashes as they are now."""
    ref = backup_ref(workspace)
    query = ("rev-parse", "-q", "--verify", f"{ref}^{{tree}}")
    if Git(workspace.repository).attempt(*query).out.strip() != change.tree:
        return False
    repositories = job_repository.all_of(workspace)
    return all(_has_workers_commits(ref, repository) for repository in repositories)


def _has_workers_commits(ref: str, repository: JobRepository) -> bool:
    commits = repository.fetch_workers_commits()
    if not commits:
        return True
    revisions = one_per_line([*commits, f"^{ref}"])
    lacking = repository.users_git.attempt("rev-list", "-1", "--stdin", stdin=revisions)
    return lacking.succeeded and not lacking.out


def work_in_backup(workspace: Worktree) -> OwnWork:
    """Return the change of a job that has been merged or discarded."""
    ref = backup_ref(workspace)
    git = Git(workspace.repository)
    if not git.commit_of(ref):
        raise usage_error(f"The job's backup, {ref}, has been deleted.", "")
    return OwnWork(base=workspace.final_base or workspace.base, tree=git.tree_of(ref))


def back_up(workspace: Worktree, change: Change, ref: str | None = None) -> None:
    """Keep the job's files, and the worker's own commits, branches and stashes, under a ref."""
    if not ref:
        ref = backup_ref(workspace)
    git = Git(workspace.repository)

    parents = [change.base]
    if change.head:
        parents.append(change.head)
    branch_tip = git.commit_of(job_branch.ref_of(workspace))
    if branch_tip:
        parents.append(branch_tip)
    parents += JobRepository(workspace).fetch_workers_commits()

    _store(git, ref, change.tree, _backup_message(workspace), parents)
    _back_up_submodules(workspace, change.snapshot.submodules, ref)


def back_up_branch(workspace: Worktree) -> None:
    """Keep what is left of a job whose worktree somebody deleted."""
    git = Git(workspace.repository)
    message = _backup_message(workspace)
    tip = git.commit_of(job_branch.ref_of(workspace))
    if not tip:
        tip = workspace.base
    tree = workspace.latest
    if not tree:
        tree = git.tree_of(tip)

    last_seen = git.snapshot_commit(tree, message, workspace.base)
    merged = merging.apply_change(git, base=workspace.base, tree=tree, onto=tip)
    if not merged.conflicts:
        tree = merged.tree

    parents = [tip, last_seen, *JobRepository(workspace).fetch_workers_commits()]
    ref = backup_ref(workspace)
    _store(git, ref, tree, message, parents)
    _back_up_submodules(workspace, {}, ref)


def _back_up_submodules(workspace: Worktree, snapshots: Mapping[str, str], ref: str) -> None:
    for submodule in workspace.submodules:
        repository = JobRepository(workspace, submodule)
        git = repository.users_git
        commit = snapshots.get(submodule, repository.base)
        parents = [commit, *repository.fetch_workers_commits()]
        if parents != [repository.base]:
            _store(git, ref, git.tree_of(commit), _backup_message(workspace), parents)


def _store(git: Git, ref: str, tree: str, message: str, parents: Sequence[str]) -> None:
    """Commit a backup that includes the ref's last one, whose commits may be nowhere else."""
    earlier = git.commit_of(ref)
    if earlier:
        parents = [*parents, earlier]
    commit = git.snapshot_commit(tree, message, *dict.fromkeys(parents))
    git.run("update-ref", ref, commit)
