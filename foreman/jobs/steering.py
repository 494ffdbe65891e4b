"""Redirecting a job that runs, and letting one that is blocked go on.

The follow-up has a supervisor of its own, which goes on when the command is killed. Two things keep
a rerun from sending it again. The supervisor inherits the job's steering lock, so the rerun waits
until the ledger has the turn. And a file beside the turn that was stopped says that the command
never gave its answer, which tells a rerun from the same words said again on purpose.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from foreman import files
from foreman.errors import ForemanError, usage_error
from foreman.jobs import cancelling, locks, status, watching
from foreman.jobs.api import read_arguments
from foreman.jobs.dispatch import dispatch
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls, Listener
from foreman.model.job import IdleLine, Job
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.system.waiting import CancelToken, wait_until
from foreman.turns import endings, leases
from foreman.turns.planning.request import CONTINUE

_START_SECONDS = 90
_APPROVAL = Assignment(task=CONTINUE, detach=True)


def steer(
    name: str, text: str, *, progress: Listener | None = None, cancel: CancelToken | None = None
) -> Result:
    """Stop a job's running turn, and follow up in its conversation.

    It returns once agy has accepted the request. The job keeps its grants and checks. The same
    text is not sent again while it is being worked on, or if the call that sent it was killed.

    Args:
        name: The job's name, or the id of one of its turns.
        text: The new instruction.
        progress: Called with each Event.
        cancel: Stops the follow-up.
    """
    with steering(name, text, Controls(progress, cancel)) as result:
        return result


@contextmanager
def steering(name: str, text: str, controls: Controls) -> Iterator[Result]:
    """Do as `steer` does. The result counts as given to the caller once the block has ended."""
    requested = read_arguments("run", text, {"detach": True})  # before anything is stopped
    job = _find_job(name)
    with locks.lock_for_steering(job.id) as lock:
        turn = _turn_to_steer(job, name)
        followed = _followed_with(requested, turn)
        if followed and (not turn.settled or _is_unanswered(followed)):
            yield _result_of_repeat(turn, controls)
        else:
            followed = turn.id
            yield _follow_up(turn, requested, lock, controls)
        _unanswered_path(followed).unlink(missing_ok=True)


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
    with approving(name, Controls(progress, cancel)) as result:
        return result


@contextmanager
def approving(name: str, controls: Controls) -> Iterator[Result]:
    """Do as `approve` does. The result counts as given to the caller once the block has ended."""
    job = _find_job(name)
    with locks.lock_for_steering(job.id) as lock:
        turn = _started(job)
        if isinstance(turn, IdleLine):
            raise _not_waiting(name)
        followed = _followed_with(_APPROVAL, turn)
        if followed and _is_unanswered(followed):
            # It may be blocked again by now, on a rule that the person has not seen.
            yield _result_of_repeat(turn, controls)
        else:
            followed = turn.id
            grant = _grant_for(turn, name)
            controls.emit(turn.id, "note", f"granting {', '.join(grant)}")
            yield _follow_up(turn, replace(_APPROVAL, allow=grant), lock, controls)
        _unanswered_path(followed).unlink(missing_ok=True)


def _grant_for(turn: TurnRecord, name: str) -> list[str]:
    if turn.state == "cancelled" and _is_unanswered(turn.id):
        # An approval that was killed may have stopped the turn while that showed its dialog.
        interrupted: list[str] = json.loads(files.read_text(_unanswered_path(turn.id)))
        if interrupted:
            return interrupted
    if turn.code != "permission_required":
        raise _not_waiting(name)
    grant = turn.details.get("grant")
    if not grant:
        detail = f"No narrow rule covers what {name} asked for.\n{turn.message}"
        raise usage_error(detail, "Follow up with an --allow of your own.")
    return grant


def _not_waiting(name: str) -> ForemanError:
    return usage_error(f"{name} is not waiting for a permission.", "See `agy-foreman status`.")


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


def _find_job(name: str) -> Job:
    with Ledger() as ledger:
        return ledger.find_job(name)


def _current(job: Job) -> TurnRecord | IdleLine:
    with Ledger() as ledger:
        settle_orphans(ledger)
        return ledger.current(ledger.reload(job))


def _started(job: Job) -> TurnRecord | IdleLine:
    """Wait for a turn that is starting: stopped before it is sent, it would lose its task."""

    def has_started() -> bool:
        current = _current(job)
        if isinstance(current, IdleLine):
            return True
        return current.state not in ("reserved", "launched", "sending")

    wait_until(has_started, timeout=_START_SECONDS, longest_pause=0.1)
    return _current(job)


def _turn_to_steer(job: Job, name: str) -> TurnRecord:
    current = _started(job)
    turn = current.earlier_turn if isinstance(current, IdleLine) else current
    if not turn or not turn.conversation:
        detail = f"{name} has no conversation to steer: it is {current.status}."
        raise ForemanError("not_found", detail)
    return turn


def _follow_up(
    turn: TurnRecord, requested: Assignment, lock: files.Lock, controls: Controls
) -> Result:
    files.replace(_unanswered_path(turn.id), json.dumps(list(requested.allow)), durable=False)
    if not turn.settled:
        cancelling.cancel(turn.id)
    follow_up = replace(requested, resume=turn.id, report=endings.unwritten_report(turn))
    return dispatch(turn.kind, follow_up, controls, lock=lock)


def _unanswered_path(followed: str) -> Path:
    """Return the file that a turn has while it is being followed up. It holds the grant, if any."""
    return leases.turn_folder(followed) / "steering.json"


def _is_unanswered(followed: str) -> bool:
    return _unanswered_path(followed).exists()


def _followed_with(requested: Assignment, latest: TurnRecord) -> str | None:
    """If the job's latest work is this very request, return the id of the turn that it follows."""
    if latest.state == "cancelled" or latest.cancel_asked:  # so the request must be made anew
        return None
    with Ledger() as ledger:
        first = ledger.turns.get(latest.started_by or latest.id)
        if first is None or not first.options.resume:
            return None
        followed = ledger.turns.get(first.options.resume)
    if followed is None:
        return None
    same = replace(requested, resume=followed.id, report=first.options.report)
    if same.fingerprint() != first.fingerprint:
        return None
    return followed.id


def _result_of_repeat(turn: TurnRecord, controls: Controls) -> Result:
    controls.emit(turn.id, "repeated", f"this was sent already, and {turn.id} is its turn")
    return status.status(turn.id)
