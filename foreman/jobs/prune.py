"""Forgetting old, settled work."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foreman.checks import checker, installs
from foreman.errors import ForemanError
from foreman.files import Lock
from foreman.git import landing
from foreman.jobs import batch_status
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.values import Duration
from foreman.system import durations, paths, trees
from foreman.turns import leases
from foreman.turns.launch import live_launches

# Where earlier releases kept the briefs and reports of an agy before 1.4.10.
_FOLDER_IN_PROJECT = ".agy-foreman"


def prune(older_than: Duration = "30d", *, dry_run: bool = False) -> list[str]:
    """Remove settled jobs with their briefs, logs and default reports; gives their turns' ids.

    A job stays for as long as its worktree holds anything or is in use, or its batch is unfinished.

    Args:
        older_than: How long a job must have been left alone.
        dry_run: Only say which would be removed.
    """
    moment = time.time() - durations.parse_seconds(older_than)
    dry_run = values.switch("dry_run", dry_run)
    removed: list[str] = []
    with Ledger() as ledger:
        for job, turns in _removable(ledger, moment):
            removed += [turn.id for turn in turns]
            if not dry_run:
                _remove(job, turns, ledger)
        if not dry_run:
            _remove_unclaimed_files(ledger, moment)
    return removed


def _removable(ledger: Ledger, moment: float) -> Iterator[tuple[Job, list[TurnRecord]]]:
    old = {job.id: job for job in ledger.jobs.unchanged_since(moment)}
    unfinished = ledger.jobs.queued_counts()
    worktrees = paths.state_path("worktrees")
    # By worktree, the other jobs that were dispatched in it.
    guests: dict[str, set[str]] = {}
    for job in ledger.jobs.newest(str(worktrees)):
        if job.id not in old or not ledger.standing(job).settled:
            guests.setdefault(Path(job.folder).relative_to(worktrees).parts[0], set()).add(job.id)
    for job in old.values():
        batch = ledger.batches.called(job.batch) if job.batch else None
        if batch and (batch.id in unfinished or batch_status.is_running(batch)):
            continue
        if not (lock := leases.lock_named("jobs", job.id)):
            continue
        with lock:
            turns = ledger.turns.of_job(job.id)
            if not all(turn.settled for turn in turns):
                continue
            workspace = job.open_worktree
            if not (workspace and (workspace.id in guests or landing.holds_work(workspace))):
                yield job, turns


def _remove(job: Job, turns: list[TurnRecord], ledger: Ledger) -> None:
    if job.workspace:
        with suppress(ForemanError):
            checker.remove_workspace(job.workspace)
    with ledger.transaction():
        ledger.turns.delete_job(job.id)
        ledger.jobs.delete(job.id)
    for lock in (job.id, f"{job.id}-steering"):
        (paths.state_dir() / "jobs" / lock).unlink(missing_ok=True)
    for turn in turns:
        shutil.rmtree(leases.turn_folder(turn.id), ignore_errors=True)
        trees.remove(checker.state_of(turn.id))
        if turn.conversation:
            _remove_if_free(paths.state_dir() / "conversations" / turn.conversation)
        if (launch := turn.launch.get("id")) and launch not in live_launches():
            _remove_if_free(paths.state_dir() / "launches" / launch)
            shutil.rmtree(Path(turn.cwd, _FOLDER_IN_PROJECT, launch), ignore_errors=True)


def _remove_if_free(path: Path) -> None:
    with suppress(OSError), Lock(path):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _last_change(path: Path) -> float:
    return max(os.lstat(one).st_mtime for one in (path, *path.rglob("*")))


def _remove_unclaimed_files(ledger: Ledger, moment: float) -> None:
    """Remove what no row names. Its own age decides, since the ledger may have been moved aside."""
    state = paths.state_dir()
    for batch in ledger.batches.without_lines():
        if not batch_status.is_running(batch):
            ledger.batches.delete(batch.id)
    claimed = {*live_launches(), *ledger.turns.launch_ids()}
    launches = [path for path in state.glob("launches/*") if path.name not in claimed]
    results = [path for path in state.glob("batches/*") if not ledger.batches.called(path.name)]
    for path in (*launches, *results):
        with suppress(OSError):
            if _last_change(path) < moment:
                _remove_if_free(path)
    for shared_state in state.glob("projects/*"):
        installs.remove_unused(shared_state, moment)
    in_use = {turn.cwd for turn in ledger.turns.unsettled()}
    for scratch in state.glob("scratch/*"):
        with suppress(OSError):  # one that holds files stays
            if scratch.stat().st_mtime < moment and str(scratch.resolve()) not in in_use:
                scratch.rmdir()
