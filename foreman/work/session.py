"""agy running in a pane: starting it, and observing it."""

import os
import time
from pathlib import Path
from typing import Any

from foreman import tiers
from foreman.agy.binary import Agy
from foreman.agy.settings import Settings
from foreman.antigravity_native.catalog import SETTINGS_FLAG, dotted
from foreman.antigravity_native.screen import Reading, Screen, read_screen
from foreman.errors import ForemanError
from foreman.ledger import Record
from foreman.panes import kinds
from foreman.panes.base import Pane, PaneSpec
from foreman.work import gate
from foreman.work.launch import Launch
from foreman.work.order import Order
from foreman.work.proof import Expectation
from foreman.work.turn import Observation
from foreman.work.witness import Witness, verdict_on


def needs_grant(order: Order) -> str | None:
    """The report's path, if it lies outside everything that the worker may write anyway."""
    report = order.assignment.report
    if not report or order.assignment.yolo:
        return None
    real = os.path.realpath(report)
    return None if Path(real).is_relative_to(order.cwd) else real


def _launch_options(order: Order, agy: Agy, launch: Launch) -> tiers.LaunchOptions:
    asked, settings = order.assignment, Settings()
    directories, allow = [str(launch.files)], list(asked.allow)
    if agy.version < SETTINGS_FLAG:
        directories += order.earlier_folders
    else:
        allow += [f"read_file({folder})" for folder in order.earlier_folders]
    if asked.report:
        Path(asked.report).parent.mkdir(parents=True, exist_ok=True)
    if report := needs_grant(order):
        # Without --settings only a whole folder can be granted, which an empty one makes safe.
        if agy.version < SETTINGS_FLAG and not os.listdir(os.path.dirname(report)):
            directories.append(os.path.dirname(report))
        else:
            agy.require(SETTINGS_FLAG, f"Granting {report} alone", "use an empty folder for it")
            allow += [f"write_file({report})", f"read_file({report})"]
    trust: list[str] = []
    if not settings.trusts(order.cwd) and (
        asked.trust or (agy.version >= SETTINGS_FLAG and settings.trusts_repository_of(order.cwd))
    ):
        trust = [order.cwd]
    return tiers.LaunchOptions(
        log_file=str(launch.log),
        mode=asked.mode or "accept-edits",
        yolo=asked.yolo,
        directories=directories,
        settings_file=launch.write_settings(settings.for_pane(agy, trust, allow)),
        conversation=order.conversation,
    )


class Session:
    def __init__(self, launch: Launch, facts: dict[str, Any], cwd: str) -> None:
        assert launch.pane
        self.launch = launch
        self.pane: Pane = launch.pane
        self.facts = facts  # kept in the ledger, so that another supervisor can take over
        self.witness = Witness(launch.log, launch.conversation)
        self.screen = Screen(())
        self.reading = Reading("starting", finished=False)
        self._cwd = cwd

    @classmethod
    def start(cls, launch: Launch, order: Order, agy: Agy) -> "Session":
        if order.conversation:
            launch.resume(order.conversation)
        argv = tiers.launch_argv(agy.path, order.tier, _launch_options(order, agy, launch))
        role = (order.assignment.role or "worker").partition("#")[0]
        launch.mark()
        spec = PaneSpec(launch.id, argv, order.cwd, role, order.tier.slug)
        launch.pane = kinds.open_pane(order.assignment.pane or "pty", spec)
        launch.session = launch.pane.record.get("pid")
        launch.mark()
        facts = {"id": launch.id, "argv": argv, "agy": dotted(agy.version), "glyph": order.glyph}
        return cls(launch, facts, order.cwd)

    @classmethod
    def adopt(cls, launch: Launch, record: Record) -> "Session":
        launch.conversation = record.conversation or launch.conversation
        return cls(launch, dict(record.launch), record.cwd)

    def observe(self, expected: Expectation | None) -> Observation:
        """The screen is read first: once it is at rest, the transcript has its last row."""
        screen = self.pane.screen()
        if screen != self.screen:
            self.screen, self.reading = screen, read_screen(screen, self.facts["glyph"])
        self.witness.refresh(self.facts.get("pid") if expected else None)
        if (conversation := self.witness.conversation) and conversation != self.launch.conversation:
            self.launch.hold(conversation)
        transcript = self.witness.transcript
        verdict = verdict_on(transcript, expected) if expected else None
        idle = (self.reading.at_rest or self.reading.state == "survey") and not self.pane.gone
        return Observation(
            now=time.monotonic(),
            reading=self.reading,
            verdict=verdict,
            revision=transcript.revision if transcript else 0,
            stranger=self._stranger(received=bool(verdict and verdict.turn)) if idle else None,
            gone=self.pane.gone,
        )

    def _stranger(self, received: bool) -> ForemanError | None:
        process, session = self.pane.identity()
        fits = process is not None and tiers.argv_matches(process.argv, self.facts["argv"])
        error = gate.process_error(process, fits, None if received else self._cwd)
        if process and not error:
            first = self.facts.setdefault("pid", process.pid)
            self.facts.setdefault("started", process.started)
            if (first, self.launch.id) != (process.pid, process.launch_id):
                error = ForemanError("process_mismatch", "The pane runs an agy that is not ours.")
        if error:
            return ForemanError("pane_lost", error.detail) if received else error
        if received and session not in (None, self.witness.conversation):
            detail = (
                f"The pane's session is {session or 'missing'}, not {self.witness.conversation}."
            )
            return ForemanError("conversation_changed", detail)
        return self.witness.strayed

    @property
    def shown(self) -> str:
        """The screen as it may be kept: the sign-in screen holds a login link."""
        return "(agy's sign-in screen)" if self.reading.state == "sign_in" else self.screen.text
