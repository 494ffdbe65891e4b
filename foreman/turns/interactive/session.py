"""agy running in a pane: starting it, and observing it."""

import time
from contextlib import suppress

from foreman import tiers
from foreman.agy import environment
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.screen import Reading, Screen, composer_glyph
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
from foreman.turns.plan import LaunchPlan


class Session:
    def __init__(self, launch: Launch, facts: LaunchFacts, cwd: str, subscription: bool) -> None:
        assert launch.pane
        self.launch = launch
        self.pane: Pane = launch.pane
        self.facts = facts
        self.evidence = Evidence(launch.log, launch.conversation)
        self._reader = ScreenReader(facts["glyph"])
        self._cwd = cwd
        self._subscription = subscription

    @classmethod
    def start(cls, plan: LaunchPlan) -> "Session":
        options, argv = plan.options, plan.argv
        role, inherit_auth = (
            (options.role or "worker").partition("#")[0],
            bool(options.inherit_auth),
        )
        launch = Launch.prepared(plan)
        try:
            spec = PaneSpec(launch.id, argv, plan.cwd, role, plan.model.tier.slug, inherit_auth)
            variables = environment.permitted(plan.variables, inherit_auth)
            spec = spec._replace(variables=variables, passed=plan.passed_variables)
            launch.pane = opening.open_pane(options.pane or "pty", spec)
            launch.session = launch.pane.record.get("pid")
            launch.mark()
        except BaseException:
            launch.close()
            raise
        facts = LaunchFacts(id=launch.id, argv=argv, agy=format_version(plan.agy.version))
        facts |= LaunchFacts(glyph=plan.intent.glyph, pane=launch.pane.record)
        return cls(launch, facts, plan.cwd, not inherit_auth)

    @classmethod
    def adopt(cls, launch: Launch, record: TurnRecord) -> "Session":
        launch.conversation = record.conversation or launch.conversation
        return cls(launch, record.launch.copy(), record.cwd, not record.options.inherit_auth)

    @property
    def screen(self) -> Screen:
        return self._reader.screen

    @property
    def reading(self) -> Reading:
        return self._reader.reading

    def observe(self, expected: Expectation | None) -> Observation:
        """Look once. The screen comes first: once it is at rest, the transcript is whole."""
        self._reader.read(self.pane.screen())
        self.evidence.refresh(self.facts.get("pid") if expected else None)
        conversation = self.evidence.conversation
        if conversation and conversation != self.launch.conversation:
            with suppress(OSError):  # a full disk must not end work that is under way
                self.launch.hold(conversation)
                self.launch.mark(expected.request if expected else None)
        transcript = self.evidence.transcript
        verdict = check_delivery(transcript, expected) if expected else None
        idle = (self.reading.at_rest or self.reading.state == "survey") and not self.pane.gone
        return Observation(
            now=time.monotonic(),
            reading=self.reading,
            verdict=verdict,
            revision=transcript.revision if transcript else 0,
            mismatch=self._mismatch(received=bool(verdict and verdict.turn)) if idle else None,
            gone=self.pane.gone,
            auto=self.evidence.log.auto,
        )

    def _mismatch(self, received: bool) -> ForemanError | None:
        """Say how the process, its folder or its conversation is not the one that we started."""
        process, session = self.pane.identity()
        fits = process is not None and tiers.argv_matches(process.argv, self.facts["argv"])
        cwd = None if received else self._cwd
        error = pane_proof.process_error(process, fits, cwd, self._subscription)
        if process and not error:
            first = self.facts.setdefault("pid", process.pid)
            if (first, self.launch.id) != (process.pid, process.mark):
                error = ForemanError("process_mismatch", "The pane runs an agy that is not ours.")
        if error:
            return ForemanError("pane_lost", error.detail) if received else error
        ours = self.evidence.conversation
        if received and session not in (None, ours):
            detail = f"The pane's session is {session or 'missing'}, not {ours}."
            return ForemanError("conversation_changed", detail)
        return self.evidence.wrong_folder(self._cwd) or self.evidence.strayed

    @property
    def other_glyph(self) -> str | None:
        """What starts the composer's row, where that is not the glyph that we were told of."""
        glyph = composer_glyph(self.screen) if self.reading.draft is None else None
        return None if glyph == self.facts["glyph"].strip() else glyph

    @property
    def shown(self) -> str:
        """The screen as it may be kept: the sign-in screen holds a login link."""
        return "(agy's sign-in screen)" if self.reading.state == "sign_in" else self.screen.text
