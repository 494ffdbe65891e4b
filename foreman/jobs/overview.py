"""The jobs and batches as `status` lists them."""

import time
from typing import NamedTuple

from foreman.jobs import batch_status
from foreman.jobs.follow import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.system.paths import is_within

NEWEST = 20


class JobRow(NamedTuple):
    job: Job
    latest: TurnRecord
    turns: int
    seconds: float


class BatchRow(NamedTuple):
    batch: BatchRecord
    queued: int
    doing: str


def row_of(job: Job, ledger: Ledger) -> JobRow:
    latest = ledger.standing(job)
    turns, seconds = ledger.turns.totals_of_job(job.id)
    if not latest.settled and latest.state != "queued":
        seconds += time.time() - latest.created
    return JobRow(job, latest, turns, seconds)


def job_rows(ledger: Ledger, folder: str | None, most: int = -1) -> list[JobRow]:
    """List the newest jobs of a folder, and all that still run there; oldest first."""
    settle_orphans(ledger)
    jobs = {job.id: job for job in ledger.jobs.newest(folder, most)}
    for job in map(ledger.job_of, ledger.turns.unsettled()):
        if folder is None or is_within(job.folder, folder):
            jobs[job.id] = job
    return [row_of(job, ledger) for job in sorted(jobs.values(), key=lambda job: job.updated)]


def batch_rows(ledger: Ledger, folder: str | None) -> list[BatchRow]:
    """List the batches that have lines left to start."""
    counts = ledger.jobs.queued_counts()
    batches = filter(None, map(ledger.batches.called, counts))
    return [
        BatchRow(batch, counts[batch.id], batch_status.doing(batch))
        for batch in batches
        if folder is None or is_within(batch.folder, folder)
    ]
