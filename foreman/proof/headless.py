"""Weighing what print mode said against its transcript. Only the transcript confirms."""

from collections.abc import Iterable

from foreman.antigravity_native import notices
from foreman.antigravity_native.printed import Printed
from foreman.antigravity_native.transcript import TurnFacts
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery

# What a retry can overcome. A timeout or an interrupt cuts the reply, which then looks whole.
_PASSING = ("agy_failed", "quota_exhausted")
_EXPLAIN_SILENCE = ("permission_required", "quota_exhausted")


def disagreement(printed: Printed, verdict: Delivery, expected: Expectation) -> ForemanError | None:
    if expected.structured or printed.text.rstrip().endswith((verdict.response or "").strip()):
        return None
    return ForemanError("reply_missing", "What agy printed is not the transcript's final reply.")


def first_fault(printed: Printed, verdict: Delivery, waits_for_tasks: bool) -> ForemanError | None:
    """Give the reason why this answer is not delivered, if there is one."""
    fault = printed.fault
    if verdict.turn and not verdict.fault and _repeats(printed.error, verdict.turn.tool_errors):
        fault = printed.fault_without_error  # one failed tool call turns the status to ERROR
    if fault and not _is_outweighed(printed, fault, verdict):
        return fault
    if verdict.turn and not verdict.final and _left_early(printed, verdict.turn, waits_for_tasks):
        return ForemanError("tasks_killed", "agy left before its background tasks had ended.")
    return verdict.fault


def _is_outweighed(printed: Printed, fault: ForemanError, verdict: Delivery) -> bool:
    if fault.code == "empty_reply":
        # With no text to show for it, only the transcript tells a denial or an error from silence.
        return verdict.fault is not None and verdict.fault.code in _EXPLAIN_SILENCE
    if verdict.fault or not verdict.turn or fault.code not in _PASSING:
        return False
    return _was_overcome(printed.error, fault, verdict.turn)


def _repeats(error: str, rows: Iterable[str]) -> bool:
    return bool(error) and any(error in row or row in error for row in filter(None, rows))


def _was_overcome(error: str, fault: ForemanError, turn: TurnFacts) -> bool:
    """Whether the result repeats an error row that a whole reply came after."""
    if _repeats(error, turn.earlier_errors):
        return True
    known = [notices.recognise(row) for row in turn.errors]
    return fault.code in [one.code if one else "agy_failed" for one in known]


def _left_early(printed: Printed, turn: TurnFacts, waits_for_tasks: bool) -> bool:
    if printed.killed_tasks or turn.tasks.surely_open:
        return True
    # A wake-up leaves no sure sign of ending, but a newer agy waits for it.
    return turn.tasks.may_be_open and not waits_for_tasks
