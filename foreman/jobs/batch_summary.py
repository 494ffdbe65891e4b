"""The results of a batch and of its lines, as any process can read them from the ledger."""

import shlex
from collections import Counter
from dataclasses import replace

from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.details import Details
from foreman.model.job import Job
from foreman.model.result import BatchResult, Result, result_of, unless_discarded
from foreman.model.turn import Status
from foreman.system import durations
from foreman.turns import leases

# A batch takes the first of these that any of its lines has.
_WORST_FIRST: tuple[Status, ...] = (
    "queued",
    "running",
    "cancelled",
    "blocked",
    "unconfirmed",
    "failed",
    "rejected",
    "refused",
)


def is_running(batch: BatchRecord) -> bool:
    return leases.is_attended(leases.batch_folder(batch.id))


def describe_activity(batch: BatchRecord, ledger: Ledger) -> str:
    """Say what a batch with queued lines is doing, in words that follow "It is"."""
    if not is_running(batch):
        reference = shlex.quote(ledger.reference_to(batch))
        return f"stopped; `agy-foreman batch --resume {reference}` goes on"
    if batch.asleep_until:
        return f"sleeping until {durations.format_time(batch.asleep_until)}, as {batch.asleep_for}"
    return "running"


def queued_message(batch: BatchRecord, ledger: Ledger) -> str:
    """Write the message of a line that is queued in this batch."""
    return f"Batch {batch.name} is {describe_activity(batch, ledger)}."


def as_line(result: Result, job: Job, batch: BatchRecord) -> Result:
    """Turn a job's result into that of its line."""
    return unless_discarded(result).with_details(batch=batch.name, line=job.line or 0)


def line_results(batch: BatchRecord, ledger: Ledger) -> list[Result]:
    """List each line's result, in the file's order."""
    message = queued_message(batch, ledger)
    results = []
    for job in ledger.jobs.of_batch(batch.id):
        result = result_of(ledger.current(job))
        if result.status == "queued":
            result = replace(result, message=message)
        results.append(as_line(result, job, batch))
    return results


def format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def summarise(batch: BatchRecord, ledger: Ledger) -> BatchResult:
    """Return the batch as one result."""
    lines = line_results(batch, ledger)
    counts: Counter[str] = Counter(line.status for line in lines)
    result = BatchResult(
        id=batch.id,
        status="delivered",
        message=f"{format_counts(counts)}.",
        sent=any(line.sent for line in lines),
        name=batch.name,
        details=Details(batch=batch.name, counts=dict(counts)),
    )
    worst = _worst_line(lines)
    if worst:
        result = replace(result, status=worst.status, code=worst.code)
    if not result.pending:
        return result
    activity = describe_activity(batch, ledger)
    result = replace(result, message=f"{result.message} It is {activity}.")
    if not is_running(batch):
        return result
    if batch.asleep_until:
        result = result.with_details(resets_at=batch.asleep_until)
    return replace(result, status="running")


def _worst_line(lines: list[Result]) -> Result | None:
    for status in _WORST_FIRST:
        for line in lines:
            if line.status == status:
                return line
    return None
