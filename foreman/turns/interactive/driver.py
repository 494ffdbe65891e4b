"""Performs a turn's actions in a pane, and keeps the ledger a step ahead of them."""

import time
from collections.abc import Sequence
from contextlib import suppress

from foreman.antigravity_native import marker
from foreman.antigravity_native.settings import LEVELS
from foreman.errors import ForemanError
from foreman.model.details import Details
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery
from foreman.proof.pane import Wanted
from foreman.proof.turn import Enter, Finish, Observation, Paste, Terms, Turn, Wait
from foreman.system.marks import Leftovers
from foreman.turns import notices, request
from foreman.turns.driver import Outcome, blocked_calls, expectation_of, outcome_from, with_grant
from foreman.turns.interactive.pane import WorkerPane, wanted_by
from foreman.turns.interactive.session import Session
from foreman.turns.launch import Launch
from foreman.turns.owner import Owner
from foreman.turns.plan import DEFAULT_GRACE, DEFAULT_TIMEOUTS, LaunchPlan

_SNAPSHOT_EVERY = 5.0


class InteractiveDriver:
    def __init__(self, pane: WorkerPane | None = None) -> None:
        self.pane = pane or WorkerPane()
        self._deadline = 0.0
        self._exchange: _Exchange | None = None

    @classmethod
    def adopting(cls, owner: Owner, launch: Launch) -> "InteractiveDriver":
        """Take over a request that a dead supervisor sent. Nothing is typed."""
        record = owner.record
        session = Session.adopt(launch, record)
        timeout = float(record.options.timeout or DEFAULT_TIMEOUTS["run"])
        deadline = time.monotonic() + record.timings["sending"] + timeout - time.time()
        terms = Terms(Wanted([record.footer or ""], follow_up=True), deadline, timeout)
        driver = cls(WorkerPane(session))
        driver._exchange = _Exchange(owner, session, record.expectation, terms)
        return driver

    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        self._exchange, self._deadline = None, time.monotonic() + plan.intent.timeout
        running = self.pane.session
        session = self.pane.open(plan)
        owner.launched(session.facts, plan.report)
        if session is not running:
            owner.emit("launched", f"agy {session.facts['agy']} in {plan.cwd}")

    def send(self, owner: Owner) -> None:
        footer = self.pane.prove(self._deadline, owner.controls.cancel, owner)
        plan, session = self.pane.plan, self.pane.session
        assert plan and session
        level = plan.access.level
        owner.emit("proven", f"the footer shows {footer}; it may do {LEVELS[level].meaning}")
        owner.note(level=level)
        expected = expectation_of(plan, session.evidence.latest_request)
        wanted = wanted_by(plan)._replace(footers=[footer])
        terms = Terms(wanted, self._deadline, plan.intent.timeout, expected.request)
        self._exchange = _Exchange(owner, session, expected, terms, plan.access.allowed)
        self._exchange.drive(until_sent=True)

    def watch(self, owner: Owner) -> None:
        assert self._exchange
        self._exchange.drive()

    def outcome(self, owner: Owner, stop: ForemanError | None) -> Outcome:
        session, exchange, footer = self.pane.session, self._exchange, owner.record.footer
        if session:
            owner.save_screen(session.shown)
            if not footer and session.reading.draft is not None:
                footer = session.reading.label
        # A turn that was refused before it began finds the exchange of the turn before.
        if not (session and exchange and exchange.is_of(owner) and exchange.sent):
            return Outcome(stop, False, Details(), owner.record.conversation, footer)
        fault = exchange.with_grant(stop) if stop else None
        outcome = outcome_from(session.evidence, exchange.verdict, fault)
        return outcome._replace(footer=footer, stopped=exchange.stopped)

    def rest(self) -> None:
        """Leave agy running for a later turn."""
        if session := self.pane.session:
            with suppress(OSError):
                session.launch.mark()
            session.pane.show("idle")

    def close(self) -> Leftovers:
        return self.pane.close()


class _Exchange:
    """One request, from the paste to the end of its turn."""

    def __init__(
        self,
        owner: Owner,
        session: Session,
        expected: Expectation,
        terms: Terms,
        allowed: Sequence[str] = (),
    ) -> None:
        self._owner = owner
        self._session = session
        self._expected = expected
        self._allowed = allowed
        grace = owner.record.options.grace
        grace = DEFAULT_GRACE if grace is None else float(grace)
        terms = terms._replace(attended=session.pane.attended, grace=grace)
        self._footer = terms.wanted.footers[0]
        self._snapshot_at = time.monotonic()
        self._turn = Turn(terms, self._snapshot_at, already_sent=bool(owner.record.sent))
        self._entering = False
        self._warmed_up = False
        self.verdict: Delivery | None = None
        self.stopped: Sequence[str] = ()

    @property
    def sent(self) -> bool:
        return self._turn.sent or self._entering

    def is_of(self, owner: Owner) -> bool:
        return self._owner is owner

    def drive(self, *, until_sent: bool = False) -> None:
        owner, pane = self._owner, self._session.pane
        while not (until_sent and self.sent):
            woken = owner.was_woken()
            seen = self._session.observe(None if self._turn.phase == "proving" else self._expected)
            self.verdict = seen.verdict
            action = self._turn.step(seen._replace(cancelled=owner.cancelled))
            self._record(seen, action.blocked if isinstance(action, Wait) else None)
            if isinstance(action, Finish):
                self.stopped = action.stopped
                if action.fault:
                    raise action.fault
                return
            if isinstance(action, Paste):
                self._paste(action.text)
            elif isinstance(action, Enter):
                self._entering = True
                pane.enter()
                self._turn.entered(time.monotonic())
            else:
                self._keep_house(seen, woken)
                pane.wait(action.seconds, owner.wake)

    def with_grant(self, fault: ForemanError) -> ForemanError:
        if fault.code != "permission_required":
            return fault
        reading = self._session.reading
        calls = blocked_calls(self._session.evidence, reading)
        return with_grant(fault, calls, self._allowed, bypass=reading.asks_bypass)

    def _paste(self, text: str) -> None:
        session = self._session
        request.check_report(self._expected.report or "")
        session.launch.mark(text)
        session.facts["pane"] = session.pane.record
        self._owner.sending(self._expected, session.facts, self._footer)
        session.pane.paste(text)
        self._turn.pasted(time.monotonic())

    def _record(self, seen: Observation, blocked: ForemanError | None) -> None:
        owner, session = self._owner, self._session
        record, turn = owner.record, seen.verdict.turn if seen.verdict else None
        conversation = session.evidence.conversation
        if blocked:
            if record.state != "waiting" or not record.message.startswith(blocked.detail):
                owner.waiting(conversation, self.with_grant(blocked))
                session.pane.show("blocked")
                notices.announce(owner.record, owner.controls)
        elif record.state == "waiting" or (turn and record.state == "sending"):
            session.pane.show("working")
            owner.accepted(conversation)
        if turn:
            owner.note_activity(turn)

    def _keep_house(self, seen: Observation, woken: bool) -> None:
        # `peek` and `wait` wake us, then watch for the snapshot. The periodic one survives a crash.
        if woken or seen.now - self._snapshot_at > _SNAPSHOT_EVERY:
            self._snapshot_at = seen.now
            self._owner.save_screen(self._session.shown)
        if seen.reading.state == "working" and not self._warmed_up:
            self._warmed_up = True
            self._session.pane.survey()
        if seen.reading.state == "working" and seen.now - self._snapshot_at > 0.4:
            marker.block_parser()  # load it now rather than between the reply and the result
