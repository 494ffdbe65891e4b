"""Making a job's worktree with its git directories, entering it again, and removing it."""

import os
import shutil

from foreman import files, paths, trees
from foreman.git import bases, job_branch, job_repository, linked_worktrees, workspaces
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.ledger.records import Workspace, Worktree


def one_at_a_time() -> files.Lock:
    """Lock for naming or deleting a branch, which two jobs can't do at once."""
    return files.Lock(paths.state_folder("worktrees"), wait=True)


def _keeping_ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}-base"


def keep_base(workspace: Worktree) -> None:
    """Keep the user's `git gc` from taking the objects that the job borrows."""
    for repository in job_repository.all_of(workspace):
        repository.users_git.run("update-ref", _keeping_ref(workspace), repository.base)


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
        if record or not repository.exists:
            _give_own_git_directory(workspace, repository)
        else:
            repository.refresh()


def _give_own_git_directory(workspace: Worktree, repository: JobRepository) -> None:
    """Convert a linked worktree. Its record goes last, so that a crash leaves it to do again."""
    git = repository.users_git
    record = linked_worktrees.record_of(git.folder, repository.top)
    head = (record and linked_worktrees.head_of(git.folder, record)) or repository.base
    branch = job_branch.read(workspace)
    borrowed = [repository.base, head]
    if branch.tip and not repository.submodule:
        borrowed.append(branch.tip)
    keeper = git.snapshot_commit(git.tree_of(head), "What a job borrows", *dict.fromkeys(borrowed))
    git.run("update-ref", _keeping_ref(workspace), keeper)
    if record and (record / "index").exists():
        repository.create(head, record / "index", linked_worktrees.branch_of(git.folder, record))
    else:
        repository.create(head, workspaces.index_of(workspace, head, repository.submodule))
    if record and not repository.submodule:  # its branch began with the user's uncommitted files
        job_branch.move(workspace, branch.tip, bases.start_of(workspace).commit)
    if record:
        linked_worktrees.unlink(record)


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
