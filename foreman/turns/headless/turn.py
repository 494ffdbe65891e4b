"""One headless question, from its prompt until agy ends."""

import time
from contextlib import suppress
from functools import partial

from foreman import files
from foreman.agy.calls import AgyProcess
from foreman.agy.machine import Machine
from foreman.agy.tail import Tail
from foreman.antigravity_native import printed
from foreman.errors import ForemanError, cancellation
from foreman.proof import patience
from foreman.proof.delivery import Delivery, lasting_quota_error
from foreman.proof.evidence import check_delivery
from foreman.system import durations
from foreman.turns.headless.reply import evidence_for, judge_reply
from foreman.turns.launch import Launch
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner
from foreman.turns.planning.access import editing_level
from foreman.turns.planning.plan import LaunchPlan

# The transcript raises no event. It is read often until it has the request, and then seldom.
_SHORTEST_PAUSE = 0.02
_LONGEST_PAUSE = 1.0


class PrintTurn:
    """A question that has been sent."""

    def __init__(
        self, owner: Owner, plan: LaunchPlan, launch: Launch, process: AgyProcess, deadline: float
    ) -> None:
        self._owner = owner
        self._plan = plan
        self._launch = launch
        self._process = process
        self._deadline = deadline
        self._evidence = evidence_for(launch, launch.conversation, owner.record.expectation)
        self._stdout = Tail(partial(files.open_regular, launch.folder / "stdout"), lambda: None)
        self._began = time.monotonic()
        self._quota_fine_at = self._began  # when the transcript last showed no quota error
        self._result_printed_at: float | None = None

    def watch(self) -> None:
        while True:
            self._process.child.track_descendants()
            has_exited = self._process.wait(self._next_look(), self._owner.wake)
            now = time.monotonic()
            if has_exited or self._stays_after_result(now):
                return
            if self._owner.is_cancelled_now():
                raise cancellation()
            if now >= self._deadline:
                limit = durations.format_seconds(self._plan.intent.timeout)
                raise ForemanError("timed_out", f"agy had not answered after {limit}.")
            delivery = self._read_transcript()
            if self._evidence.conversation_error:
                return
            self._stop_if_quota_stays_spent(delivery, now)

    def _next_look(self) -> float:
        now = time.monotonic()
        pause = _LONGEST_PAUSE
        if self._owner.record.state != "accepted":
            pause = min(_SHORTEST_PAUSE + (now - self._began) / 4, _LONGEST_PAUSE)
        return min(now + pause, self._deadline)

    def _stays_after_result(self, now: float) -> bool:
        """Whether agy has printed its whole result, and still has not left."""
        has_printed = any(printed.is_result(line) for line in self._stdout.lines())
        if has_printed and self._result_printed_at is None:
            self._result_printed_at = now
        if self._result_printed_at is None:
            return False
        seconds = patience.PATIENCE.after_result
        return now >= min(self._result_printed_at + seconds, self._deadline)

    def _read_transcript(self) -> Delivery:
        evidence = self._evidence
        evidence.refresh(self._process.child.pid)
        wrong_folder = evidence.wrong_folder(self._plan.cwd)
        if wrong_folder:
            raise wrong_folder
        delivery = check_delivery(evidence.transcript, self._owner.record.expectation)
        if delivery.turn and evidence.conversation:
            if self._owner.record.state == "sending":
                self._accept(evidence.conversation)
            self._owner.note_activity(delivery.turn)
        return delivery

    def _accept(self, conversation: str) -> None:
        if not self._launch.conversation:
            with suppress(OSError):  # a full disk must not end work that is under way
                self._launch.lock_conversation(conversation)
        self._owner.accepted(conversation)

    def _stop_if_quota_stays_spent(self, delivery: Delivery, now: float) -> None:
        """agy retries a quota error for as long as it is let."""
        quota_error = lasting_quota_error(delivery)
        if not quota_error:
            self._quota_fine_at = now
        elif now - self._quota_fine_at > patience.PATIENCE.quota_retries:
            raise quota_error

    def outcome(self, stop: ForemanError | None) -> Outcome:
        self._process.end()  # so that its output and its transcript are final
        record = self._owner.record
        outcome = judge_reply(record, self._launch, self._evidence, stop, self._process.exit_status)
        log = self._evidence.log
        was_refused_auto = self._plan.access.level == "auto" and log.prompted_in_auto is False
        if not was_refused_auto:
            return outcome
        machine = Machine(inherit_auth=bool(record.options.inherit_auth))
        try:
            modes = machine.note_auto_refused(log.auto)
        except ForemanError:
            return outcome
        return outcome.with_details(level=editing_level(modes, None))
