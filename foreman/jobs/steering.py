"""Redirecting a job that runs, and letting one that is blocked go on."""

from dataclasses import replace

from foreman import files
from foreman.errors import ForemanError, usage_error
from foreman.jobs import follow
from foreman.jobs.api import prepared
from foreman.jobs.dispatch import dispatch
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls, Listener
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.system.waiting import CancelToken, poll
from foreman.turns import endings, leases
from foreman.turns.request import CONTINUE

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
    asked = prepared("run", text, {"detach": True})  # before anything is stopped
    record = _with_conversation(name)
    with _steering(record.job):
        return _follow_up(record, asked, Controls(progress, cancel))


def _steering(job: str) -> files.Lock:
    """Lock for the time between stopping a turn and starting the next."""
    return files.Lock(leases.lock_file("jobs", f"{job}-steering"), wait=True)


def followed(result: Result, cancel: CancelToken) -> Result:
    """Give a job's last result, where this one only ended because the job was steered."""
    while result.status == "cancelled" and result.id and not cancel.cancelled:
        with Ledger() as ledger:
            job = ledger.find_job(result.id)
            with _steering(job.id):
                latest = ledger.standing(job)
        if latest.id == result.id:
            break
        (result,) = follow.wait(latest.id, cancel=cancel)
        if result.pending:
            return follow.cancel(latest.id)
    return result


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
    record, controls = _latest(name), Controls(progress, cancel)
    if record.code != "permission_required":
        raise usage_error(f"{name} is not waiting for a permission.", "See `agy-foreman status`.")
    if not (grant := record.details.get("grant")):
        detail = f"No narrow rule covers what {name} asked for.\n{record.message}"
        raise usage_error(detail, "Follow up with an --allow of your own.")
    controls.emit(record.id, "note", f"granting {', '.join(grant)}")
    return _follow_up(record, Assignment(task=CONTINUE, allow=grant, detach=True), controls)


def _latest(name: str) -> TurnRecord:
    with Ledger() as ledger:
        follow.settle_orphans(ledger)
        return ledger.standing(ledger.find_job(name))


def _with_conversation(name: str) -> TurnRecord:
    """Wait for a turn that is starting: stopped before it is sent, it would lose its task."""
    for _ in poll(_START_SECONDS, longest_pause=0.1):
        record = _latest(name)
        if record.state not in ("reserved", "launched", "sending"):
            break
    if not record.conversation:
        raise ForemanError(
            "not_found", f"{name} has no conversation to steer: it is {record.state}."
        )
    return record


def _follow_up(record: TurnRecord, asked: Assignment, controls: Controls) -> Result:
    if not record.settled:
        follow.cancel(record.id)
    owed = endings.unwritten_report(record) if record.kind == "run" else None
    return dispatch(record.kind, replace(asked, resume=record.id, report=owed), controls)
