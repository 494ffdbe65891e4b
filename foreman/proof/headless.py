"""Weighing what print mode said against its transcript. Only the transcript confirms."""

from collections.abc import Iterable

from foreman.antigravity_native import notices
from foreman.antigravity_native.printed import Printed
from foreman.antigravity_native.transcript import TranscriptTurn
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery

# What a retry can overcome. A timeout or an interrupt cuts the reply, which then looks whole.
_RETRYABLE_CODES = ("agy_failed", "quota_exhausted")
_CODES_THAT_EXPLAIN_SILENCE = ("permission_required", "quota_exhausted")


def reply_mismatch(
    printed: Printed, delivery: Delivery, expected: Expectation
) -> ForemanError | None:
    """Return an error if what agy printed does not end with the transcript's final reply."""
    if expected.structured:
        return None
    reply = delivery.response or ""
    if printed.text.rstrip().endswith(reply.strip()):
        return None
    return ForemanError("reply_missing", "What agy printed is not the transcript's final reply.")


def first_fault(printed: Printed, delivery: Delivery, waits_for_tasks: bool) -> ForemanError | None:
    """Return the reason why this answer is not delivered, if there is one."""
    fault = _printed_fault(printed, delivery)
    if fault and not _is_overruled(printed, fault, delivery):
        return fault
    turn = delivery.turn
    if turn and not delivery.final and _has_left_tasks_running(printed, turn, waits_for_tasks):
        return ForemanError("tasks_killed", "agy left before its background tasks had ended.")
    return delivery.fault


def _printed_fault(printed: Printed, delivery: Delivery) -> ForemanError | None:
    """Return the fault that print mode reports, ignoring a tool's error in a delivered turn."""
    if delivery.fault or delivery.turn is None:
        return printed.fault
    # One failed tool call turns the whole result's status to ERROR.
    if _matches_any(printed.error, delivery.turn.tool_errors):
        return printed.fault_without_error
    return printed.fault


def _is_overruled(printed: Printed, fault: ForemanError, delivery: Delivery) -> bool:
    """Return whether the transcript knows better than the printed fault."""
    if fault.code == "empty_reply":
        # With no text to show for it, only the transcript tells a denial or an error from silence.
        return delivery.fault is not None and delivery.fault.code in _CODES_THAT_EXPLAIN_SILENCE
    if delivery.fault or delivery.turn is None:
        return False
    if fault.code not in _RETRYABLE_CODES:
        return False
    return _was_overcome(printed.error, fault, delivery.turn)


def _matches_any(error: str, recorded_errors: Iterable[str]) -> bool:
    """Return whether an error contains one that the transcript recorded, or is part of one."""
    if not error:
        return False
    for recorded in recorded_errors:
        if not recorded:
            continue
        if error in recorded or recorded in error:
            return True
    return False


def _was_overcome(error: str, fault: ForemanError, turn: TranscriptTurn) -> bool:
    """Return whether the result only repeats an error row that a whole reply came after."""
    if _matches_any(error, turn.earlier_errors):
        return True
    return any(_code_of(recorded) == fault.code for recorded in turn.errors)


def _code_of(error: str) -> str:
    recognised = notices.recognise(error)
    if recognised is None:
        return "agy_failed"
    return recognised.code


def _has_left_tasks_running(printed: Printed, turn: TranscriptTurn, waits_for_tasks: bool) -> bool:
    if printed.killed_tasks or turn.tasks.surely_open:
        return True
    # A wake-up leaves no sure sign of ending, but a newer agy waits for it.
    return turn.tasks.may_be_open and not waits_for_tasks
