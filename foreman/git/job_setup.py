"""Making a job's worktree with its git directories, entering it again, and removing it."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from foreman import files
from foreman.git import bases, job_branch, job_repository, linked_worktrees, workspaces
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Workspace, Worktree
from foreman.system import paths, trees


def one_at_a_time() -> files.Lock:
    """Lock for naming or deleting a branch, which two jobs can't do at once."""
    return files.Lock(paths.state_folder("worktrees"), wait=True)


def _keeping_ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}-base"


def keep_base(workspace: Worktree) -> None:
    """Keep the user's `git gc` from taking the objects that the job borrows."""
    for repository in job_repository.all_of(workspace):
        repository.users_git.run("update-ref", _keeping_ref(workspace), repository.base)


def keep_workers_commits(workspace: Worktree) -> None:
    """They may build on a branch of the user's, which the user may delete."""
    for repository in job_repository.all_of(workspace):
        if commits := repository.fetch_workers_commits():
            _keep(workspace, repository, commits)


def _keep(workspace: Worktree, repository: JobRepository, commits: Sequence[str]) -> None:
    git = repository.users_git
    parents = dict.fromkeys([repository.base, *commits])
    keeper = git.snapshot_commit(f"{repository.base}^{{tree}}", "What a job borrows", *parents)
    git.run("update-ref", _keeping_ref(workspace), keeper)


def _note_checkout(workspace: Worktree) -> None:
    """Trust and project defaults follow the user's checkout, which git's files no longer name."""
    paths.state_folder("repositories", workspace.id)
    checkout = os.fsencode(workspace.main or workspace.repository)
    files.replace(workspaces.folder_of(workspace) / "checkout", checkout, durable=False)


def create(workspace: Worktree) -> None:
    """Check the base out. Submodules come from the user's own, with no network."""
    keep_base(workspace)
    _note_checkout(workspace)
    scanner = workspaces.scanner_of(workspace)
    for repository in job_repository.all_of(workspace):
        os.makedirs(repository.top, exist_ok=True)
        git = scanner.git(repository.submodule)
        assert git.index_file
        git.run("read-tree", "--reset", "-u", repository.base)
        repository.create(repository.base, git.index_file)


def reenter(workspace: Worktree) -> None:
    """Get a worktree ready for another turn."""
    _note_checkout(workspace)
    for repository in job_repository.all_of(workspace):
        record = linked_worktrees.record_of(repository.users_git.folder, repository.top)
        if record:
            _convert_linked(workspace, repository, record)
        elif repository.exists:
            repository.refresh()
        else:  # somebody deleted it
            index = workspaces.index_of(workspace, repository.base, repository.submodule)
            repository.create(repository.base, index)


def _convert_linked(workspace: Worktree, repository: JobRepository, record: Path) -> None:
    """Give it a git directory. Its record goes last, so that a crash leaves this to do again."""
    users = repository.users_git.folder
    head = linked_worktrees.head_of(users, record) or repository.base
    checked_out = linked_worktrees.branch_of(users, record)
    _keep(workspace, repository, [head])
    index = record / "index"
    if not index.exists():
        index = workspaces.index_of(workspace, head, repository.submodule)
    repository.create(head, index, checked_out)
    if not repository.submodule:
        _take_branch(workspace, checked_out)
    linked_worktrees.unlink(record)


def _take_branch(workspace: Worktree, checked_out: str | None) -> None:
    """Start the branch again, without the uncommitted files. The user may have taken it over."""
    branch = job_branch.read(workspace)
    is_the_workers = checked_out == f"refs/heads/{workspace.branch}"
    is_untouched = branch.tip == workspace.base and not branch.is_checked_out
    if is_the_workers or is_untouched:
        job_branch.move(workspace, branch.tip, bases.start_of(workspace).commit)


def remove(workspace: Workspace) -> None:
    """Delete a job's worktree, its git directories and its branch."""
    if isinstance(workspace, Worktree):
        was_linked = linked_worktrees.record_of(workspace.repository, workspace.path) is not None
        trees.remove(workspace.path)
        trees.remove(job_repository.folder_of(workspace.id))
        if os.path.isdir(workspace.repository):
            with one_at_a_time():
                _remove_refs(workspace, was_linked)
    shutil.rmtree(workspaces.folder_of(workspace), ignore_errors=True)


def _remove_refs(workspace: Worktree, was_linked: bool) -> None:
    forget_linked(workspace, workspace.path)
    for repository in job_repository.all_of(workspace):
        repository.users_git.attempt("update-ref", "-d", _keeping_ref(workspace))
    if was_linked:
        Git(workspace.repository).attempt("branch", "--quiet", "-D", workspace.branch)
    job_branch.remove(workspace)


def forget_linked(workspace: Workspace, path: str) -> None:
    """Remove git's records of a linked worktree at `path`, and of its submodules."""
    for submodule in ("", *workspace.submodules):
        repository = os.path.join(workspace.repository, submodule)
        if record := linked_worktrees.record_of(repository, os.path.join(path, submodule)):
            linked_worktrees.unlink(record)
