"""Sends a headless question, and waits for agy to end."""

import time
from contextlib import suppress
from functools import partial

from foreman import files
from foreman.agy.machine import Machine
from foreman.agy.tail import Tail
from foreman.antigravity_native import printed
from foreman.antigravity_native.catalog import format_version
from foreman.errors import ForemanError, cancellation
from foreman.model.details import Details
from foreman.model.turn import LaunchFacts
from foreman.proof import turn
from foreman.proof.delivery import lasting_quota_error
from foreman.proof.evidence import Evidence, check_delivery
from foreman.system import durations
from foreman.system.marks import Leftovers
from foreman.turns.access import editing_level
from foreman.turns.driver import Outcome, expectation_of
from foreman.turns.headless.reply import evidence_for, judge_reply
from foreman.turns.headless.start import PrintMode
from foreman.turns.owner import Owner
from foreman.turns.plan import LaunchPlan


class HeadlessDriver:
    """`started` is an agy that was started ahead, so that we loaded while it did."""

    def __init__(self, started: PrintMode | None = None) -> None:
        self._agy = started
        self._deadline = 0.0
        self._evidence: Evidence | None = None

    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        self._deadline = time.monotonic() + plan.intent.timeout
        self._agy = self._agy or PrintMode(plan)
        facts = LaunchFacts(id=plan.launch_id, argv=plan.argv, agy=format_version(plan.agy.version))
        owner.launched(facts, None)
        owner.note(level=plan.access.level)

    def send(self, owner: Owner) -> None:
        agy = self._agy
        assert agy
        before = Evidence(agy.launch.log, agy.launch.conversation)
        before.refresh()
        if elsewhere := before.wrong_folder(agy.plan.cwd):
            raise elsewhere
        expected = expectation_of(agy.plan, before.latest_request)
        if owner.is_cancelled_now():
            raise cancellation()
        owner.sending(expected, owner.record.launch, None)
        self._evidence = evidence_for(agy.launch, agy.launch.conversation, expected)
        agy.call.send(expected.request)

    def watch(self, owner: Owner) -> None:
        agy, evidence = self._agy, self._evidence
        assert agy and evidence
        stdout = Tail(partial(files.open_regular, agy.launch.folder / "stdout"), lambda: None)
        began = quota_fine_at = time.monotonic()
        result_at = None
        while True:
            agy.call.child.survey()
            pause = min(0.02 + (time.monotonic() - began) / 4, 1)
            if owner.record.state == "accepted":
                pause = 1
            if agy.call.wait(min(self._deadline, time.monotonic() + pause), owner.wake):
                return
            now = time.monotonic()
            if any(map(printed.is_result, stdout.lines())):
                result_at = result_at or now
            if result_at and now >= min(result_at + turn.PATIENCE.after_result, self._deadline):
                return
            self._stop_if_due(owner, agy.plan, now)
            spent = self._follow(owner, agy, evidence)
            if evidence.strayed:
                return
            if not spent:
                quota_fine_at = now
            elif now - quota_fine_at > turn.PATIENCE.quota_retries:
                raise spent

    def _stop_if_due(self, owner: Owner, plan: LaunchPlan, now: float) -> None:
        if owner.is_cancelled_now():
            raise cancellation()
        if now >= self._deadline:
            limit = durations.format_seconds(plan.intent.timeout)
            raise ForemanError("timed_out", f"agy had not answered after {limit}.")

    def _follow(self, owner: Owner, agy: PrintMode, evidence: Evidence) -> ForemanError | None:
        """Read what is new; gives a quota error that agy is retrying in vain."""
        evidence.refresh(agy.call.child.pid)
        if elsewhere := evidence.wrong_folder(agy.plan.cwd):
            raise elsewhere
        verdict = check_delivery(evidence.transcript, owner.record.expectation)
        if verdict.turn and evidence.conversation:
            if owner.record.state == "sending":
                if not agy.launch.conversation:
                    with suppress(OSError):  # a full disk must not end work that is under way
                        agy.launch.hold(evidence.conversation)
                owner.accepted(evidence.conversation)
            owner.note_activity(verdict.turn)
        return lasting_quota_error(verdict)

    def outcome(self, owner: Owner, stop: ForemanError | None) -> Outcome:
        agy = self._agy
        if not (agy and self._evidence):
            return Outcome(stop, False, Details(), owner.record.conversation)
        agy.call.end()
        outcome = judge_reply(owner.record, agy.launch, self._evidence, stop, agy.call.exit_status)
        log = self._evidence.log
        if agy.plan.access.level == "auto" and log.prompted_in_auto is False:
            machine = Machine(inherit_auth=bool(agy.plan.options.inherit_auth))
            with suppress(ForemanError):
                outcome.details["level"] = editing_level(machine.note_auto_refused(log.auto), None)
        return outcome

    def close(self) -> Leftovers:
        agy, self._agy = self._agy, None
        return agy.close() if agy else Leftovers()
