"""Getting at a job's worktree in a sound state, with an error that says why if there is none."""

import os

from foreman.errors import usage_error
from foreman.git import rebasing, setup_files
from foreman.jobs import locks
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.workspace import SaveWorktree, Workspace, Worktree


def require_repository(workspace: Workspace) -> None:
    """Raise if the user's checkout is no longer where the job found it."""
    if os.path.isdir(workspace.repository):
        return
    detail = f"{workspace.repository} is gone."
    if isinstance(workspace, Worktree):
        detail += f" The job's files are in {workspace.path}."
    raise usage_error(detail, "If it moved, move it back.")


def require_worktree(job: Job) -> Worktree:
    if not job.workspace and job.is_idle_line:
        raise usage_error(f"{job.name} has not started.", f"See `agy-foreman status {job.id}`.")
    if not job.worktree:
        detail = f"{job.name} has no worktree: whatever it changed is in {job.folder} already."
        raise usage_error(detail, "Use git there.")
    require_repository(job.worktree)
    return job.worktree


def saver_for(job_id: str, ledger: Ledger) -> SaveWorktree:
    """Return a function that stores a job's worktree, and waits until that is on the disk."""

    def save(worktree: Worktree) -> None:
        with ledger.durably():
            ledger.jobs.save_workspace(job_id, worktree)

    return save


def needs_repair(worktree: Worktree) -> bool:
    """Whether a rebase, or the set-up that follows it, has begun and not ended."""
    return rebasing.was_interrupted(worktree) or setup_files.is_running_again(worktree)


def repair(job: Job, ledger: Ledger) -> Job:
    """Finish or undo an interrupted rebase. The caller has locked the job, and then read it."""
    worktree = job.open_worktree
    if not worktree or not os.path.isdir(worktree.repository):
        return job
    save = saver_for(job.id, ledger)
    worktree = rebasing.repair(worktree, save)
    if setup_files.is_running_again(worktree) and os.path.isdir(worktree.path):
        worktree = setup_files.after_running_again(worktree, save)
    return job._replace(workspace=worktree)


def ready_to_read(job: Job, ledger: Ledger) -> Job:
    """Return the job once its files can be read, for a caller that has not locked it."""
    if not job.open_worktree or not needs_repair(job.open_worktree):
        return job
    with locks.wait_for_lock(job.id):  # the rebase may only be under way
        return repair(ledger.reload(job), ledger)
