"""What will be launched and sent: all that a dry run prints, and all that a driver is given."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import tiers
from foreman.agy import secrets
from foreman.agy.binary import Agy
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.settings import Level, mode_flag
from foreman.model.assignment import Assignment
from foreman.model.details import NOTHING, Details
from foreman.model.turn import LaunchFacts, TurnRecord
from foreman.model.workspace import Workspace
from foreman.system import paths
from foreman.tiers import Tier
from foreman.turns.planning import questions, request
from foreman.turns.planning.access import Access
from foreman.turns.planning.intent import EarlierConversation, Intent
from foreman.turns.planning.request import Request


class Model(NamedTuple):
    """The model to ask for, and the labels that will prove it."""

    tier: Tier
    label: str  # as the transcript writes it
    footers: Sequence[str] = ()  # as the screen may write it
    admitted: bool = True  # if not, this launch captures its labels
    chosen_as: str | None = None  # the tier or row that it was chosen for
    catalog: Sequence[str] = ()  # the ids of all the account's models


class LaunchPlan(NamedTuple):
    """One turn, and the launch that it needs. Later turns of the same launch replace `intent`."""

    intent: Intent
    launch_id: str
    agy: Agy
    model: Model
    cwd: str
    grants: Access  # those that hold whatever the turn's report is
    workspace: Workspace | None = None
    variables: Mapping[str, str | None] = NOTHING  # that lead to the job's own dependencies

    @property
    def options(self) -> Assignment:
        return self.intent.options

    @property
    def folder(self) -> Path:
        """The launch's own folder, with agy's log and settings."""
        return paths.state_path("launches", self.launch_id)

    @property
    def files(self) -> Path:
        """The one part of that folder which is granted: briefs, attachments and default reports."""
        return self.folder / "files"

    @property
    def passed_variables(self) -> list[str]:
        """The names of the secret-looking variables that the worker gets all the same."""
        inherit_auth = bool(self.options.inherit_auth)
        return secrets.passed_variables(self.cwd, self.options.pass_env, inherit_auth=inherit_auth)

    @property
    def default_report(self) -> Path:
        return self.files / f"{self.intent.id}.report.md"

    @property
    def report(self) -> str | None:
        if self.intent.command == "ask":
            return None
        return str(self.options.report or self.default_report)

    @property
    def access(self) -> Access:
        """The grants, with the turn's report if they don't cover that already."""
        if not self.options.report:
            return self.grants
        report = os.path.realpath(self.options.report)
        if any(paths.is_within(report, folder) for folder in self.grants.writable):
            return self.grants
        return self.grants.with_paths(writable=[report])

    def compose_request(self) -> Request:
        """Write the words to send. Raises if agy would alter them."""
        brief = self.files / f"{self.intent.id}.brief.md"
        if self.report:
            protocol = request.protocol_for(self.report, self.cwd, self._advice())
        else:
            protocol = questions.instructions(self.options, self.access, self.files, self._advice())
        keeps_brief = self.report is not None and bool(self.options.brief)
        return request.compose(self.intent.task, protocol, brief, inline=not keeps_brief)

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
            extra=self._print_mode_arguments(),
        )
        return tiers.launch_argv(self.agy.path, self.model.tier, launch)

    def _print_mode_arguments(self) -> list[str]:
        if self.intent.command != "ask":
            return []
        arguments = ["--output-format", "stream-json", "--disable-slash-commands"]
        # agy's own limit needs a unit. It lies just past ours, which keeps the partial text.
        arguments += ["--print-timeout", f"{int(self.intent.timeout) + 1}s"]
        if self.options.sandbox:
            arguments.append("--sandbox")
        if self.intent.schema:
            arguments += ["--json-schema", str(self.folder / "schema.json")]
        return arguments

    @property
    def launch_facts(self) -> LaunchFacts:
        return LaunchFacts(id=self.launch_id, argv=self.argv, agy=format_version(self.agy.version))

    def validate(self) -> None:
        """Raise if agy would alter the request, or if no rules can express the grants."""
        self.compose_request()
        self.access.to_settings()

    def continued_in(self, conversation: str) -> "LaunchPlan":
        """Return the plan as the basis of further turns in the conversation that it led to."""
        earlier = self.intent.earlier or EarlierConversation(conversation, self.model.label)
        earlier = earlier._replace(id=conversation, label=self.model.label)
        intent = self.intent._replace(earlier=earlier, notes=(), renews_trust=False)
        return self._replace(intent=intent)

    def at_level(self, level: Level) -> "LaunchPlan":
        return self._replace(grants=self.grants._replace(level=level))

    def to_record(self) -> TurnRecord:
        """Make the turn's record. Raises if agy would alter the request."""
        inline_task = None
        is_inline = self.compose_request().brief is None
        if is_inline and self.intent.command == "run":
            inline_task = self.intent.task.rstrip("\n")
        return self.intent.to_record()._replace(
            cwd=self.cwd,
            model=self.model.tier.model,
            effort=self.model.tier.effort,
            details=self._first_details(),
            launch=LaunchFacts(id=self.launch_id),
            task=inline_task,
        )

    def _first_details(self) -> Details:
        details = Details(agy=format_version(self.agy.version))
        if self.options.inherit_auth:
            details["inherited_auth"] = True
        if self.options.use_credits:
            details["paid_credits"] = True
        if self.intent.is_fix_round and self.options.fix_round:
            details["fix_round"] = self.options.fix_round
        if self.intent.command == "ask" and self.model.chosen_as:
            details["tier"] = self.model.chosen_as
        return details
