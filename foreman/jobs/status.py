"""Saying how work stands right now, whichever process or thread owns it."""

from dataclasses import replace
from typing import overload

from foreman.jobs import batch_summary
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.job import IdleLine
from foreman.model.result import Result, TurnResult, result_of
from foreman.model.turn import TurnRecord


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
            return _all_results(ledger)
        batch = ledger.find_batch(id)
        if not batch:
            return current_result(id, ledger)
        settle_orphans(ledger)
        return batch_summary.summarise(batch, ledger)


def _all_results(ledger: Ledger) -> list[Result]:
    settle_orphans(ledger)
    results: list[Result] = [TurnResult.of(turn) for turn in ledger.turns.listing()]
    for job in ledger.jobs.queued():
        results.append(result_of(ledger.current(job)))
    return results


def look_up(reference: str, ledger: Ledger) -> TurnRecord | IdleLine:
    """Find what a name or an id stands for, after settling it if its owner has died."""
    found = ledger.find(reference)
    if isinstance(found, TurnRecord) and settle_orphans(ledger, [found]):
        return ledger.find(reference)
    return found


def current_result(reference: str, ledger: Ledger) -> Result:
    """Return the result of one job or turn. A queued line's says what its batch is doing."""
    found = look_up(reference, ledger)
    result = result_of(found)
    if isinstance(found, IdleLine) and found.status == "queued":
        batch = ledger.batch_of(found.job)
        if batch:
            return replace(result, message=batch_summary.queued_message(batch, ledger))
    return result


def conversation_under_way(conversation: str) -> bool:
    """Whether a turn of ours is still at work in this conversation."""
    with Ledger() as ledger:
        settle_orphans(ledger)
        return any(turn.conversation == conversation for turn in ledger.turns.unsettled())
