"""Showing a job's whole change."""

from foreman.errors import usage_error
from foreman.git import backups, changes
from foreman.git.command import Git
from foreman.jobs import status, worktrees
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.workspace import Workspace


def diff(name: str, *, stat: bool = False) -> str:
    """Return all of a job's change as a patch, new files included.

    Args:
        name: The job's name, or the id of one of its turns.
        stat: Return a line for each file instead.
    """
    git, arguments = diff_command(name, stat=stat, plain=True)
    patch = git.run(*arguments)
    if not patch:
        return ""
    return f"{patch}\n"


def diff_command(name: str, *, stat: bool, plain: bool) -> tuple[Git, list[str]]:
    """Return the git command that shows a job's change. `plain` turns its colours off."""
    with Ledger() as ledger:
        job = ledger.find_job(name)
    workspace = job.workspace
    if not workspace:
        raise usage_error(f"{job.name} has changed no file of a git repository.")
    worktrees.require_repository(workspace)
    arguments = ["diff", "--no-ext-diff"]
    if plain:
        arguments.append("--no-color")
    if stat:
        arguments.append("--stat")
    else:
        arguments.append("--submodule=diff")
    arguments += [workspace.base, _tree_of(job, workspace, name), "--"]
    return Git(workspace.repository), arguments


def _tree_of(job: Job, workspace: Workspace, reference: str) -> str:
    if job.worktree and job.is_finished:
        return backups.backup_ref(job.worktree)
    if job.worktree or status.status(reference).status == "running":
        return changes.current_change(workspace).tree
    # In the user's own folder, what came after its last turn is not its change.
    return workspace.latest or workspace.base
