"""Following work that another process or thread owns."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import overload

from foreman import files
from foreman.errors import ForemanError
from foreman.jobs import batch_status
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.model.values import Duration
from foreman.system import durations, paths
from foreman.system.waiting import CancelToken, poll
from foreman.turns import leases
from foreman.turns.leases import batch_folder, turn_folder

_ANSWER_SECONDS = 3
_CANCEL_SECONDS = 60
_LOOK_EVERY = 0.2  # for a worker that became blocked; an ending wakes us at once


def settle_orphans(ledger: Ledger, turns: Sequence[TurnRecord] | None = None) -> bool:
    """Settle those of these turns, or of all, whose owners have died; True if there were any."""
    found = False
    if turns is None and any((paths.state_dir() / "probes").glob("*")):
        from foreman.agy.probes import end_abandoned_probes  # loads subprocess

        end_abandoned_probes()
    for turn in ledger.turns.unsettled() if turns is None else turns:
        is_owned = turn.state != "queued" and not turn.settled
        if is_owned and not leases.is_attended(turn_folder(turn.id)):
            from foreman.jobs.recover import settle_orphan  # loads both drivers

            found |= settle_orphan(ledger, turn.id)
    return found


def current(ledger: Ledger, reference: str) -> TurnRecord:
    """Give the turn that a name or id stands for now."""
    record = ledger.find(reference)
    if settle_orphans(ledger, [record]):
        record = ledger.find(reference)
    return batch_status.explained(record, ledger) if record.state == "queued" else record


@overload
def status(id: str) -> Result: ...
@overload
def status(id: None = None) -> list[Result]: ...
def status(id: str | None = None) -> Result | list[Result]:
    """Say how work stands, without waiting.

    Args:
        id: A job's or a batch's name, or a turn's id or the start of one. Without it, every turn
            is listed, oldest first, and then every queued line.
    """
    with Ledger() as ledger:
        if id is None:
            settle_orphans(ledger)
            queued = map(ledger.standing, ledger.jobs.queued())
            return list(map(Result.of, [*ledger.turns.listing(), *queued]))
        if batch := batch_status.find(ledger, id):
            settle_orphans(ledger)
            return batch_status.summary(batch, ledger)
        return Result.of(current(ledger, id))


def conversation_under_way(conversation: str) -> bool:
    """Whether a turn of ours is still at work in this conversation."""
    with Ledger() as ledger:
        settle_orphans(ledger)
        return any(turn.conversation == conversation for turn in ledger.turns.unsettled())


def _have_owner_look(id: str) -> None:
    """Return once the owner has looked at its pane and saved the screen."""

    def stamp() -> tuple[int, int] | None:
        with suppress(OSError):
            facts = (turn_folder(id) / "screen.txt").stat()
            return facts.st_ino, facts.st_mtime_ns
        return None

    before = stamp()
    if leases.wake(turn_folder(id)):
        any(stamp() != before for _ in poll(_ANSWER_SECONDS))


def _holder_of(ledger: Ledger, reference: str, batch: BatchRecord | None) -> Path | None:
    """Give the folder of whoever is at work on this; None once there is nothing to wait for."""
    if not batch:
        record = current(ledger, reference)
        if record.settled or record.state == "waiting":
            return None
        if record.state != "queued":
            return turn_folder(record.id)
        batch = ledger.batches.called(ledger.job_of(record).batch or "")
    return batch_folder(batch.id) if batch and leases.is_attended(batch_folder(batch.id)) else None


def wait(
    *ids: str,
    any: bool = False,
    timeout: Duration | None = None,
    cancel: CancelToken | None = None,
) -> list[Result]:
    """Block until work has ended or needs a person. Giving up stops no work.

    Args:
        ids: Names or ids. A batch's gives the result of each of its lines.
        any: Return when the first has ended.
        timeout: How long to wait. Work that is still going comes back as `running` or `queued`.
        cancel: Stops the waiting.
    """
    deadline = time.monotonic() + (
        math.inf if timeout is None else durations.parse_seconds(timeout)
    )
    cancel = cancel or CancelToken()
    with Ledger() as ledger:
        batches = {id: batch_status.find(ledger, id) for id in ids}
        for record in [ledger.find(id) for id in ids if not batches[id]]:
            if record.state == "waiting":
                _have_owner_look(record.id)  # the person may have answered a moment ago
        open_ids = list(batches)
        while open_ids:
            holders = {id: _holder_of(ledger, id, batches[id]) for id in open_ids}
            open_ids = [id for id in open_ids if holders[id]]
            left = deadline - time.monotonic()
            if (any and len(open_ids) < len(batches)) or left <= 0 or cancel.cancelled:
                break
            if folders := list(filter(None, holders.values())):
                leases.until_one_is_released(folders, min(left, _LOOK_EVERY), cancel)
        return [result for id in ids for result in _results(ledger, id, batches[id])]


def _results(ledger: Ledger, reference: str, batch: BatchRecord | None) -> list[Result]:
    if not batch:
        return [Result.of(current(ledger, reference))]
    settle_orphans(ledger)
    return batch_status.results(batch, ledger)


def peek(id: str) -> str:
    """Give a worker's screen as it is now, or the last one that it had.

    Args:
        id: A job's name, or a turn's id.
    """
    with Ledger() as ledger:
        record = current(ledger, id)
    if record.kind == "run" and not record.settled and record.state != "checking":
        _have_owner_look(record.id)
    if not (path := turn_folder(record.id) / "screen.txt").exists():
        advice = "Try `agy-foreman trace`."
        raise ForemanError("not_found", f"{record.id} has had no screen.", advice)
    return files.read_text(path)


def cancel(id: str) -> Result:
    """Stop work, and return once its processes are gone and it is settled.

    Args:
        id: A job's or a batch's name, or a turn's id. A queued line is taken out of its batch.
    """
    deadline, never = time.monotonic() + _CANCEL_SECONDS, CancelToken()
    with Ledger() as ledger:
        batch = batch_status.find(ledger, id)
        while holder := _ask_to_stop(ledger, id, batch):
            if time.monotonic() > deadline:
                detail = f"The supervisor of {id} does not answer; it may be suspended."
                raise ForemanError("timed_out", detail, "It will cancel when it runs again.")
            leases.wake(holder)
            leases.until_one_is_released([holder], _LOOK_EVERY, never)
    return status(id)


def _ask_to_stop(ledger: Ledger, reference: str, batch: BatchRecord | None) -> Path | None:
    """Record the wish; gives the folder of whoever has yet to act on it."""
    if batch:
        ledger.batches.change(batch.id, cancel_asked=True)
        if leases.is_attended(batch_folder(batch.id)):
            return batch_folder(batch.id)
        batch_status.cancel_queued(batch, ledger)
        return None
    with ledger.transaction():
        record = ledger.find(reference)
        if record.state == "queued":
            batch_status.withdraw(ledger.job_of(record), ledger)
        elif not record.settled:
            ledger.turns.request_cancel(record.id)
    if record.state == "queued":
        leases.wake(batch_folder(ledger.job_of(record).batch or ""))
    record = current(ledger, reference)
    return None if record.settled else turn_folder(record.id)
