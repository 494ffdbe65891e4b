"""Making a job's worktree with its git directories, entering it again, and removing it."""

import os
import shutil
from contextlib import suppress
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
from foreman.git.job_branch import Branch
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
        scanner.check_out(repository.base, repository.submodule)
        repository.create(repository.base, scanner.index_file(repository.submodule))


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


def _is_linked_worktrees(workspace: Worktree, branch: Branch, checked_out: str | None) -> bool:
    """Return whether a linked worktree's branch is still the job's, and not the user's."""
    if checked_out == job_branch.ref_of(workspace):
        return True
    return branch.tip == workspace.base and not branch.is_checked_out


def _restart_branch(workspace: Worktree, checked_out: str | None) -> None:
    """Start the branch again without the uncommitted files, unless the user has taken it over."""
    branch = job_branch.read(workspace)
    if _is_linked_worktrees(workspace, branch, checked_out):
        job_branch.move(workspace, tip=branch.tip, commit=bases.start_of(workspace).commit)


def _claim_branch(workspace: Worktree, record: Path) -> None:
    """Give the branch of a linked worktree its marker, unless the user has taken it over."""
    branch = job_branch.read(workspace)
    checked_out = linked_worktrees.branch_of(workspace.repository, record)
    if branch.tip and _is_linked_worktrees(workspace, branch, checked_out):
        job_branch.move(workspace, tip=branch.tip, commit=branch.tip)


def remove(workspace: Workspace) -> None:
    """Delete a job's worktree, its git directories and its branch."""
    if isinstance(workspace, Worktree):
        _remove_worktree(workspace)
    shutil.rmtree(workspaces.folder_of(workspace), ignore_errors=True)


def _remove_worktree(workspace: Worktree) -> None:
    # It is moved aside first, so that a half-deleted worktree is never read as work.
    doomed = f"{workspace.path}.removed"
    trees.remove(doomed)
    with suppress(FileNotFoundError):
        os.rename(workspace.path, doomed)
    trees.remove(doomed)
    trees.remove(job_repository.folder_of(workspace.id))
    if not os.path.isdir(workspace.repository):
        return

    with lock_branches():
        record = linked_worktrees.find_record(workspace.repository, workspace.path)
        if record:
            _claim_branch(workspace, record)
        forget_linked(workspace, workspace.path)
        gc_protection.release(workspace)
        job_branch.remove(workspace)


def forget_linked(workspace: Workspace, path: str) -> None:
    """Remove git's records of a linked worktree at `path`, and of its submodules."""
    for submodule in ("", *workspace.submodules):
        repository = os.path.join(workspace.repository, submodule)
        record = linked_worktrees.find_record(repository, os.path.join(path, submodule))
        if record:
            linked_worktrees.remove_record(record)
