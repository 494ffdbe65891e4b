"""The rows of the table of jobs that `status` prints."""

import time
from typing import NamedTuple

from foreman.jobs import batch_summary
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.job import IdleLine, Job
from foreman.model.turn import TurnRecord
from foreman.system.paths import is_within

NEWEST = 20


class JobRow(NamedTuple):
    job: Job
    current: TurnRecord | IdleLine
    turns: int  # that were sent
    seconds: float

    @property
    def state(self) -> str:
        """`merged` or `discarded`, or else the status of whatever speaks for the job."""
        if self.job.is_finished:
            return self.job.state
        return self.current.status


class BatchRow(NamedTuple):
    name: str
    queued: int
    activity: str


def row_of(job: Job, ledger: Ledger) -> JobRow:
    current = ledger.current(job)
    turns, seconds = ledger.turns.totals_of_job(job.id)
    if isinstance(current, TurnRecord) and not current.settled:
        seconds += max(time.time() - current.created, 0)
    return JobRow(job, current, turns, seconds)


def job_rows(ledger: Ledger, folder: str | None, limit: int | None = None) -> list[JobRow]:
    """List the newest jobs of a folder, or of all, and those that still run there; oldest first."""
    settle_orphans(ledger)
    jobs = {job.id: job for job in ledger.jobs.newest(folder, limit)}
    for turn in ledger.turns.unsettled():
        job = ledger.job_of(turn)
        if folder is None or is_within(job.folder, folder):
            jobs[job.id] = job
    oldest_first = sorted(jobs.values(), key=lambda job: job.updated)
    return [row_of(job, ledger) for job in oldest_first]


def batch_rows(ledger: Ledger, folder: str | None) -> list[BatchRow]:
    """List the batches that have lines left to start."""
    rows = []
    for id, queued in ledger.jobs.queued_counts().items():
        batch = ledger.batches.called(id)
        if not batch:
            continue
        if folder is None or is_within(batch.folder, folder):
            activity = batch_summary.describe_activity(batch, ledger)
            rows.append(BatchRow(batch.name, queued, activity))
    return rows
