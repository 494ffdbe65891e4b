"""One turn as a state machine: observations and the time go in, the next action comes out.

    proving ──Paste──▶ drafting ──Enter──▶ watching ──▶ Finish

No transition leads back, so Paste comes out at most once. Enter is repeated once, and only while
the composer plainly still holds our draft.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from foreman.antigravity_native import notices
from foreman.antigravity_native.log import AutoDecision
from foreman.antigravity_native.screen import Reading, shows_draft
from foreman.errors import ForemanError, cancellation
from foreman.proof import pane
from foreman.proof.delivery import Delivery, lasting_quota_error
from foreman.proof.pane import Objection, Patience, Wanted
from foreman.system import durations

PATIENCE = Patience()
# The screen wakes the worker. The transcript raises no event, so it is looked at this often:
_WHEN_DUE, _WHEN_BUSY = 0.02, 0.5


class Observation(NamedTuple):
    now: float
    reading: Reading
    verdict: Delivery | None = None
    revision: int = 0
    mismatch: ForemanError | None = (
        None  # the process, folder or conversation is not the proven one
    )
    gone: ForemanError | None = None
    cancelled: bool = False
    auto: AutoDecision = "undecided"


class Terms(NamedTuple):
    wanted: Wanted
    deadline: float
    timeout: float
    request: str | None = None  # None proves the pane and stops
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
Phase = Literal["proving", "drafting", "watching"]


class _Look(NamedTuple):
    """One observation of a sent turn, with what follows from it."""

    seen: Observation
    verdict: Delivery
    dialog: ForemanError | None
    swap: Objection | None
    background: Sequence[str]
    at_rest: bool
    second: bool  # the look before found this same transcript delivered

    @property
    def fault(self) -> ForemanError:
        assert self.verdict.fault
        return self.verdict.fault


class Turn:
    def __init__(self, terms: Terms, now: float, *, already_sent: bool = False) -> None:
        self._terms = terms
        self._wait = terms.patience or PATIENCE
        self.phase: Phase = "watching" if already_sent else "proving"
        self._may_repeat_enter = not already_sent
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
        steps = {"proving": self._prove, "drafting": self._draft, "watching": self._watch}
        action = steps[self.phase](seen)
        left = self._terms.deadline - seen.now
        if isinstance(action, Finish) or (left > 0 and not isinstance(action, Wait)):
            return action
        if isinstance(action, Wait) and (left > 0 or action.seconds == 0):
            return action._replace(seconds=min(action.seconds, max(left, 0)))
        spoken = durations.format_seconds(self._terms.timeout)
        return Finish(
            ForemanError("timed_out", f"agy was still {seen.reading.state} after {spoken}.")
        )

    def pasted(self, now: float) -> None:
        self._begin("drafting", now)

    def entered(self, now: float) -> None:
        self._begin("watching", now)

    def _begin(self, phase: Phase, now: float) -> None:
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
        objection = pane.screen_objection(seen.reading, self._terms.wanted, self._wait, seen.auto)
        if objection:
            return objection
        return Objection(seen.mismatch, self._wait.decisive) if seen.mismatch else None

    def _shows_our_draft(self, seen: Observation) -> bool:
        return shows_draft(seen.reading.composer_text, self._terms.request or "")

    def _prove(self, seen: Observation) -> Action:
        if objection := self._objection(seen) or pane.composer_objection(seen.reading, self._wait):
            if seen.now - self._phase_began > self._wait.start:
                return Finish(objection.error)
            return self._endure(objection, seen)
        self._earlier_notice = seen.reading.notice.detail if seen.reading.notice else None
        return Paste(self._terms.request) if self._terms.request else Finish(None)

    def _draft(self, seen: Observation) -> Action:
        objection = self._objection(seen)
        if not objection and self._shows_our_draft(seen):
            return Enter()
        if seen.now - self._phase_began > self._wait.draft:
            detail = "The composer never showed the pasted request alone, so Enter was withheld."
            return Finish(ForemanError("draft_not_drawn", detail))
        return self._endure(objection, seen) if objection else Wait(_WHEN_BUSY)

    def _watch(self, seen: Observation) -> Action:
        look = self._look_at(seen)
        return next(act for holds, act in _WATCH if holds(look))(self, look)

    def _look_at(self, seen: Observation) -> _Look:
        reading, verdict = seen.reading, seen.verdict
        assert verdict is not None
        second = self._delivered_at_revision == seen.revision
        self._delivered_at_revision = None
        background = reading.background or (verdict.turn.tasks.open if verdict.turn else ())
        if background:
            self._background_seen = (seen.now, seen.revision)
        # A survey needs no answer, and the turn goes on beneath it. A busy footer may linger
        # there, so a proven reply needs no idle one. Nor does finished work wait for a review.
        under_survey = reading.state == "survey"
        unimportant = under_survey or (reading.offers_review and not verdict.fault)
        return _Look(
            seen,
            verdict,
            dialog=None if unimportant else pane.dialog_error(reading),
            swap=self._model_swap(reading),
            background=background,
            at_rest=reading.at_rest or (under_survey and not verdict.fault),
            second=second,
        )

    def _model_swap(self, reading: Reading) -> Objection | None:
        if not reading.finished or reading.draft is None:
            return None
        objection = pane.label_objection(reading, self._terms.wanted.footers, self._wait)
        return objection if objection and objection.error.code == "model_substituted" else None

    def _give_up(self, look: _Look) -> Action:
        return Finish(look.fault)

    def _await_person(self, look: _Look) -> Action:
        assert look.dialog
        action = self._endure(Objection(look.dialog, self._wait.decisive), look.seen)
        if isinstance(action, Finish) and self._terms.attended:
            return Wait(_WHEN_BUSY, blocked=look.dialog)
        return action

    def _endure_swap(self, look: _Look) -> Action:
        assert look.swap
        return self._endure(look.swap, look.seen)

    def _await_receipt(self, look: _Look) -> Action:
        seen, notice = look.seen, look.seen.reading.notice
        if notice and seen.reading.at_rest and notice.detail != self._earlier_notice:
            return self._endure(Objection(notice, self._wait.decisive), seen, _WHEN_DUE)
        if self._enter_was_swallowed(seen):
            self._may_repeat_enter = False
            return Enter()
        waited = seen.now - self._phase_began
        if waited > self._wait.receipt:
            detail = (
                f"No transcript shows the request {durations.format_seconds(waited)} after Enter."
            )
            unrecorded = ForemanError(look.fault.code, f"{detail} It was not resent.")
            return Finish(seen.mismatch or unrecorded)
        return Wait(min(0.002 + waited / 4, _WHEN_DUE))

    def _enter_was_swallowed(self, seen: Observation) -> bool:
        """Whether our draft has long stood unsent on a screen that passes the proof."""
        stands = (
            self._may_repeat_enter and self._shows_our_draft(seen) and not self._objection(seen)
        )
        lasted = self._lasted("unsent" if stands else None, seen.now)
        return stands and lasted >= self._wait.swallowed_enter

    def _await_rest(self, look: _Look) -> Action:
        seen = look.seen
        if spent := lasting_quota_error(look.verdict):
            left = self._wait.quota_retries - self._lasted("quota", seen.now)
            return Wait(min(left, _WHEN_BUSY)) if left > 0 else Finish(spent)
        if seen.reading.state == "working" or look.verdict.fault:
            self._lasted("working", seen.now)
            return Wait(_WHEN_BUSY)
        detail = "The transcript looks finished, but the screen is unknown."
        return self._endure(
            Objection(ForemanError("pane_lost", detail), self._wait.unreadable), seen
        )

    def _endure_mismatch(self, look: _Look) -> Action:
        assert look.seen.mismatch
        return self._endure(Objection(look.seen.mismatch, self._wait.unclear), look.seen, _WHEN_DUE)

    def _await_reply(self, look: _Look) -> Action:
        seen = look.seen
        if notice := seen.reading.notice:
            stale = notice.detail == self._earlier_notice
            patience = self._wait.silence if stale else self._wait.decisive
            return self._endure(Objection(notice, patience), seen, _WHEN_DUE)
        if look.background:  # the reply is interim
            self._lasted("background", seen.now)
            return Wait(_WHEN_BUSY)
        return self._endure(Objection(look.fault, self._wait.silence), seen, _WHEN_DUE)

    def _deliver(self, look: _Look) -> Action:
        if (linger := self._linger(look.seen, look.background)) > 0:
            return Wait(min(linger, _WHEN_BUSY))
        self._delivered_at_revision = look.seen.revision
        return Finish(None, look.background) if look.second else Wait(0)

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


# What a watched turn does: the first row that holds applies. Only the last can deliver, so every
# row above it is a reason not to.
_WATCH: tuple[tuple[Callable[[_Look], object], Callable[[Turn, _Look], Action]], ...] = (
    # The transcript shows another request or model, which no later row can fix.
    (lambda look: look.verdict.final, Turn._give_up),
    # A dialog stops all work, whatever the transcript says.
    (lambda look: look.dialog, Turn._await_person),
    # The footer has changed to another model.
    (lambda look: look.swap, Turn._endure_swap),
    # The request has not reached the transcript yet.
    (lambda look: look.verdict.turn is None, Turn._await_receipt),
    # agy is still at work, so a reply may not be its last.
    (lambda look: not look.at_rest, Turn._await_rest),
    # What is at rest is another process, or is in another conversation.
    (lambda look: look.seen.mismatch, Turn._endure_mismatch),
    # agy is at rest without a whole reply; its last rows or a background task may bring one.
    (lambda look: look.verdict.fault, Turn._await_reply),
    (lambda look: True, Turn._deliver),
)
