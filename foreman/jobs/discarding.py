"""Dropping a job's worktree, after saving its work under a backup ref."""

import os
import shlex
from dataclasses import replace

from foreman.checks import checker
from foreman.errors import usage_error
from foreman.git import backups, changes, job_branch, unsaved_work
from foreman.jobs import locks, worktrees
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.result import DiscardResult, result_of
from foreman.model.workspace import Worktree
from foreman.system.text import some_of


def discard(*names: str) -> list[DiscardResult]:
    """Remove jobs' worktrees, keeping their work under the ref in `details["backup"]`.

    Args:
        names: Jobs' names or ids.
    """
    with Ledger() as ledger:
        settle_orphans(ledger)
        jobs = [ledger.find_job(name) for name in names]
        for job in jobs:  # a wrong name must stop all of it
            worktrees.require_worktree(job)
        return [_discard(job, ledger) for job in jobs]


def _discard(job: Job, ledger: Ledger) -> DiscardResult:
    with locks.exclusive(job, ledger, busy_code="conversation_busy") as job:
        worktree = worktrees.require_worktree(job)
        if not job.is_finished:
            _back_up(worktree)
        # The state comes first: a half-deleted worktree must never be read as work.
        ledger.jobs.mark_discarded(job.id)
        checker.remove_workspace(worktree)
    job = ledger.reload(job)
    backup = backups.backup_ref(worktree)
    branch = job_branch.choose_name(worktree.repository, job.name, worktree.id)
    command = shlex.join(["git", "-C", worktree.repository, "branch", branch, backup])
    message = f"{job.name} is {job.state}. To get its work back: {command}"
    result = DiscardResult.about(result_of(ledger.current(job)))
    return replace(result, code=None, message=message).with_details(backup=backup)


def _back_up(worktree: Worktree) -> None:
    if not os.path.exists(worktree.path):
        backups.back_up_branch(worktree)
        return
    change = changes.current_change(worktree)
    nested = unsaved_work.uncommittable_folders(worktree, change)
    if nested:
        detail = f"No ref can keep {some_of(nested)}, which is a repository of its own."
        raise usage_error(detail, f"Move it out of {worktree.path}, or delete it.")
    backups.back_up(worktree, change)
