"""The life of one turn, written once for both drivers and for recovery.

    reserve → launch → prove → send → watch → prove delivery → close → settle

A job adds its own steps before the send, through `TurnPreparation`, and before the turn is settled.
Its fix rounds are further turns.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

from foreman.agy import calls
from foreman.errors import EXIT_USAGE, ForemanError
from foreman.history import usage_log
from foreman.ledger.store import Ledger
from foreman.model.details import Details
from foreman.model.events import Controls
from foreman.model.result import TurnResult
from foreman.system import logs, paths
from foreman.system.marks import Leftovers
from foreman.turns import endings, notices, outside, quota
from foreman.turns.driver import Closable, Driver, SentTurn
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner
from foreman.turns.planning import trust
from foreman.turns.planning.intent import Intent
from foreman.turns.planning.plan import LaunchPlan

logger = logging.getLogger(__name__)


class TurnPreparation:
    """What is done to a turn's folder before its request is sent. A question needs nothing."""

    def before_launch(self, plan: LaunchPlan) -> LaunchPlan:
        """Make the folder ready, and return the plan with any grants that this has added."""
        return plan

    def before_sending(self, plan: LaunchPlan) -> None:
        """Do what can be done while agy starts. Raising refuses the turn."""


class Lifecycle:
    """Takes one reserved turn to its ending.

    Call `run`, or `watch` for a turn that a dead owner sent. Then call `close_agy` unless agy is to
    stay, and last `finish`, or `settle` if a fix round follows.

    No step raises. Whatever interrupts one becomes the outcome's fault, so that the turn can always
    be settled. A KeyboardInterrupt or the like is raised again by `finish`.
    """

    def __init__(self, owner: Owner, agy: Closable) -> None:
        self.owner = owner
        self._agy = agy
        self._leftovers = Leftovers()
        self._interruption: BaseException | None = None
        self.outcome = self._unproven_outcome(None)

    def run(self, plan: LaunchPlan, driver: Driver, preparation: TurnPreparation) -> None:
        """Send the request, watch the turn and prove its delivery."""
        try:
            turn = self._send(plan, driver, preparation)
        except BaseException as exception:
            self.outcome = self._unproven_outcome(self._to_error(exception))
            self.close_agy()
        else:
            self.watch(turn)

    def _send(self, plan: LaunchPlan, driver: Driver, preparation: TurnPreparation) -> SentTurn:
        owner = self.owner
        _announce_start(plan, owner)
        quota.refuse_if_spent(plan, owner.ledger, owner.controls.cancel)
        plan = preparation.before_launch(plan)
        trust.admit(plan.intent, plan.cwd, owner.ledger.turns.unsettled())
        deadline = time.monotonic() + plan.intent.timeout
        driver.start(plan, owner)
        preparation.before_sending(plan)
        return driver.send(owner, deadline)

    def watch(self, turn: SentTurn) -> None:
        """Watch a turn that was sent, and prove its delivery."""
        stop = None
        try:
            turn.watch()
        except BaseException as exception:
            stop = self._to_error(exception)
        self.outcome = self._unproven_outcome(stop)
        with self.failing_on_error():
            self.outcome = turn.outcome(stop)
        if self.outcome.fault or self.outcome.stopped:
            self.close_agy()  # nothing may change the files while they are looked at
        if self.outcome.sent:
            with self.failing_on_error():
                self.outcome = outside.judge_writes(self.owner, self.outcome)

    def fail(self, fault: ForemanError | None) -> None:
        """Give the outcome a fault, unless it has one."""
        self.outcome = self.outcome.failed(fault)

    def explain_fault(self, sentence: str, cause: ForemanError) -> None:
        """Add a sentence to the outcome's fault, with the advice and the reset of its cause."""
        fault = self.outcome.fault
        assert fault
        detail = f"{fault.detail} {sentence} {cause.detail}"
        explained = ForemanError(fault.code, detail, cause.next_step, resets_in=cause.resets_in)
        self.outcome = self.outcome._replace(fault=explained)

    def add_details(self, **details: Unpack[Details]) -> None:
        self.outcome = self.outcome.with_details(**details)

    def add_touched(self, written: Sequence[str]) -> None:
        self.outcome = self.outcome._replace(touched=[*self.outcome.touched, *written])

    def note_agent_files(self) -> None:
        """Record which hooks and the like the worker wrote. Call it once all its code has run."""
        if not self.outcome.sent:
            return
        with self.failing_on_error():
            trust.note_workers_files(self.owner.record, self.outcome.touched)

    def close_agy(self) -> None:
        """End the processes. That comes before settling, so that a settled turn has none."""
        with self.ignoring_errors():
            leftovers = self._agy.close()
            if leftovers.stopped or leftovers.left:
                self._leftovers = leftovers

    def settle(self) -> TurnResult:
        """Record the ending."""
        return _settle(self.owner, self.outcome, self._leftovers)

    def finish(self) -> TurnResult:
        """Record the ending of a turn that no fix round follows, and tell the user of it."""
        self.note_agent_files()
        result = self.settle()
        _notify(self.owner)
        if self._interruption:
            raise self._interruption
        return result

    @contextmanager
    def failing_on_error(self) -> Iterator[None]:
        """Make whatever the block raises the outcome's fault."""
        try:
            yield
        except BaseException as exception:
            self.fail(self._to_error(exception))

    @contextmanager
    def ignoring_errors(self) -> Iterator[None]:
        """Keep a failure to clean up from changing the outcome."""
        try:
            yield
        except BaseException as exception:
            logger.warning("cleaning up failed with %s", self._to_error(exception).code)

    def _to_error(self, exception: BaseException) -> ForemanError:
        if not isinstance(exception, Exception) and self._interruption is None:
            self._interruption = exception
        return logs.to_error(exception)

    def _unproven_outcome(self, fault: ForemanError | None) -> Outcome:
        record = self.owner.record
        return Outcome(fault, sent=bool(record.sent), conversation=record.conversation)


def refuse(intent: Intent, error: ForemanError, ledger: Ledger, controls: Controls) -> TurnResult:
    """Record a turn for which no launch could be planned. The caller's own mistake is raised."""
    if error.exit_status == EXIT_USAGE:
        raise error
    with Owner.reserve(ledger, intent.to_record(), intent.job, controls) as owner:
        outcome = Outcome(error, sent=False, conversation=intent.conversation)
        result = _settle(owner, outcome, Leftovers())
        _notify(owner)
    return result


def _announce_start(plan: LaunchPlan, owner: Owner) -> None:
    intent = plan.intent
    if intent.is_fix_round:
        owner.emit("fixing", intent.requested.task or "")
        return
    owner.emit("reserved", f"turn {intent.id} of {intent.job.name}")
    for note in intent.notes:
        owner.emit("note", note)
    if plan.model.chosen_as:
        owner.emit("chosen", f"{plan.model.tier.slug}, for {plan.model.chosen_as}")


def _settle(owner: Owner, outcome: Outcome, leftovers: Leftovers) -> TurnResult:
    owner.settle(endings.ended_record(owner.record, outcome, leftovers))
    logs.private.info("ended: %r", owner.record.message)
    quota.learn_from(owner.record, owner.ledger)
    result = TurnResult.of(owner.record)
    if owner.write_error:
        warning = f"{owner.write_error.detail} `agy-foreman recover` will record this result."
        result = result.with_details(warning=warning)
        owner.emit("warning", warning)
    elif result.kind == "ask":  # until the turn was settled, recovery needed what agy printed
        calls.discard_output(paths.state_path("launches", owner.record.id))
    if result.kind == "ask" and result.sent:
        usage_log.log_line(usage_log.usage_line(result))
    return result


def _notify(owner: Owner) -> None:
    owner.lease.release()  # those who wait must not wait for the notice too
    notices.announce(owner.record, owner.controls)
