"""One turn as a state machine: observations and the time go in, the next action comes out.

It does no I/O. The driver observes agy, calls `Turn.step`, carries out the action, and reports
a paste or an Enter back with `Turn.pasted` or `Turn.entered`, until the action is `Finish`.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from foreman.antigravity_native import notices
from foreman.antigravity_native.log import AutoDecision
from foreman.antigravity_native.screen import ScreenReading, shows_draft
from foreman.errors import ForemanError, cancellation
from foreman.proof import pane, patience
from foreman.proof.delivery import Delivery, lasting_quota_error
from foreman.proof.pane import ExpectedScreen, Objection
from foreman.proof.patience import Patience
from foreman.system import durations

Phase = Literal["proving", "drafting", "watching"]
_Event = Literal["pasted", "entered", "request_recorded"]

# The phases, and the events that lead from one to the next. Any phase can end with Finish.
#
# proving   Nothing has been typed. Paste comes out once the screen and the process pass the proof.
#           No event leads back here, so a request is pasted at most once.
# drafting  The request was pasted. Enter comes out only if the proof still holds and the composer
#           shows our request alone, since Enter would also answer a dialog. If the transcript
#           shows a new request first, it went in without our Enter, and none must follow.
# watching  The request may have been sent, so only the transcript can settle the turn. agy can
#           swallow an Enter, so it is repeated once, while the composer plainly holds our draft.
_TRANSITIONS: dict[Phase, dict[_Event, Phase]] = {
    "proving": {
        "pasted": "drafting",
    },
    "drafting": {
        "entered": "watching",
        "request_recorded": "watching",
    },
    "watching": {
        "entered": "watching",
    },
}


# A change on the screen ends a Wait early. The transcript raises no event, so it is polled:
_FASTEST_POLL = 0.002  # just after Enter
_FAST_POLL = 0.02  # while a row is due at any moment
_SLOW_POLL = 0.5  # otherwise


class Observation(NamedTuple):
    """What the driver saw at one moment.

    Args:
        now: The time, on the monotonic clock.
        reading: What the screen shows.
        delivery: What the transcript shows. None only before the paste.
        revision: A number that rises with each row of the transcript.
        mismatch: Why the process, folder or conversation is not the expected one.
        gone: Why agy is no longer in the pane.
        cancelled: Whether the caller has asked to stop.
        auto: What agy's log says about Auto mode.
    """

    now: float
    reading: ScreenReading
    delivery: Delivery | None = None
    revision: int = 0
    mismatch: ForemanError | None = None
    gone: ForemanError | None = None
    cancelled: bool = False
    auto: AutoDecision = "undecided"


class TurnSettings(NamedTuple):
    """What a turn is to do, and within which limits.

    Args:
        wanted: What the screen must show.
        deadline: When the turn times out, on the monotonic clock.
        timeout: The seconds that were allowed, for the message.
        request: The text to send. With None, the turn proves the pane and stops.
        attended: Whether a person can answer a dialog.
        grace: The seconds that background tasks may run on after a final reply.
        patience: Default: PATIENCE.
    """

    wanted: ExpectedScreen
    deadline: float
    timeout: float
    request: str | None = None
    attended: bool = False
    grace: float = 30
    patience: Patience | None = None


class Wait(NamedTuple):
    """Observe again after this long, or sooner if the screen changes."""

    seconds: float
    blocked: ForemanError | None = None  # a person is needed, and can answer


class Paste(NamedTuple):
    """Paste this text, then call `Turn.pasted`."""

    text: str


class Enter(NamedTuple):
    """Press Enter, then call `Turn.entered`."""


class Finish(NamedTuple):
    """The turn is over. It passed the proof if there is no fault."""

    fault: ForemanError | None
    stopped: Sequence[str] = ()  # the background tasks that are still running


Action = Wait | Paste | Enter | Finish


class _Moment(NamedTuple):
    """A time, and the transcript's revision at that time."""

    time: float
    revision: int


class Turn:
    """Decide, one observation at a time, what to do next in an interactive turn.

    Args:
        terms: What to send, and the limits.
        now: The time, on the monotonic clock.
        already_sent: Start by watching, because an earlier owner may have sent the request.
    """

    def __init__(self, terms: TurnSettings, now: float, *, already_sent: bool = False) -> None:
        self._terms = terms
        self._patience = terms.patience or patience.PATIENCE
        self.phase: Phase = "proving"
        if already_sent:
            self.phase = "watching"
        self._phase_began = now
        self._may_repeat_enter = not already_sent
        # The one condition that is being timed. See `_time_in`.
        self._condition: object = None
        self._condition_began = now
        # An error that was on the screen before the paste, and so is not about our request.
        self._earlier_notice: str | None = None
        self._background_last_seen: _Moment | None = None
        self._grace_began: _Moment | None = None
        # Set only if the previous observation found the turn delivered.
        self._delivered_at_revision: int | None = None

    @property
    def sent(self) -> bool:
        """Whether the request may have reached agy."""
        return self.phase == "watching"

    def step(self, seen: Observation) -> Action:
        """Return the next action."""
        is_recorded = seen.delivery is not None and seen.delivery.turn is not None
        if self.phase == "drafting" and is_recorded:
            self._advance("request_recorded", seen.now)
        if seen.cancelled:
            return Finish(cancellation())
        if seen.gone:
            return Finish(self._explain_gone(seen, seen.gone))

        if self.phase == "proving":
            action = self._prove(seen)
        elif self.phase == "drafting":
            action = self._draft(seen)
        else:
            action = self._watch(seen)
        return self._apply_deadline(action, seen)

    def pasted(self, now: float) -> None:
        """Record that a Paste was carried out."""
        self._advance("pasted", now)

    def entered(self, now: float) -> None:
        """Record that an Enter was carried out."""
        self._advance("entered", now)

    # In every phase

    def _advance(self, event: _Event, now: float) -> None:
        self.phase = _TRANSITIONS[self.phase][event]
        self._phase_began = now
        self._condition = None

    def _apply_deadline(self, action: Action, seen: Observation) -> Action:
        """Shorten a wait to the time that is left. With none left, nothing more is typed."""
        if isinstance(action, Finish):
            return action
        if isinstance(action, Wait) and action.seconds == 0:
            return action  # a delivery's second look takes no time
        left = self._terms.deadline - seen.now
        if left <= 0:
            timeout = durations.format_seconds(self._terms.timeout)
            detail = f"agy was still {seen.reading.state} after {timeout}."
            return Finish(ForemanError("timed_out", detail))
        if isinstance(action, Wait):
            return action._replace(seconds=min(action.seconds, left))
        return action

    def _explain_gone(self, seen: Observation, gone: ForemanError) -> ForemanError:
        if self.sent and seen.delivery and not seen.delivery.fault:
            detail = f"The transcript looks finished, but the second look failed: {gone.detail}"
            return ForemanError("pane_lost", detail)
        if gone.code == "agy_exited":
            return notices.recognise(gone.detail) or gone
        return gone

    def _set_condition(self, condition: object, now: float) -> None:
        """Say what holds now. A condition that differs from the last one restarts the timer."""
        if condition != self._condition:
            self._condition = condition
            self._condition_began = now

    def _time_in(self, condition: object, now: float) -> float:
        """Say what holds now, and return for how long it has held without a break."""
        self._set_condition(condition, now)
        return now - self._condition_began

    def _wait_or_fail(
        self, objection: Objection, seen: Observation, poll: float = _SLOW_POLL
    ) -> Wait | Finish:
        """Wait, unless the objection has outlasted its patience with no new transcript row."""
        error = objection.error
        condition = (error.code, error.detail, seen.revision)
        left = objection.patience - self._time_in(condition, seen.now)
        if left > 0:
            return Wait(min(left, poll))
        return Finish(error)

    def _pane_objection(self, seen: Observation) -> Objection | None:
        """Return what speaks against the screen or the process, whatever the composer holds."""
        wanted = self._terms.wanted
        objection = pane.screen_objection(seen.reading, wanted, self._patience, seen.auto)
        if objection:
            return objection
        if seen.mismatch:
            return Objection(seen.mismatch, self._patience.decisive)
        return None

    def _shows_our_draft(self, seen: Observation) -> bool:
        return shows_draft(seen.reading.composer_text, self._terms.request or "")

    # Proving and drafting

    def _prove(self, seen: Observation) -> Action:
        objection = self._pane_objection(seen)
        if objection is None:
            objection = pane.composer_objection(seen.reading, self._patience)
        if objection:
            if seen.now - self._phase_began > self._patience.start:
                return Finish(objection.error)
            return self._wait_or_fail(objection, seen)

        self._earlier_notice = None
        if seen.reading.notice:
            self._earlier_notice = seen.reading.notice.detail
        if self._terms.request:
            return Paste(self._terms.request)
        return Finish(None)

    def _draft(self, seen: Observation) -> Action:
        objection = self._pane_objection(seen)
        if objection is None and self._shows_our_draft(seen):
            return Enter()
        if seen.now - self._phase_began > self._patience.draft:
            detail = "The composer never showed the pasted request alone, so Enter was withheld."
            return Finish(ForemanError("draft_not_drawn", detail))
        if objection:
            return self._wait_or_fail(objection, seen)
        return Wait(_SLOW_POLL)

    # Watching

    def _watch(self, seen: Observation) -> Action:
        """Apply the first rule that holds. Only the last can deliver; the rest say why not."""
        delivery = seen.delivery
        assert delivery is not None
        is_second_look = self._delivered_at_revision == seen.revision
        self._delivered_at_revision = None
        background = _background_tasks(seen.reading, delivery)
        if background:
            self._background_last_seen = _Moment(seen.now, seen.revision)

        # The transcript shows another request or model, which no later row can fix.
        if delivery.final:
            assert delivery.fault
            return Finish(delivery.fault)

        # A dialog stops all work, whatever the transcript says.
        dialog = _blocking_dialog(seen.reading, delivery)
        if dialog:
            return self._await_person(seen, dialog)

        # The footer has changed to another model.
        substitution = self._model_substitution(seen.reading)
        if substitution:
            return self._wait_or_fail(substitution, seen)

        # The request has not reached the transcript yet.
        if delivery.turn is None:
            return self._await_request(seen, delivery)

        # agy is still at work, so a reply may not be its last.
        if not _is_at_rest(seen.reading, delivery):
            return self._await_rest(seen, delivery)

        # What is at rest is another process, or is in another conversation.
        if seen.mismatch:
            objection = Objection(seen.mismatch, self._patience.unclear)
            return self._wait_or_fail(objection, seen, _FAST_POLL)

        # agy is at rest without a whole reply; its last rows or a background task may bring one.
        if delivery.fault:
            return self._await_reply(seen, delivery.fault, background)

        return self._deliver(seen, background, is_second_look)

    def _model_substitution(self, reading: ScreenReading) -> Objection | None:
        if not reading.finished or reading.draft is None:
            return None
        objection = pane.label_objection(reading, self._terms.wanted.footers, self._patience)
        if objection and objection.error.code == "model_substituted":
            return objection
        return None

    def _await_person(self, seen: Observation, dialog: ForemanError) -> Action:
        """Fail on a dialog that stays, unless a person is there to answer it."""
        action = self._wait_or_fail(Objection(dialog, self._patience.decisive), seen)
        if isinstance(action, Finish) and self._terms.attended:
            return Wait(_SLOW_POLL, blocked=dialog)
        return action

    def _await_request(self, seen: Observation, delivery: Delivery) -> Action:
        """Wait for the transcript to show the request. It is never pasted again."""
        notice = seen.reading.notice
        if notice and seen.reading.at_rest and notice.detail != self._earlier_notice:
            return self._wait_or_fail(Objection(notice, self._patience.decisive), seen, _FAST_POLL)
        if self._was_enter_swallowed(seen):
            self._may_repeat_enter = False
            return Enter()
        waited = seen.now - self._phase_began
        if waited <= self._patience.receipt:
            return Wait(min(_FASTEST_POLL + waited / 4, _FAST_POLL))
        if seen.mismatch:
            return Finish(seen.mismatch)
        assert delivery.fault
        duration = durations.format_seconds(waited)
        detail = f"No transcript shows the request {duration} after Enter. It was not resent."
        return Finish(ForemanError(delivery.fault.code, detail))

    def _was_enter_swallowed(self, seen: Observation) -> bool:
        """Return whether our draft has long been left unsent on a screen that passes the proof."""
        is_unsent = self._may_repeat_enter and self._shows_our_draft(seen)
        if not is_unsent or self._pane_objection(seen):
            self._set_condition(None, seen.now)
            return False
        return self._time_in("unsent", seen.now) >= self._patience.swallowed_enter

    def _await_rest(self, seen: Observation, delivery: Delivery) -> Action:
        """Wait while agy works, but not through its retries of a spent quota."""
        quota_error = lasting_quota_error(delivery)
        if quota_error:
            left = self._patience.quota_retries - self._time_in("quota", seen.now)
            if left > 0:
                return Wait(min(left, _SLOW_POLL))
            return Finish(quota_error)
        if seen.reading.state == "working" or delivery.fault:
            self._set_condition("working", seen.now)
            return Wait(_SLOW_POLL)
        detail = "The transcript looks finished, but the screen is unknown."
        objection = Objection(ForemanError("pane_lost", detail), self._patience.unreadable)
        return self._wait_or_fail(objection, seen)

    def _await_reply(
        self, seen: Observation, fault: ForemanError, background: Sequence[str]
    ) -> Action:
        """Wait a little for a whole reply. An error on the screen best explains its absence."""
        notice = seen.reading.notice
        if notice and notice.detail == self._earlier_notice:
            return self._wait_or_fail(Objection(notice, self._patience.silence), seen, _FAST_POLL)
        if notice:
            return self._wait_or_fail(Objection(notice, self._patience.decisive), seen, _FAST_POLL)
        if background:  # the reply is interim
            self._set_condition("background", seen.now)
            return Wait(_SLOW_POLL)
        return self._wait_or_fail(Objection(fault, self._patience.silence), seen, _FAST_POLL)

    def _deliver(
        self, seen: Observation, background: Sequence[str], is_second_look: bool
    ) -> Action:
        """Finish once two observations in a row have found the same transcript delivered."""
        left = self._time_left_for_another_reply(seen, background)
        if left > 0:
            return Wait(min(left, _SLOW_POLL))
        self._delivered_at_revision = seen.revision
        if is_second_look:
            return Finish(None, stopped=background)
        return Wait(0)

    def _time_left_for_another_reply(self, seen: Observation, background: Sequence[str]) -> float:
        """Return for how much longer a background task might wake the model after its reply."""
        if background:
            # Not `_time_in`: the tray ticks, and each half-drawn frame would restart that timer.
            if self._grace_began is None or self._grace_began.revision != seen.revision:
                self._grace_began = _Moment(seen.now, seen.revision)
            return self._grace_began.time + self._terms.grace - seen.now
        last_seen = self._background_last_seen
        if last_seen and last_seen.revision == seen.revision:
            # The tray empties a moment before the message that wakes the model is written.
            return last_seen.time + _SLOW_POLL + self._patience.wake_up - seen.now
        return 0


def _background_tasks(reading: ScreenReading, delivery: Delivery) -> Sequence[str]:
    """Return the running tasks that the screen shows, or else those that the transcript does."""
    if reading.background:
        return reading.background
    if delivery.turn:
        return delivery.turn.tasks.open
    return ()


def _blocking_dialog(reading: ScreenReading, delivery: Delivery) -> ForemanError | None:
    """Return the error for a dialog that keeps the turn from going on."""
    if reading.state == "survey":  # it needs no answer, and the turn goes on beneath it
        return None
    if reading.offers_review and not delivery.fault:  # finished work waits for no review
        return None
    return pane.dialog_error(reading)


def _is_at_rest(reading: ScreenReading, delivery: Delivery) -> bool:
    # A busy footer may linger under a survey, so a proven reply needs no idle one there.
    if reading.state == "survey" and not delivery.fault:
        return True
    return reading.at_rest
