"""The life of a turn, written once for both drivers and for recovery.

reserve → launch → prove → send → watch → prove delivery → check → close → settle
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from foreman.agy import calls
from foreman.errors import ForemanError
from foreman.history import usage_log
from foreman.jobs import acceptance, fixes, preparation
from foreman.jobs.checking import Checking
from foreman.ledger.store import Ledger
from foreman.model.details import Details
from foreman.model.events import Controls
from foreman.model.result import Result, TurnResult
from foreman.system import logs, paths
from foreman.system.marks import Leftovers
from foreman.turns import endings, notices, quota, trust
from foreman.turns.driver import Driver, Outcome, Watcher
from foreman.turns.owner import Owner
from foreman.turns.plan import Intent, LaunchPlan


def carry_out(
    plan: LaunchPlan, driver: Driver, ledger: Ledger, controls: Controls, *, keep_open: bool = False
) -> Result:
    """Take a turn, and the fix rounds that it earns, to a settled result.

    With `keep_open`, an agy whose work was delivered stays for the caller's next turn.
    """
    owner = Owner.reserve(ledger, plan.record(), plan.intent.job, controls)
    rounds_done = 0
    with Checking() as checks:
        while True:
            with owner:
                ending = _Ending(owner, driver, checks)
                ending.reach(partial(_begin, plan, driver, owner, checks))
                fix = ending.reserve_fix_round(plan, rounds_done)
                if not (fix or (keep_open and not ending.outcome.fault)):
                    ending.close()
                result = ending.settle(last=fix is None)
            if fix is None:
                return result
            plan, owner = fix
            rounds_done += 1


def finish(owner: Owner, watcher: Watcher) -> Result:
    """Take a turn that a dead owner left to its end. Nothing is sent."""
    with Checking() as checks:
        ending = _Ending(owner, watcher, checks)
        owner.note(interrupted=True)
        ending.reach(lambda: None)
        ending.close()
        return ending.settle(last=True)


def refuse(intent: Intent, refusal: ForemanError, ledger: Ledger, controls: Controls) -> Result:
    """Record a turn for which no launch could be planned."""
    with Owner.reserve(ledger, intent.record(), intent.job, controls) as owner:
        return _settle(
            owner, Outcome(refusal, False, Details(), intent.conversation), Leftovers(), True
        )


def _begin(plan: LaunchPlan, driver: Driver, owner: Owner, checks: Checking) -> None:
    intent = plan.intent
    if intent.started_by:
        owner.emit("fixing", intent.asked.task or "")
    else:
        owner.emit("reserved", f"turn {intent.id} of {intent.job.name}")
    for note in intent.notes:
        owner.emit("note", note)
    if plan.model.chosen_as and not intent.started_by:
        owner.emit("chosen", f"{plan.model.tier.slug}, for {plan.model.chosen_as}")
    quota.refuse_if_spent(plan, owner.ledger, owner.controls.cancel)
    plan = preparation.prepare(plan, owner, checks)
    trust.admit(intent, plan.cwd, owner.ledger.turns.unsettled())
    driver.start(plan, owner)
    preparation.before_sending(plan, owner, checks)
    driver.send(owner)


class _Ending:
    """Sees one turn to its row's last move. Whatever interrupts it, the row is still settled."""

    def __init__(self, owner: Owner, watcher: Watcher, checks: Checking) -> None:
        self._checks = checks
        self._owner = owner
        self._watcher = watcher
        self._leftovers = Leftovers()
        self._interruption: BaseException | None = None
        self.outcome = Outcome(None, bool(owner.record.sent), Details())

    def _caught(self, step: Callable[[], object]) -> ForemanError | None:
        try:
            step()
        except BaseException as error:
            if not isinstance(error, Exception):
                self._interruption = self._interruption or error
            return logs.to_error(error)
        return None

    def _fail(self, fault: ForemanError | None) -> None:
        if fault and not self.outcome.fault:
            self.outcome = self.outcome._replace(fault=fault)

    def reach(self, begin: Callable[[], None]) -> None:
        """Send and watch, prove the delivery, and run the checks."""
        stop = self._caught(begin) or self._caught(partial(self._watcher.watch, self._owner))
        self.outcome = Outcome(stop, bool(self._owner.record.sent), Details())
        self._fail(self._caught(partial(self._prove, stop)))
        if self.outcome.fault or self.outcome.stopped:
            self.close()  # nothing may change the files while they are looked at
        self._fail(self._caught(self._check))

    def _prove(self, stop: ForemanError | None) -> None:
        self.outcome = self._watcher.outcome(self._owner, stop)

    def _check(self) -> None:
        self.outcome = acceptance.judge(self._owner, self.outcome, self._checks)

    def reserve_fix_round(self, plan: LaunchPlan, done: int) -> tuple[LaunchPlan, Owner] | None:
        """Reserve the next turn before this one settles, so that nobody sees the job as ended."""
        owner = self._owner
        if not fixes.is_fixable(self.outcome) or owner.is_cancelled_now():
            return None
        try:
            if not (fix := fixes.next_round(plan, self.outcome, done)):
                return None
            self._note_agent_files()
            trust.refuse_workers_files(fix.intent, fix.cwd)
            heir = Owner.reserve(owner.ledger, fix.record(), fix.intent.job, owner.controls)
        except ForemanError as reason:
            self.outcome = fixes.barred(self.outcome, reason)
            return None
        self._caught(lambda: owner.note_report_moved(fixes.set_report_aside(plan)))
        return fix, heir

    def _note_agent_files(self) -> None:
        """This comes after the checks, since they run the worker's code too."""
        if self.outcome.sent:
            note = partial(trust.note_workers_files, self._owner.record, self.outcome.touched)
            self._fail(self._caught(note))

    def close(self) -> None:
        """End the processes. That comes before the row is settled, so a settled row has none."""

        def end_processes() -> None:
            ended = self._watcher.close()
            if ended.stopped or ended.left:
                self._leftovers = ended

        self._caught(end_processes)

    def settle(self, last: bool) -> Result:
        if last:
            self._caught(self._checks.close)
            self._note_agent_files()
        result = _settle(self._owner, self.outcome, self._leftovers, last)
        if self._interruption and last:
            raise self._interruption
        return result


def _settle(owner: Owner, outcome: Outcome, leftovers: Leftovers, last: bool) -> Result:
    owner.settle(endings.ended_record(owner.record, outcome, leftovers))
    quota.learn_from(owner.record, owner.ledger)
    result = TurnResult.of(owner.record)
    if owner.write_error:
        warning = f"{owner.write_error.detail} `agy-foreman recover` will record this result."
        result = replace(result, details={**result.details, "warning": warning})
        owner.emit("warning", warning)
    elif result.kind == "ask":  # until the row was settled, recovery needed what agy printed
        calls.discard_output(paths.state_path("launches", owner.record.id))
    if result.kind == "ask" and result.sent:
        usage_log.log_line(usage_log.usage_line(result))
    if last:
        owner.lease.release()  # those who wait must not wait for the notice too
        notices.announce(owner.record, owner.controls)
    return result
