"""Which lines of a batch are continued when it runs again, and with what."""

from dataclasses import replace

from foreman.model.assignment import Assignment
from foreman.model.batch import BatchSettings
from foreman.model.details import is_stopped_by_quota
from foreman.model.turn import TurnRecord
from foreman.turns import endings


def should_continue(latest: TurnRecord, line: Assignment, settings: BatchSettings) -> bool:
    """Whether this run follows up a line whose last turn ended in an earlier run."""
    goes_on = settings.follow_up or settings.resuming
    if latest.code == "check_unrunnable":
        opens_more = not set(line.check_allow) <= set(latest.options.check_allow)
        return goes_on and (opens_more or _has_new_checks(line, latest))
    if "resume" not in latest.details or latest.code in endings.NEEDS_AN_ANSWER:
        return False
    if latest.code == "permission_required":  # with the same grants it would block again
        return goes_on and _has_new_grants(line, latest)
    if settings.follow_up:
        return True
    if is_stopped_by_quota(latest.code, latest.details) and settings.wait_for_quota:
        return True
    return settings.resuming and _was_interrupted(latest)


def _was_interrupted(turn: TurnRecord) -> bool:
    """Whether it ended for a reason that had nothing to do with its own work."""
    if is_stopped_by_quota(turn.code, turn.details) or turn.code == "not_signed_in":
        return True
    if turn.details.get("interrupted"):
        return True
    return turn.state == "cancelled" and not turn.cancel_asked  # it ended with its batch


def _has_new_grants(line: Assignment, latest: TurnRecord) -> bool:
    before = latest.options
    if not set(line.allow) <= set(before.allow):
        return True
    if line.yolo and not before.yolo:
        return True
    return line.mode is not None and line.mode != before.mode


def _has_new_checks(line: Assignment, latest: TurnRecord) -> bool:
    if line.check is None:
        return False
    if "auto" in line.check:  # settled at dispatch: detecting it again would let the worker choose
        return False
    return line.check != latest.options.check


def follow_up_to(latest: TurnRecord, line: Assignment) -> Assignment:
    """Build the follow-up that continues a line's last turn."""
    follow_up = replace(
        line.only("resent"),
        task=endings.follow_up_for(latest.code),
        resume=latest.id,
        report=endings.unwritten_report(latest),
    )
    if _has_new_checks(line, latest):
        return replace(follow_up, check=line.check)
    return follow_up
