"""One request in a pane, from the paste to the end of its turn.

`proof.turn.Turn` decides. This performs its actions, and keeps the ledger a step ahead of them.
"""

import time
from collections.abc import Sequence

from foreman.antigravity_native import marker
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery
from foreman.proof.pane import ExpectedScreen, dialog_error
from foreman.proof.turn import Enter, Finish, Observation, Paste, Turn, TurnSettings, Wait
from foreman.turns import blocked, notices
from foreman.turns.interactive.dialogs import calls_in_dialog
from foreman.turns.interactive.readiness import expected_screen
from foreman.turns.interactive.session import Session
from foreman.turns.outcome import Outcome, outcome_from
from foreman.turns.owner import Owner
from foreman.turns.planning import request
from foreman.turns.planning.intent import DEFAULT_TIMEOUTS
from foreman.turns.planning.plan import LaunchPlan

_SNAPSHOT_SECONDS = 5.0
_WARM_UP_SECONDS = 0.4


class PaneTurn:
    """A request that has been sent in a pane. `send` and `adopt` make one."""

    def __init__(
        self,
        owner: Owner,
        session: Session,
        expected: Expectation,
        terms: TurnSettings,
        allowed: Sequence[str] = (),
    ) -> None:
        terms = terms._replace(attended=session.pane.attended)
        if owner.record.options.grace is not None:
            terms = terms._replace(grace=float(owner.record.options.grace))
        self._owner = owner
        self._session = session
        self._expected = expected
        self._allowed = allowed  # the launch's rules, which a grant need not repeat
        self._footer = terms.wanted.footers[0]
        self._began = time.monotonic()
        self._state = Turn(terms, self._began, already_sent=bool(owner.record.sent))
        self._last_snapshot = self._began
        self._has_pressed_enter = False
        self._has_tracked_processes = False
        self._dialog: ForemanError | None = None  # the one that the user has been told of
        self._delivery: Delivery | None = None
        self._finish: Finish | None = None

    @classmethod
    def send(
        cls,
        owner: Owner,
        session: Session,
        plan: LaunchPlan,
        expected: Expectation,
        footer: str,
        deadline: float,
    ) -> "PaneTurn":
        """Paste and enter a request in a proven pane. Raises if Enter was withheld."""
        screen = expected_screen(plan)._replace(footers=[footer])
        terms = TurnSettings(screen, deadline, plan.intent.timeout, expected.request)
        turn = cls(owner, session, expected, terms, plan.access.allowed)
        turn._submit()
        return turn

    @classmethod
    def adopt(cls, owner: Owner, session: Session) -> "PaneTurn":
        """Take over a request that a dead supervisor sent. Nothing is typed."""
        record = owner.record
        timeout = float(record.options.timeout or DEFAULT_TIMEOUTS["run"])
        elapsed = max(time.time() - record.timings["sending"], 0)
        screen = ExpectedScreen([record.footer or ""], follow_up=True)
        terms = TurnSettings(screen, time.monotonic() + timeout - elapsed, timeout)
        return cls(owner, session, record.expectation, terms)

    @property
    def _may_be_sent(self) -> bool:
        return self._state.sent or self._has_pressed_enter

    def _submit(self) -> None:
        try:
            while not self._may_be_sent:
                self._step()
        except BaseException as exception:
            if not self._may_be_sent:
                self._owner.note_withheld()
                raise
            if not isinstance(exception, ForemanError):
                raise
            self._finish = Finish(exception)  # the transcript may have the request all the same

    def watch(self) -> None:
        while self._finish is None:
            self._step()
        if self._finish.fault:
            raise self._finish.fault

    def outcome(self, stop: ForemanError | None) -> Outcome:
        self._owner.save_screen(self._session.screen_text)
        if stop:
            stop = self._with_grant(stop)
        outcome = outcome_from(self._session.evidence, self._delivery, stop)
        if self._finish:
            return outcome._replace(stopped=self._finish.stopped)
        return outcome

    def _step(self) -> None:
        """Look once, and do what the state machine says."""
        was_woken = self._owner.was_woken()
        has_pasted = self._state.phase != "proving"
        seen = self._session.observe(self._expected if has_pasted else None)
        self._delivery = seen.delivery
        action = self._state.step(seen._replace(cancelled=self._owner.cancelled))
        self._record_progress(action.blocked if isinstance(action, Wait) else None)
        if isinstance(action, Finish):
            self._finish = action
            if action.fault:
                raise action.fault
        elif isinstance(action, Paste):
            self._paste(action.text)
        elif isinstance(action, Enter):
            self._enter()
        else:
            self._save_screen_if_due(seen, was_woken)
            self._warm_up(seen)
            self._session.pane.wait(action.seconds, self._owner.wake)

    def _paste(self, text: str) -> None:
        session = self._session
        request.validate_report(self._expected.report or "")
        session.launch.write_marker(text)
        session.facts["pane"] = session.pane.record
        self._owner.sending(self._expected, session.facts, self._footer)
        session.pane.paste(text)
        self._state.pasted(time.monotonic())

    def _enter(self) -> None:
        self._has_pressed_enter = True  # first, since a key that fails may still have arrived
        self._session.pane.enter()
        self._state.entered(time.monotonic())

    def _record_progress(self, dialog: ForemanError | None) -> None:
        owner = self._owner
        recorded = self._delivery.turn if self._delivery else None
        has_just_arrived = recorded is not None and owner.record.state == "sending"
        if dialog:
            self._report_dialog(dialog)
        elif has_just_arrived or self._was_answered():
            self._session.pane.show("working")
            owner.accepted(self._session.evidence.conversation)
        if recorded:
            owner.note_activity(recorded)

    def _was_answered(self) -> bool:
        record = self._owner.record
        if record.state != "waiting":
            return False
        if self._dialog:
            return True
        # A dead supervisor's dialog may still be there, although we have not timed it yet.
        shown = dialog_error(self._session.reading)
        return shown is None or shown.code != record.code

    def _report_dialog(self, dialog: ForemanError) -> None:
        is_known = self._is_reported(dialog)
        self._dialog = dialog
        if is_known:
            return
        self._owner.waiting(self._session.evidence.conversation, self._with_grant(dialog))
        self._session.pane.show("blocked")
        notices.announce(self._owner.record, self._owner.controls)

    def _is_reported(self, dialog: ForemanError) -> bool:
        record = self._owner.record
        if record.state != "waiting":
            return False
        if self._dialog is None:  # the supervisor that died has reported one
            return record.code == dialog.code
        return self._dialog.detail == dialog.detail

    def _with_grant(self, fault: ForemanError) -> ForemanError:
        if fault.code != "permission_required":
            return fault
        reading = self._session.reading
        calls = calls_in_dialog(self._session.evidence, reading)
        return blocked.with_grant(fault, calls, self._allowed, bypass=reading.asks_bypass)

    def _save_screen_if_due(self, seen: Observation, was_woken: bool) -> None:
        # `peek` and `wait` wake us, then watch for the snapshot. The periodic one survives a crash.
        if was_woken or seen.now - self._last_snapshot > _SNAPSHOT_SECONDS:
            self._last_snapshot = seen.now
            self._owner.save_screen(self._session.screen_text)

    def _warm_up(self, seen: Observation) -> None:
        """While agy works, do what would otherwise come between its reply and our result."""
        if seen.reading.state != "working":
            return
        if not self._has_tracked_processes:
            self._has_tracked_processes = True
            self._session.pane.track_descendants()
        if seen.now - self._began > _WARM_UP_SECONDS:
            marker.block_parser()
