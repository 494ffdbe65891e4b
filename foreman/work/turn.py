"""One turn as a state machine: observations and the time go in, the next action comes out.

    proving ──Paste──▶ drafting ──Enter──▶ watching ──▶ Finish

No transition leads back, so Paste and Enter each come out at most once.
"""

from collections.abc import Sequence
from typing import NamedTuple

from foreman import durations
from foreman.antigravity_native import notices
from foreman.antigravity_native.screen import Reading, shows_draft
from foreman.errors import ForemanError, cancellation
from foreman.work import gate
from foreman.work.gate import Objection, Patience
from foreman.work.proof import Verdict

PATIENCE = Patience()
# The screen wakes the worker. The transcript raises no event, so it is looked at this often:
_WHEN_DUE, _WHEN_BUSY = 0.02, 0.5


class Observation(NamedTuple):
    now: float
    reading: Reading
    verdict: Verdict | None = None
    revision: int = 0
    stranger: ForemanError | None = None  # the process or conversation is not the proven one
    gone: ForemanError | None = None
    cancelled: bool = False


class Terms(NamedTuple):
    footers: Sequence[str]
    deadline: float
    timeout: float
    request: str | None = None  # None proves the pane and stops
    follow_up: bool = False
    attended: bool = False
    grace: float = 30
    patience: Patience | None = None


class Wait(NamedTuple):
    seconds: float
    blocked: ForemanError | None = None  # a person is needed, and can answer


class Paste(NamedTuple):
    text: str


class Enter(NamedTuple):
    pass


class Finish(NamedTuple):
    fault: ForemanError | None
    stopped: Sequence[str] = ()


Action = Wait | Paste | Enter | Finish


class Turn:
    def __init__(self, terms: Terms, now: float, *, already_sent: bool = False) -> None:
        self._terms = terms
        self._wait = terms.patience or PATIENCE
        self.phase = "watching" if already_sent else "proving"
        self._phase_began = now
        self._condition: object = None
        self._condition_began = now
        self._earlier_notice: str | None = None
        self._background_seen: tuple[float, int] | None = None
        self._grace_began = (now, -1)
        self._delivered_at_revision: int | None = None

    @property
    def sent(self) -> bool:
        return self.phase == "watching"

    def step(self, seen: Observation) -> Action:
        if self.phase == "drafting" and seen.verdict and seen.verdict.turn:
            self._begin("watching", seen.now)  # it went in without our Enter
        if seen.cancelled:
            return Finish(cancellation())
        if seen.gone:
            return Finish(self._why_gone(seen, seen.gone))
        action = {"proving": self._prove, "drafting": self._draft, "watching": self._watch}[
            self.phase
        ](seen)
        left = self._terms.deadline - seen.now
        if isinstance(action, Finish) or (left > 0 and not isinstance(action, Wait)):
            return action
        if isinstance(action, Wait) and (left > 0 or action.seconds == 0):
            return action._replace(seconds=min(action.seconds, max(left, 0)))
        spoken = durations.spoken(self._terms.timeout)
        return Finish(
            ForemanError("timed_out", f"agy was still {seen.reading.state} after {spoken}.")
        )

    def pasted(self, now: float) -> None:
        self._begin("drafting", now)

    def entered(self, now: float) -> None:
        self._begin("watching", now)

    def _begin(self, phase: str, now: float) -> None:
        self.phase, self._phase_began, self._condition = phase, now, None

    def _lasted(self, condition: object, now: float) -> float:
        if condition != self._condition:
            self._condition, self._condition_began = condition, now
        return now - self._condition_began

    def _endure(self, objection: Objection, seen: Observation, tick: float = _WHEN_BUSY) -> Action:
        """Wait, unless the objection has outlasted its patience with no new transcript row."""
        error, patience = objection
        left = patience - self._lasted((error.code, error.detail, seen.revision), seen.now)
        return Wait(min(left, tick)) if left > 0 else Finish(error)

    def _why_gone(self, seen: Observation, gone: ForemanError) -> ForemanError:
        if self.sent and seen.verdict and not seen.verdict.fault:
            detail = f"The transcript looks finished, but the second look failed: {gone.detail}"
            return ForemanError("pane_lost", detail)
        return (gone.code == "agy_exited" and notices.recognise(gone.detail)) or gone

    def _objection(self, seen: Observation) -> Objection | None:
        terms = self._terms
        objection = gate.screen_objection(seen.reading, terms.footers, self._wait, terms.follow_up)
        return objection or (
            Objection(seen.stranger, self._wait.decisive) if seen.stranger else None
        )

    def _prove(self, seen: Observation) -> Action:
        if objection := self._objection(seen) or gate.composer_objection(seen.reading, self._wait):
            if seen.now - self._phase_began > self._wait.start:
                return Finish(objection.error)
            return self._endure(objection, seen)
        self._earlier_notice = seen.reading.notice.detail if seen.reading.notice else None
        return Paste(self._terms.request) if self._terms.request else Finish(None)

    def _draft(self, seen: Observation) -> Action:
        objection = self._objection(seen)
        if not objection and shows_draft(seen.reading.draft or "", self._terms.request or ""):
            return Enter()
        if seen.now - self._phase_began > self._wait.draft:
            detail = "The composer never showed the pasted request alone, so Enter was withheld."
            return Finish(ForemanError("draft_not_drawn", detail))
        return self._endure(objection, seen) if objection else Wait(_WHEN_BUSY)

    def _watch(self, seen: Observation) -> Action:
        reading, verdict = seen.reading, seen.verdict
        assert verdict is not None
        looked_before = self._delivered_at_revision == seen.revision
        self._delivered_at_revision = None
        if verdict.fault and verdict.final:
            return Finish(verdict.fault)
        # A survey needs no answer, and the turn goes on beneath it.
        if reading.state != "survey" and (dialog := gate.dialog_error(reading)):
            action = self._endure(Objection(dialog, self._wait.decisive), seen)
            waits = isinstance(action, Finish) and self._terms.attended
            return Wait(_WHEN_BUSY, blocked=dialog) if waits else action
        if swap := self._model_swap(reading):
            return self._endure(swap, seen)
        if verdict.fault and verdict.turn is None:
            return self._await_receipt(seen, verdict.fault)
        background = reading.background or (verdict.turn.open_tasks if verdict.turn else ())
        if background:
            self._background_seen = (seen.now, seen.revision)
        # A busy footer may linger under the survey, so a proven reply needs no idle one there.
        if not (reading.at_rest or (reading.state == "survey" and not verdict.fault)):
            return self._await_rest(seen, verdict)
        if seen.stranger:
            return self._endure(Objection(seen.stranger, self._wait.unclear), seen, _WHEN_DUE)
        if verdict.fault:
            return self._await_reply(seen, verdict.fault, bool(background))
        if (linger := self._linger(seen, background)) > 0:
            return Wait(min(linger, _WHEN_BUSY))
        self._delivered_at_revision = seen.revision
        return Finish(None, background) if looked_before else Wait(0)

    def _model_swap(self, reading: Reading) -> Objection | None:
        if not reading.finished or reading.draft is None:
            return None
        objection = gate.label_objection(reading, self._terms.footers, self._wait)
        return objection if objection and objection.error.code == "model_substituted" else None

    def _await_receipt(self, seen: Observation, fault: ForemanError) -> Action:
        notice = seen.reading.notice
        if notice and seen.reading.at_rest and notice.detail != self._earlier_notice:
            return self._endure(Objection(notice, self._wait.decisive), seen, _WHEN_DUE)
        waited = seen.now - self._phase_began
        if waited > self._wait.receipt:
            detail = f"No transcript shows the request {durations.spoken(waited)} after Enter."
            return Finish(seen.stranger or ForemanError(fault.code, f"{detail} It was not resent."))
        return Wait(min(0.002 + waited / 4, _WHEN_DUE))

    def _await_rest(self, seen: Observation, verdict: Verdict) -> Action:
        if spent := gate.lasting_quota_error(verdict):
            left = self._wait.quota_retries - self._lasted("quota", seen.now)
            return Wait(min(left, _WHEN_BUSY)) if left > 0 else Finish(spent)
        if seen.reading.state == "working" or verdict.fault:
            self._lasted("working", seen.now)
            return Wait(_WHEN_BUSY)
        lost = ForemanError(
            "pane_lost", "The transcript looks finished, but the screen is unknown."
        )
        return self._endure(Objection(lost, self._wait.unreadable), seen)

    def _await_reply(self, seen: Observation, fault: ForemanError, background: bool) -> Action:
        if notice := seen.reading.notice:
            stale = notice.detail == self._earlier_notice
            patience = self._wait.silence if stale else self._wait.decisive
            return self._endure(Objection(notice, patience), seen, _WHEN_DUE)
        if background:  # the reply is interim
            self._lasted("background", seen.now)
            return Wait(_WHEN_BUSY)
        return self._endure(Objection(fault, self._wait.silence), seen, _WHEN_DUE)

    def _linger(self, seen: Observation, background: Sequence[str]) -> float:
        """How much longer a reply with the marker might be followed by another."""
        if background:
            # Not `_lasted`: the tray ticks, and each half-drawn frame would start that again.
            if self._grace_began[1] != seen.revision:
                self._grace_began = (seen.now, seen.revision)
            return self._grace_began[0] + self._terms.grace - seen.now
        if self._background_seen and self._background_seen[1] == seen.revision:
            # The tray empties a moment before the message that wakes the model is written.
            return self._background_seen[0] + _WHEN_BUSY + self._wait.wake_up - seen.now
        return 0
