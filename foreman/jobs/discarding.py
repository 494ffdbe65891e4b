"""Dropping a job's worktree, after saving its work under a backup ref."""

import os
import shlex
from dataclasses import replace

from foreman.git import backups, changes, fast_forward, job_branch, landing, unsaved_work
from foreman.git.changes import Change
from foreman.jobs import locks, removal, worktrees
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.result import DiscardResult, result_of
from foreman.model.workspace import Worktree


def discard(*names: str) -> list[DiscardResult]:
    """Remove jobs' worktrees, keeping their work under the ref in `details["backup"]`.

    Ignored files that a worker made or edited are kept in the folder `details["saved"]`.

    Args:
        names: Jobs' names in the current repository, or ids.
    """
    with Ledger() as ledger:
        settle_orphans(ledger)
        jobs = [_own_job(name, ledger) for name in names]
        for job in jobs:  # a wrong name must stop all of it
            worktrees.require_worktree(job)
        return [_discard(job, ledger) for job in jobs]


def _own_job(name: str, ledger: Ledger) -> Job:
    work = ledger.find_own(name)
    return ledger.find_job(work.id)  # refuses a batch


def _discard(job: Job, ledger: Ledger) -> DiscardResult:
    with locks.exclusive(job, ledger, busy_code="conversation_busy") as job:
        job = worktrees.repair(job, ledger)
        worktree = worktrees.require_worktree(job)
        removal.refuse_while_it_has_guests(worktree, ledger)
        fast_forward.repair(worktree.repository)
        change = None
        if not job.is_finished:
            change = _back_up(job, worktree, ledger)
        ledger.jobs.mark_discarded(job.id)
        removed = removal.remove(worktree, change)
    job = ledger.reload(job)
    backup = backups.backup_ref(worktree)
    branch = job_branch.choose_name(worktree.repository, job.name, worktree.id)
    command = shlex.join(["git", "-C", worktree.repository, "branch", branch, backup])
    message = f"{job.name} is {job.state}.{removed.describe(worktree)}"
    if job.state == "discarded" and landing.is_on_users_branch(worktree):
        commit = landing.short_commit(worktree)
        message += f" An interrupted merge had landed it as {commit}, which stays on your branch."
    message += f" To get its work back: {command}"
    result = DiscardResult.about(result_of(ledger.current(job)))
    result = result.with_details(**removed.details(worktree)).with_details(backup=backup)
    return replace(result, code=None, message=message)


def _back_up(job: Job, worktree: Worktree, ledger: Ledger) -> Change | None:
    """Back the job up, and return its change unless its worktree is gone."""
    if not os.path.exists(worktree.path):
        backups.back_up_branch(worktree)
        return None
    change = changes.current_change(worktree)
    unsaved_work.refuse_uncommittable_folders(worktree, change)
    backups.back_up(worktree, change)
    ledger.jobs.save_workspace(job.id, worktree._replace(final_base=change.base))
    return change
