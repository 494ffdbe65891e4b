"""From an assignment to its result: supervised here, or by a process of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from foreman.agy.machine import Machine
from foreman.errors import EXIT_USAGE, ForemanError
from foreman.jobs.planning.history import History, read_history, same_work
from foreman.jobs.planning.intent import intent_of
from foreman.jobs.planning.launch import plan_launch
from foreman.model.assignment import Assignment, Command
from foreman.model.events import Controls, Event
from foreman.panes import kinds
from foreman.system import logs
from foreman.system.waiting import Limit
from foreman.turns.plan import Intent, LaunchPlan

if TYPE_CHECKING:
    from foreman.ledger.store import Ledger
    from foreman.model.result import Result
    from foreman.model.turn import TurnRecord
    from foreman.turns.driver import Driver

# Imports below are late because a question's agy starts first, and the rest loads while it does.


def dispatch(command: Command, asked: Assignment, controls: Controls) -> Result:
    """Carry out an assignment that has been checked and has its task."""
    # Where a person can answer, the supervisor must outlast a caller that returns "blocked".
    in_attended_pane = command == "run" and kinds.outlives_us(asked.pane or kinds.default_kind())
    if asked.detach or in_attended_pane:
        return _hand_over(command, asked, controls)
    return supervise(command, asked, controls)


@logs.collecting()
def supervise(command: Command, asked: Assignment, controls: Controls) -> Result:
    """Carry it out on this thread."""
    if command == "ask" and not (asked.name or asked.resume):
        return _ask_afresh(intent_of(command, asked, History()), controls)
    from foreman.jobs.orphans import settle_orphans
    from foreman.ledger.store import Ledger, NameTaken

    with Ledger() as ledger:
        settle_orphans(ledger)
        try:
            if asked.name and (holder := ledger.turns.holding_name(asked.name)):
                raise NameTaken(holder)
            intent = resolve_intent(command, asked, ledger)
            return _carry_out(intent, _planned(intent, controls), None, ledger, controls)
        except NameTaken as taken:
            return _collect(same_work(taken.holder, asked, command), asked, controls)


def resolve_intent(
    command: Command, asked: Assignment, ledger: Ledger, *, remember: bool = True
) -> Intent:
    intent = intent_of(command, asked, read_history(asked, command, ledger), remember=remember)
    if not asked.handover:
        return intent
    from foreman.jobs.planning.follow_up import with_handover

    return intent._replace(options=with_handover(intent.options, intent.job, ledger))


def _planned(intent: Intent, controls: Controls) -> LaunchPlan | ForemanError:
    """Give the plan, or a refusal that is not the caller's error and so gets a row."""
    try:
        plan = plan_launch(intent, Machine(Limit(cancel=controls.cancel).within(intent.timeout)))
    except ForemanError as error:
        if error.exit_status == EXIT_USAGE:
            raise
        return error
    plan.validate()
    return plan


def _ask_afresh(intent: Intent, controls: Controls) -> Result:
    from foreman.turns.headless.start import PrintMode

    planned = _planned(intent, controls)
    started = PrintMode(planned) if isinstance(planned, LaunchPlan) else None
    try:
        from foreman.ledger.store import Ledger
        from foreman.turns.headless.driver import HeadlessDriver

        with Ledger() as ledger:
            return _carry_out(intent, planned, HeadlessDriver(started), ledger, controls)
    except BaseException:
        if started:
            started.close()
        raise


def _carry_out(
    intent: Intent,
    planned: LaunchPlan | ForemanError,
    driver: Driver | None,
    ledger: Ledger,
    controls: Controls,
) -> Result:
    from foreman.jobs import lifecycle

    if isinstance(planned, ForemanError):
        return lifecycle.refuse(intent, planned, ledger, controls)
    return lifecycle.carry_out(planned, driver or _driver_for(intent.command), ledger, controls)


def _driver_for(command: Command) -> Driver:
    if command == "ask":
        from foreman.turns.headless.driver import HeadlessDriver

        return HeadlessDriver()
    from foreman.turns.interactive.driver import InteractiveDriver

    return InteractiveDriver()


def _collect(holder: TurnRecord, asked: Assignment, controls: Controls) -> Result:
    """Give the result of the same named dispatch, which was made before."""
    controls.emit(holder.id, "repeated", f"this name was dispatched before, as {holder.id}")
    return _awaited(holder.id, asked, controls)


def _awaited(id: str, asked: Assignment, controls: Controls) -> Result:
    from foreman.jobs import status, watching

    return status.status(id) if asked.detach else watching.wait(id, cancel=controls.cancel)[0]


def _hand_over(command: Command, asked: Assignment, controls: Controls) -> Result:
    """Return once the request is accepted if `detach` is set, and otherwise with the result."""
    from foreman.jobs import cancelling, detach
    from foreman.model.result import Result

    id, ours = None, True
    try:
        for message in detach.spawn(
            detach.SupervisorTask(command, replace(asked, detach=True)), controls.cancel
        ):
            if isinstance(message, Result) and not message.pending:
                return message
            if isinstance(message, Event):
                id, ours = id or message.id, ours and message.stage != "repeated"
                controls.emit(*message)
                if message.stage == "waiting" or (message.stage == "accepted" and asked.detach):
                    break
            if id and controls.cancel.cancelled:
                break
    except KeyboardInterrupt:
        if id and ours:
            cancelling.cancel(id)
        raise
    if id is None:
        raise detach.died_early("it reserved the turn")
    if ours and controls.cancel.cancelled:
        return cancelling.cancel(id)
    return _awaited(id, asked, controls)
