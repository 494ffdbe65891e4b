"""Ending a batch's queued lines without starting them."""

from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.job import Job

NOT_STARTED = "Not started: the batch was cancelled."


def hold_back(job: Job, code: str, message: str, ledger: Ledger) -> None:
    """End a queued line for this run of its batch. One that has worked keeps that turn's ending."""
    latest = ledger.latest_turn(job)
    if latest and latest.sent:
        ledger.jobs.dequeue(job.id)
    else:
        ledger.jobs.hold(job.id, code, message)


def cancel_queued_lines(batch: BatchRecord, ledger: Ledger) -> None:
    with ledger.transaction():
        for job in ledger.jobs.queued(batch.id):
            hold_back(job, "cancelled", NOT_STARTED, ledger)
