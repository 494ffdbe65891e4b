"""One agy process in a pane: starting it, and observing it."""

import time
from contextlib import suppress

from foreman import tiers
from foreman.agy import environment
from foreman.antigravity_native.screen import Screen, ScreenReading, composer_glyph
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.model.turn import LaunchFacts, TurnRecord
from foreman.panes import opening
from foreman.panes.base import Pane, PaneSpec
from foreman.proof import pane as pane_proof
from foreman.proof.evidence import Evidence, check_delivery
from foreman.proof.screen_reader import ScreenReader
from foreman.proof.turn import Observation
from foreman.turns.launch import Launch
from foreman.turns.planning.plan import LaunchPlan


class Session:
    """A launch together with its pane, its screen and its transcript."""

    def __init__(self, launch: Launch, facts: LaunchFacts, cwd: str, *, inherit_auth: bool) -> None:
        assert launch.pane
        self.launch = launch
        self.pane: Pane = launch.pane
        self.facts = facts
        self.evidence = Evidence(launch.log, launch.conversation)
        self._reader = ScreenReader(facts["glyph"])
        self._cwd = cwd
        self._on_subscription = not inherit_auth

    @classmethod
    def start(cls, plan: LaunchPlan) -> "Session":
        launch = Launch.prepared(plan)
        try:
            launch.pane = opening.open_pane(plan.options.pane or "pty", _pane_spec(plan))
            launch.session = launch.pane.record.get("pid")
            launch.write_marker()
        except BaseException:
            launch.close()
            raise
        facts = plan.launch_facts | LaunchFacts(glyph=plan.intent.glyph, pane=launch.pane.record)
        return cls(launch, facts, plan.cwd, inherit_auth=bool(plan.options.inherit_auth))

    @classmethod
    def adopt(cls, launch: Launch, record: TurnRecord) -> "Session":
        """Take over the pane of a turn whose owner died."""
        launch.conversation = record.conversation or launch.conversation
        inherit_auth = bool(record.options.inherit_auth)
        return cls(launch, record.launch.copy(), record.cwd, inherit_auth=inherit_auth)

    @property
    def screen(self) -> Screen:
        return self._reader.screen

    @property
    def reading(self) -> ScreenReading:
        return self._reader.reading

    @property
    def screen_text(self) -> str:
        """The screen as it may be kept on disk. The sign-in screen holds a login link."""
        if self.reading.state == "sign_in":
            return "(agy's sign-in screen)"
        return self.screen.text

    @property
    def other_glyph(self) -> str | None:
        """What starts the composer's row, where that is not the glyph that we were told of."""
        if self.reading.draft is not None:
            return None
        glyph = composer_glyph(self.screen)
        if glyph == self.facts["glyph"].strip():
            return None
        return glyph

    def observe(self, expected: Expectation | None) -> Observation:
        """Look once. The screen comes first: once it is at rest, the transcript is whole."""
        self._reader.read(self.pane.screen())
        self.evidence.refresh(self.facts.get("pid") if expected else None)
        self._note_conversation(expected)
        transcript = self.evidence.transcript
        delivery = None
        if expected:
            delivery = check_delivery(transcript, expected)
        mismatch = None
        if self._is_idle():
            mismatch = self._mismatch(received=bool(delivery and delivery.turn))
        return Observation(
            now=time.monotonic(),
            reading=self.reading,
            delivery=delivery,
            revision=transcript.revision if transcript else 0,
            mismatch=mismatch,
            gone=self.pane.gone,
            auto=self.evidence.log.auto,
        )

    def _is_idle(self) -> bool:
        if self.pane.gone:
            return False
        return self.reading.at_rest or self.reading.state == "survey"

    def _note_conversation(self, expected: Expectation | None) -> None:
        conversation = self.evidence.conversation
        if not conversation or conversation == self.launch.conversation:
            return
        with suppress(OSError):  # a full disk must not end work that is under way
            self.launch.lock_conversation(conversation)
            self.launch.write_marker(expected.request if expected else None)

    def _mismatch(self, received: bool) -> ForemanError | None:
        """Say how the process, its folder or its conversation is not the one that we started."""
        process, panes_session = self.pane.identity()
        has_our_argv = process is not None and tiers.argv_matches(process.argv, self.facts["argv"])
        cwd = None if received else self._cwd  # once at work, agy may change its directory
        error = pane_proof.process_error(process, has_our_argv, cwd, self._on_subscription)
        if process and not error:
            first_pid = self.facts.setdefault("pid", process.pid)
            if process.pid != first_pid or process.mark != self.launch.id:
                error = ForemanError("process_mismatch", "The pane runs an agy that is not ours.")
        if error and received:
            return ForemanError("pane_lost", error.detail)
        if error:
            return error
        ours = self.evidence.conversation
        if received and panes_session not in (None, ours):
            detail = f"The pane's session is {panes_session or 'missing'}, not {ours}."
            return ForemanError("conversation_changed", detail)
        return self.evidence.wrong_folder(self._cwd) or self.evidence.conversation_error


def _pane_spec(plan: LaunchPlan) -> PaneSpec:
    role = (plan.options.role or "worker").partition("#")[0]
    inherit_auth = bool(plan.options.inherit_auth)
    return PaneSpec(
        plan.launch_id,
        plan.argv,
        plan.cwd,
        role,
        plan.model.tier.slug,
        inherit_auth,
        variables=environment.permitted_changes(plan.variables, inherit_auth),
        passed=plan.passed_variables,
    )
