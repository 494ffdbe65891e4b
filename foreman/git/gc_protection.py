"""Keeping the user's `git gc` from deleting the objects that a worktree job relies on.

The worker's git stores no object that the user's repository has, not even one that only a snapshot
of ours put there. So one ref keeps all that we ever stored for the job, until the job is removed.
"""

from collections.abc import Mapping, Sequence

from foreman import files
from foreman.errors import ForemanError
from foreman.git import job_repository, workspaces
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree

_MESSAGE = "What a job borrows"


def _ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}-base"


def keep(
    workspace: Worktree, commits: Sequence[str], *, tree: str | None = None, submodule: str = ""
) -> None:
    """Add commits and a tree to what is protected, in the user's repository or a submodule."""
    repository = JobRepository(workspace, submodule)
    git = repository.users_git
    ref = _ref(workspace)
    parents = list(dict.fromkeys([repository.base, *commits]))
    if not tree:
        tree = f"{repository.base}^{{tree}}"
    try:
        commit = git.snapshot_commit(tree, _MESSAGE, ref, *parents)
    except ForemanError:  # somebody has deleted the ref, or an older release made none
        commit = git.snapshot_commit(tree, _MESSAGE, *parents)
    git.run("update-ref", ref, commit)


def start(workspace: Worktree) -> None:
    """Protect the base of a new job."""
    for repository in job_repository.all_of(workspace):
        repository.users_git.run("update-ref", _ref(workspace), repository.base)


def keep_base(workspace: Worktree) -> None:
    """Protect a job's new base, along with the earlier ones."""
    for repository in job_repository.all_of(workspace):
        keep(workspace, [], submodule=repository.submodule)


def keep_snapshot(
    workspace: Worktree, tree: str, commits: Sequence[str], submodules: Mapping[str, str]
) -> None:
    """Protect a job's files as they were just read, unless they were the same last time."""
    record = workspaces.folder_of(workspace) / "protected"
    summary = " ".join([tree, *commits])
    if record.exists() and record.read_text() == summary:
        return
    keep(workspace, commits, tree=tree)
    for submodule, commit in submodules.items():
        if commit != workspace.submodules[submodule]:
            keep(workspace, [commit], submodule=submodule)
    record.write_text(summary)


def keep_workers_commits(workspace: Worktree) -> None:
    """Protect the worker's commits: they may build on a branch that gets deleted."""
    for repository in job_repository.all_of(workspace):
        commits = repository.fetch_workers_commits()
        if commits:
            with files.Lock(workspaces.folder_of(workspace), wait=True):
                keep(workspace, commits, submodule=repository.submodule)


def release(workspace: Worktree) -> None:
    """Protect nothing any more."""
    for repository in job_repository.all_of(workspace):
        repository.users_git.attempt("update-ref", "-d", _ref(workspace))
