"""Redirecting a job that runs, and letting one that is blocked go on."""

from dataclasses import replace

from foreman.errors import ForemanError, usage_error
from foreman.jobs import cancelling, locks, watching
from foreman.jobs.api import read_arguments
from foreman.jobs.dispatch import dispatch
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls, Listener
from foreman.model.job import IdleLine
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.system.waiting import CancelToken, wait_until
from foreman.turns import endings
from foreman.turns.planning.request import CONTINUE

_START_SECONDS = 90


def steer(
    name: str, text: str, *, progress: Listener | None = None, cancel: CancelToken | None = None
) -> Result:
    """Stop a job's running turn, and follow up in its conversation.

    It returns once agy has accepted the request. The job keeps its grants and checks.

    Args:
        name: The job's name, or the id of one of its turns.
        text: The new instruction.
        progress: Called with each Event.
        cancel: Stops the follow-up.
    """
    requested = read_arguments("run", text, {"detach": True})  # before anything is stopped
    controls = Controls(progress, cancel)
    turn = _turn_to_steer(name)
    with locks.lock_for_steering(turn.job):
        return _follow_up(turn, requested, controls)


def approve(
    name: str, *, progress: Listener | None = None, cancel: CancelToken | None = None
) -> Result:
    """Continue a blocked job with the narrow grant that it asked for.

    It returns once agy has accepted the request. `details["grant"]` of the blocked result says
    beforehand what will be granted.

    Args:
        name: The job's name, or the id of one of its turns.
        progress: Called with each Event.
        cancel: Stops the follow-up.
    """
    controls = Controls(progress, cancel)
    turn = _current(name)
    if isinstance(turn, IdleLine) or turn.code != "permission_required":
        raise usage_error(f"{name} is not waiting for a permission.", "See `agy-foreman status`.")
    grant = turn.details.get("grant")
    if not grant:
        detail = f"No narrow rule covers what {name} asked for.\n{turn.message}"
        raise usage_error(detail, "Follow up with an --allow of your own.")
    controls.emit(turn.id, "note", f"granting {', '.join(grant)}")
    return _follow_up(turn, Assignment(task=CONTINUE, allow=grant, detach=True), controls)


def wait_through_steering(result: Result, cancel: CancelToken) -> Result:
    """Return a job's last result, where this one only ended because the job was steered."""
    while result.status == "cancelled" and result.id and not cancel.cancelled:
        with Ledger() as ledger:
            job = ledger.find_job(result.id)
            with locks.lock_for_steering(job.id):
                latest = ledger.current(job)
        if latest.id == result.id:
            break
        (result,) = watching.wait(latest.id, cancel=cancel)
        if result.pending:
            return cancelling.cancel(latest.id)
    return result


def _current(name: str) -> TurnRecord | IdleLine:
    with Ledger() as ledger:
        settle_orphans(ledger)
        return ledger.current(ledger.find_job(name))


def _turn_to_steer(name: str) -> TurnRecord:
    """Wait for a turn that is starting: stopped before it is sent, it would lose its task."""

    def has_started() -> bool:
        current = _current(name)
        if isinstance(current, IdleLine):
            return True
        return current.state not in ("reserved", "launched", "sending")

    wait_until(has_started, timeout=_START_SECONDS, longest_pause=0.1)
    current = _current(name)
    turn = current.earlier_turn if isinstance(current, IdleLine) else current
    if not turn or not turn.conversation:
        detail = f"{name} has no conversation to steer: it is {current.status}."
        raise ForemanError("not_found", detail)
    return turn


def _follow_up(turn: TurnRecord, requested: Assignment, controls: Controls) -> Result:
    if not turn.settled:
        cancelling.cancel(turn.id)
    follow_up = replace(requested, resume=turn.id, report=endings.unwritten_report(turn))
    return dispatch(turn.kind, follow_up, controls)
