"""Making a job's worktree with its git directories, entering it again, and removing it."""

import os
import shutil
from pathlib import Path

from foreman import files
from foreman.git import (
    bases,
    changes,
    gc_protection,
    job_branch,
    job_repository,
    linked_worktrees,
    workers_index,
    workspaces,
)
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Workspace, Worktree
from foreman.system import paths, trees


def lock_branches() -> files.Lock:
    """Take the lock for naming or deleting a branch, which two jobs can't do at once."""
    return files.Lock(paths.state_folder("worktrees"), wait=True)


def _record_users_checkout(workspace: Worktree) -> None:
    """Store the checkout that trust and project defaults follow, as git's files don't name it."""
    paths.state_folder("repositories", workspace.id)  # creates it
    checkout = workspace.main or workspace.repository
    record = workspaces.folder_of(workspace) / "checkout"
    files.replace(record, os.fsencode(checkout), durable=False)


def create(workspace: Worktree) -> None:
    """Check the base out. Submodules come from the user's own, with no network."""
    gc_protection.start(workspace)
    _record_users_checkout(workspace)
    scanner = workspaces.scanner_of(workspace)
    for repository in job_repository.all_of(workspace):
        os.makedirs(repository.top, exist_ok=True)
        scanner.git(repository.submodule).run("read-tree", "--reset", "-u", repository.base)
        repository.create(repository.base, scanner.index_file(repository.submodule))
        if not workers_index.is_sparse(repository.git_dir):  # then no flag must be cleared
            scanner.record_start(repository.base, repository.submodule)


def reenter(workspace: Worktree) -> None:
    """Get a worktree ready for another turn."""
    _record_users_checkout(workspace)
    for repository in job_repository.all_of(workspace):
        record = linked_worktrees.find_record(repository.users_git.folder, repository.top)
        if record:
            _convert_linked(workspace, repository, record)
        elif repository.exists:
            repository.refresh()
        else:  # somebody deleted it
            repository.create(repository.base, _index_for_lost_git_dir(workspace, repository))


def _index_for_lost_git_dir(workspace: Worktree, repository: JobRepository) -> Path:
    if repository.submodule:
        return workspaces.build_index(workspace, repository.base, repository.submodule)
    return workers_index.build(workspace, changes.current_change(workspace).tree)


def _convert_linked(workspace: Worktree, repository: JobRepository, record: Path) -> None:
    """Make a git directory for a linked worktree of an older release."""
    users_checkout = repository.users_git.folder
    head = linked_worktrees.head_of(users_checkout, record)
    if not head:
        head = repository.base
    checked_out = linked_worktrees.branch_of(users_checkout, record)
    gc_protection.keep(workspace, [head], submodule=repository.submodule)

    index = record / "index"
    if not index.exists():
        index = workspaces.build_index(workspace, head, repository.submodule)
    repository.create(head, index, checked_out)
    if not repository.submodule:
        _restart_branch(workspace, checked_out)
    # The record goes last, so that after a crash the next turn converts the worktree again.
    linked_worktrees.remove_record(record)


def _restart_branch(workspace: Worktree, checked_out: str | None) -> None:
    """Start the branch again without the uncommitted files, unless the user has taken it over."""
    branch = job_branch.read(workspace)
    is_workers = checked_out == job_branch.ref_of(workspace)
    is_untouched = branch.tip == workspace.base and not branch.is_checked_out
    if is_workers or is_untouched:
        job_branch.move(workspace, tip=branch.tip, commit=bases.start_of(workspace).commit)


def remove(workspace: Workspace) -> None:
    """Delete a job's worktree, its git directories and its branch."""
    if isinstance(workspace, Worktree):
        _remove_worktree(workspace)
    shutil.rmtree(workspaces.folder_of(workspace), ignore_errors=True)


def _remove_worktree(workspace: Worktree) -> None:
    was_linked = linked_worktrees.find_record(workspace.repository, workspace.path) is not None
    trees.remove(workspace.path)
    trees.remove(job_repository.folder_of(workspace.id))
    if not os.path.isdir(workspace.repository):
        return

    with lock_branches():
        forget_linked(workspace, workspace.path)
        gc_protection.release(workspace)
        if was_linked:
            Git(workspace.repository).attempt("branch", "--quiet", "-D", workspace.branch)
        job_branch.remove(workspace)


def forget_linked(workspace: Workspace, path: str) -> None:
    """Remove git's records of a linked worktree at `path`, and of its submodules."""
    for submodule in ("", *workspace.submodules):
        repository = os.path.join(workspace.repository, submodule)
        record = linked_worktrees.find_record(repository, os.path.join(path, submodule))
        if record:
            linked_worktrees.remove_record(record)
