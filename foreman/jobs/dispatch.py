"""From an assignment to its result: supervised on this thread, or by a process of its own."""

from dataclasses import replace

from foreman.errors import ForemanError
from foreman.files import Lock
from foreman.jobs import cancelling, detach, watching
from foreman.jobs.detach import SupervisorTask
from foreman.jobs.orphans import settle_orphans
from foreman.jobs.planning.folder import plan_job_turn
from foreman.jobs.planning.history import refuse_different_work, repeated_turn
from foreman.jobs.planning.resolve import resolve_intent
from foreman.jobs.runner import run_job
from foreman.jobs.status import status
from foreman.ledger.store import Ledger, NameTaken
from foreman.model.assignment import Assignment, Command
from foreman.model.events import Controls, Event
from foreman.model.result import Result, unless_discarded
from foreman.model.turn import TurnRecord
from foreman.panes import kinds
from foreman.system import logs
from foreman.turns import lifecycle
from foreman.turns.headless.driver import PrintDriver
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.planning.planner import machine_for


def dispatch(
    command: Command,
    requested: Assignment,
    controls: Controls,
    *,
    folder: str | None = None,
    lock: Lock | None = None,
) -> Result:
    """Carry out an assignment that has been checked and has its task.

    Args:
        folder: Where its names are looked up first, if not in the working directory.
        lock: One that must stay held until the turn is reserved, even if the caller is killed.
    """
    # Where a person can answer, the supervisor must outlast a caller that returns "blocked".
    pane = requested.pane or kinds.default_kind()
    is_attended = command == "run" and kinds.outlives_us(pane)
    if not requested.detach and not is_attended:
        return supervise(command, requested, controls, folder)
    task = SupervisorTask(command, replace(requested, detach=True), folder=folder)
    if lock:
        task = task._replace(lock=lock.fileno())
    return _Handoff(task, requested, controls).run()


@logs.collecting()
def supervise(
    command: Command, requested: Assignment, controls: Controls, folder: str | None = None
) -> Result:
    """Carry an assignment out on this thread. A name that was dispatched before sends nothing."""
    with Ledger(folder) as ledger:
        settle_orphans(ledger)
        repeated = repeated_turn(requested, command, ledger)
        if repeated:
            return _result_of_repeat(repeated, requested, controls)
        try:
            return _start_job(command, requested, ledger, controls)
        except NameTaken as taken:  # by a dispatch at the same moment
            refuse_different_work(taken.holder, requested, command)
            return _result_of_repeat(taken.holder, requested, controls)


def _start_job(
    command: Command, requested: Assignment, ledger: Ledger, controls: Controls
) -> Result:
    intent = resolve_intent(command, requested, ledger)
    try:
        plan = plan_job_turn(intent, machine_for(intent, controls.cancel))
    except ForemanError as error:
        return lifecycle.refuse(intent, error, ledger, controls)
    if command == "ask":
        return run_job(plan, PrintDriver(), ledger, controls)
    return run_job(plan, PaneDriver(), ledger, controls)


def _result_of_repeat(holder: TurnRecord, requested: Assignment, controls: Controls) -> Result:
    controls.emit(holder.id, "repeated", f"this name was dispatched before, as {holder.id}")
    return unless_discarded(_await_result(holder.id, requested, controls))


def _await_result(id: str, requested: Assignment, controls: Controls) -> Result:
    if requested.detach:
        return status(id)
    (result,) = watching.wait(id, cancel=controls.cancel)
    return result


class _Handoff:
    """Starts a supervisor, and follows it for as long as the caller has to."""

    def __init__(self, task: SupervisorTask, requested: Assignment, controls: Controls) -> None:
        self._task = task
        self._requested = requested
        self._controls = controls
        self._turn_id: str | None = None
        self._is_repeat = False  # the turn is an earlier dispatch's, and not ours to cancel

    def run(self) -> Result:
        """Return once the request is accepted if `detach` is set, and otherwise with the result."""
        try:
            result = self._listen()
        except KeyboardInterrupt:
            if self._turn_id and not self._is_repeat:
                cancelling.cancel(self._turn_id)
            raise
        if result:
            return result
        if self._turn_id is None:
            raise ForemanError("never_sent", detach.describe_death("it reserved the turn"))
        if self._controls.cancel.cancelled and not self._is_repeat:
            return cancelling.cancel(self._turn_id)
        return _await_result(self._turn_id, self._requested, self._controls)

    def _listen(self) -> Result | None:
        """Pass the supervisor's events on. Returns the final result if that comes first."""
        for message in detach.spawn(self._task, self._controls.cancel):
            if isinstance(message, Result) and not message.pending:
                return message
            if isinstance(message, Event):
                self._note(message)
                if self._ends_listening(message):
                    break
            if self._turn_id and self._controls.cancel.cancelled:
                break
        return None

    def _note(self, event: Event) -> None:
        self._turn_id = self._turn_id or event.id
        if event.stage == "repeated":
            self._is_repeat = True
        self._controls.emit(*event)

    def _ends_listening(self, event: Event) -> bool:
        if event.stage == "accepted":
            return bool(self._requested.detach)
        return event.stage == "waiting"
