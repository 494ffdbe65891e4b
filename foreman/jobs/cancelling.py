"""Stopping a turn, a queued line or a batch that another process or thread owns."""

from pathlib import Path

from foreman.errors import ForemanError
from foreman.jobs import batch_summary, held_lines, status
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.job import IdleLine
from foreman.model.result import Result
from foreman.system.waiting import NO_LIMIT
from foreman.turns import leases

_ANSWER_SECONDS = 60
_REPEAT_SECONDS = 0.2


def cancel(id: str) -> Result:
    """Stop work, and return once its processes are gone and it is settled.

    Args:
        id: A job's or a batch's name, or a turn's id. A queued line is taken out of its batch.
    """
    limit = NO_LIMIT.within(_ANSWER_SECONDS)
    with Ledger() as ledger:
        batch = ledger.find_batch(id)
        while True:
            if batch:
                owners_folder = _ask_batch_to_stop(batch, ledger)
            else:
                owners_folder = _ask_job_to_stop(id, ledger)
            if owners_folder is None:
                break
            if limit.left < 0:
                detail = f"The supervisor of {id} does not answer; it may be suspended."
                raise ForemanError("timed_out", detail, "It will cancel when it runs again.")
            leases.wake(owners_folder)
            leases.wait_for_release([owners_folder], NO_LIMIT.within(_REPEAT_SECONDS))
        if not batch:
            return status.current_result(id, ledger)
    return status.status(batch.id)


def _ask_batch_to_stop(batch: BatchRecord, ledger: Ledger) -> Path | None:
    """Record the request. Returns the folder of the owner that has yet to act on it."""
    ledger.batches.request_cancel(batch.id)
    if batch_summary.is_running(batch):
        return leases.batch_folder(batch.id)
    held_lines.cancel_queued_lines(batch, ledger)
    return None


def _ask_job_to_stop(reference: str, ledger: Ledger) -> Path | None:
    """Record the request. Returns the folder of the owner that has yet to act on it."""
    with ledger.transaction():
        found = ledger.find(reference)
        if isinstance(found, IdleLine):
            ledger.jobs.withdraw(found.job.id)
        elif not found.settled:
            ledger.turns.request_cancel(found.id)
    if isinstance(found, IdleLine) and found.job.batch:
        leases.wake(leases.batch_folder(found.job.batch))
    found = status.look_up(reference, ledger)
    if found.settled:
        return None
    return leases.turn_folder(found.id)
