"""How a batch and its lines stand, as any process can see it."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.batch import BatchRecord
from foreman.model.details import Details
from foreman.model.job import Job
from foreman.model.result import Result, Status
from foreman.model.turn import TurnRecord
from foreman.system import durations
from foreman.turns import leases

NOT_STARTED = "Not started: the batch was cancelled."
# A batch that has ended takes the first of these that any of its lines has.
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


def find(ledger: Ledger, reference: str) -> BatchRecord | None:
    return ledger.batches.called(values.any_text("id", reference))


def is_running(batch: BatchRecord) -> bool:
    return leases.is_attended(leases.batch_folder(batch.id))


def doing(batch: BatchRecord) -> str:
    """Say why a batch's queued lines have not started."""
    if not is_running(batch):
        return f"stopped; `agy-foreman batch --resume {batch.name}` goes on"
    if batch.asleep_until:
        return f"sleeping until {durations.format_time(batch.asleep_until)}, as {batch.asleep_for}"
    return "running"


def explained(line: TurnRecord, ledger: Ledger) -> TurnRecord:
    """Give a queued line the message of its batch."""
    batch = ledger.batches.called(ledger.job_of(line).batch or "")
    return line._replace(message=f"Batch {batch.name} is {doing(batch)}.") if batch else line


def as_line(result: Result, job: Job, batch: BatchRecord) -> Result:
    return replace(result, details={**result.details, "batch": batch.name, "line": job.line or 0})


def results(batch: BatchRecord, ledger: Ledger) -> list[Result]:
    """Give each line's result, in the file's order."""
    waiting = f"Batch {batch.name} is {doing(batch)}."
    listed = []
    for job in ledger.jobs.of_batch(batch.id):
        record = ledger.standing(job)
        if record.state == "queued":
            record = record._replace(message=waiting)
        listed.append(as_line(Result.of(record), job, batch))
    return listed


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def summary(batch: BatchRecord, ledger: Ledger, lines: Iterable[Result] | None = None) -> Result:
    """Give the batch as one result, which is `delivered` only if every line is."""
    lines = results(batch, ledger) if lines is None else list(lines)
    counts: Counter[str] = Counter(line.status for line in lines)
    status: Status = next((one for one in _WORST_FIRST if counts[one]), "delivered")
    code = next((line.code for line in lines if line.status == status), None)
    message = f"{tally(counts)}."
    details = Details(batch=batch.name, counts=dict(counts))
    if status in ("queued", "running"):
        message += f" It is {doing(batch)}."
        if is_running(batch):
            status = "running"
            if batch.asleep_until:
                details["resets_at"] = batch.asleep_until
    sent = any(line.sent for line in lines)
    return Result(batch.id, status, code, message, sent, name=batch.name, details=details)


def withdraw(job: Job, ledger: Ledger) -> None:
    """Take one queued line out. Resuming leaves it out; running the file brings it back."""
    changes = {"queue": "cancelled", "code": "cancelled", "message": "Taken out of its batch."}
    ledger.jobs.change(job.id, updated=time.time(), **changes)


def hold_back(job: Job, code: str, message: str, ledger: Ledger) -> None:
    """End a queued line for this run of its batch. One that has worked keeps that turn's ending."""
    latest = ledger.latest_turn(job)
    queue = None if latest and latest.sent else "refused"
    ledger.jobs.change(job.id, queue=queue, code=code, message=message, updated=time.time())


def cancel_queued(batch: BatchRecord, ledger: Ledger) -> None:
    with ledger.transaction():
        for job in ledger.jobs.queued(batch.id):
            hold_back(job, "cancelled", NOT_STARTED, ledger)
