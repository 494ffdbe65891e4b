"""What will be launched and sent: all that a dry run prints, and all that a driver is given."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from foreman import tiers
from foreman.agy import secrets
from foreman.agy.binary import Agy
from foreman.antigravity_native import rules
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.settings import Level, mode_flag
from foreman.model.assignment import Assignment, Command
from foreman.model.check_spec import Oracle
from foreman.model.details import Details
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Workspace
from foreman.rounds import Seat
from foreman.system import paths
from foreman.system.text import one_line
from foreman.tiers import Tier
from foreman.turns import questions, request
from foreman.turns.access import Access
from foreman.turns.request import Request

if TYPE_CHECKING:
    from foreman.checks.checker import WorkerAccess

DEFAULT_TIMEOUTS: dict[Command, float] = {"run": 3600, "ask": 300}
DEFAULT_GRACE = 30.0


class Earlier(NamedTuple):
    """The conversation that a follow-up continues."""

    conversation: str
    label: str
    turn: TurnRecord | None = None  # the latest that did the job's work; None for a foreign one
    folders: Sequence[str] = ()  # where its briefs and attachments lie
    fix_rounds: int = 0


class Intent(NamedTuple):
    """What was asked, checked and with every default filled in. agy has not been consulted."""

    id: str
    command: Command
    asked: Assignment  # as it was given, which is what identifies it
    options: Assignment
    job: Job
    cwd: str
    tier: Tier | None = None  # None leaves the choice to the account's catalog
    earlier: Earlier | None = None
    side: bool = False
    started_by: str | None = None
    seat: Seat | None = None
    oracle: Oracle | None = None
    glyph: str = GLYPH
    schema: Mapping[str, Any] | None = None
    after: Sequence[Job] = ()
    notes: Sequence[str] = ()
    renews_trust: bool = False  # a follow-up that gives --trust covers what its worker wrote

    @property
    def conversation(self) -> str | None:
        return self.earlier.conversation if self.earlier and not self.options.handover else None

    @property
    def timeout(self) -> float:
        own = self.options.fix_timeout if self.started_by else None
        return float(own or self.options.timeout or DEFAULT_TIMEOUTS[self.command])

    def record(self) -> TurnRecord:
        model, effort = self.tier or (self.options.model, self.options.effort)
        return TurnRecord(
            self.id,
            self.command,
            job=self.job.id,
            started_by=self.started_by,
            side=self.side,
            name=self.asked.name,
            summary=one_line(self.asked.task or "", 120),
            cwd=self.cwd,
            model=model,
            effort=effort,
            conversation=self.conversation,
            report=str(self.options.report) if self.options.report else None,
            fingerprint=self.asked.fingerprint() if self.asked.name else "",
            options=replace(self.options, task=None),
            oracle=self.oracle,
        )


class Model(NamedTuple):
    tier: Tier
    label: str  # as the transcript writes it
    footers: Sequence[str] = ()
    admitted: bool = True  # if not, this launch captures its labels
    chosen_as: str | None = None  # the tier or row that it was chosen for
    catalog: Sequence[str] = ()


class LaunchPlan(NamedTuple):
    intent: Intent
    launch_id: str
    agy: Agy
    model: Model
    cwd: str
    grants: Access  # those that hold whatever the turn's report is
    files: Path  # where its briefs, attachments and default reports lie
    workspace: Workspace | None = None
    variables: Mapping[str, str | None] = {}  # that lead to the job's own dependencies

    @property
    def options(self) -> Assignment:
        return self.intent.options

    @property
    def folder(self) -> Path:
        return paths.state_path("launches", self.launch_id)

    @property
    def passed_variables(self) -> list[str]:
        inherit_auth = bool(self.options.inherit_auth)
        return secrets.passed_variables(self.cwd, self.options.pass_env, inherit_auth=inherit_auth)

    @property
    def report(self) -> str | None:
        if self.intent.command == "ask":
            return None
        return str(self.options.report or self.files / f"{self.intent.id}.report.md")

    @property
    def access(self) -> Access:
        grants = self.grants
        if not self.report:
            return grants
        report = os.path.realpath(self.report)
        if any(paths.is_within(report, folder) for folder in grants.writable):
            return grants
        return grants._replace(writable=[*grants.writable, report])

    @property
    def request(self) -> Request:
        options, brief = self.options, self.files / f"{self.intent.id}.brief.md"
        if self.report:
            protocol = request.protocol_for(self.report, self.cwd, self._advice())
            return request.compose(options.task or "", protocol, brief, inline=not options.brief)
        protocol = questions.instructions(options, self.access, self.files, self._advice())
        return request.compose(options.task or "", protocol, brief)

    def _advice(self) -> list[str]:
        """Tell the model what would otherwise cost a turn to find out."""
        advice = []
        if self.access.lists_by_rule:
            advice.append(f"Only these commands may run: {', '.join(self.access.commands)}.")
        if self.options.check:
            advice.append(f"Afterwards the foreman runs: {'; '.join(self.options.check)}.")
        if self.options.protect:
            advice.append(f"Change nothing in: {', '.join(self.options.protect)}.")
        return advice

    @property
    def argv(self) -> list[str]:
        launch = tiers.LaunchOptions(
            log_file=str(self.folder / "agy.log"),
            mode=mode_flag(self.access.mode),
            yolo=bool(self.options.yolo),
            settings_file=str(self.folder / "settings.json"),
            conversation=self.intent.conversation,
            extra=self._print_arguments() if self.intent.command == "ask" else (),
        )
        return tiers.launch_argv(self.agy.path, self.model.tier, launch)

    def _print_arguments(self) -> list[str]:
        # agy's own limit needs a unit. It lies just past ours, which keeps the partial text.
        arguments = ["--output-format", "stream-json", "--disable-slash-commands"]
        arguments += ["--print-timeout", f"{int(self.intent.timeout) + 1}s"]
        if self.options.sandbox:
            arguments.append("--sandbox")
        if self.intent.schema:
            arguments += ["--json-schema", str(self.folder / "schema.json")]
        return arguments

    def validate(self) -> None:
        """Raise if agy would alter the request, or if no rules can express the grants."""
        _ = self.request, self.access.overrides

    def at(self, level: Level) -> "LaunchPlan":
        return self._replace(grants=self.grants._replace(level=level))

    def with_access(self, needed: "WorkerAccess") -> "LaunchPlan":
        grants = self.grants._replace(
            readable=[*self.grants.readable, *filter(rules.can_name, needed.readable)],
            writable=[*self.grants.writable, *needed.writable],
        )
        return self._replace(grants=grants, variables=needed.variables)

    def _inline_task(self) -> str | None:
        if self.intent.command == "ask" or self.request.brief:
            return None
        return (self.options.task or "").rstrip("\n")

    def record(self) -> TurnRecord:
        details = Details(agy=format_version(self.agy.version))
        if self.options.inherit_auth:
            details["inherited_auth"] = True
        if self.options.use_credits:
            details["paid_credits"] = True
        if self.intent.started_by and self.options.fix_round:
            details["fix_round"] = self.options.fix_round
        if self.intent.command == "ask" and self.model.chosen_as:
            details["tier"] = self.model.chosen_as
        return self.intent.record()._replace(
            cwd=self.cwd,
            model=self.model.tier.model,
            effort=self.model.tier.effort,
            details=details,
            launch={"id": self.launch_id},
            task=self._inline_task(),
        )
