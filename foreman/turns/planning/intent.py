"""What was asked for, checked and with its defaults filled in. agy has not been consulted yet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from foreman.agy.environment import AUTH_OVERRIDES
from foreman.antigravity_native import rules
from foreman.antigravity_native.prompt import GLYPH
from foreman.errors import usage_error
from foreman.model.assignment import Assignment, Command, new_id
from foreman.model.check_spec import Oracle
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.rounds import Seat
from foreman.system.text import one_line
from foreman.tiers import Tier

DEFAULT_TIMEOUTS: dict[Command, float] = {"run": 3600, "ask": 300}
_SUMMARY_CHARACTERS = 120
_WORDS_IN_NAME = 4
_LONGEST_WORD = 16
_ID_CHARACTERS_IN_NAME = 6


class EarlierConversation(NamedTuple):
    """The conversation that a follow-up continues."""

    id: str
    label: str  # of its model, as its transcript has it
    turn: TurnRecord | None = None  # the latest that did the job's work; None if we began none
    folders: Sequence[str] = ()  # where its briefs and attachments lie
    fix_rounds: int = 0


class Intent(NamedTuple):
    """One turn that is yet to be planned."""

    id: str
    command: Command
    requested: Assignment  # as it was given, which is what identifies it
    options: Assignment  # with the defaults, and what it inherits
    job: Job
    cwd: str
    tier: Tier | None = None  # None leaves the choice to the account's catalog
    earlier: EarlierConversation | None = None
    side: bool = False  # a question that leaves its job as it is
    started_by: str | None = None  # the turn whose failed checks started this fix round
    seat: Seat | None = None
    oracle: Oracle | None = None
    glyph: str = GLYPH
    schema: Mapping[str, Any] | None = None
    after: Sequence[Job] = ()
    notes: Sequence[str] = ()
    renews_trust: bool = False  # a follow-up that gives --trust covers what its worker wrote

    @property
    def task(self) -> str:
        return self.options.task or ""

    @property
    def is_fix_round(self) -> bool:
        """Whether failed checks started it, and not a person."""
        return self.started_by is not None

    @property
    def conversation(self) -> str | None:
        """The conversation that agy is to resume. A handover begins a new one."""
        if self.earlier and not self.options.handover:
            return self.earlier.id
        return None

    @property
    def timeout(self) -> float:
        if self.is_fix_round and self.options.fix_timeout:
            return float(self.options.fix_timeout)
        return float(self.options.timeout or DEFAULT_TIMEOUTS[self.command])

    def with_note(self, note: str) -> "Intent":
        return self._replace(notes=[*self.notes, note])

    def to_record(self) -> TurnRecord:
        """Make the turn's record, as far as it is known without a plan."""
        model, effort = self.tier or (self.options.model, self.options.effort)
        report = None
        if self.options.report:
            report = str(self.options.report)
        fingerprint = ""
        if self.requested.name or self.requested.resume:  # either may be repeated
            fingerprint = self.requested.fingerprint()
        return TurnRecord(
            id=self.id,
            kind=self.command,
            job=self.job.id,
            started_by=self.started_by,
            side=self.side,
            name=self.requested.name,
            summary=summary_of(self.requested),
            cwd=self.cwd,
            model=model,
            effort=effort,
            conversation=self.conversation,
            report=report,
            fingerprint=fingerprint,
            options=replace(self.options, task=None),
            oracle=self.oracle,
        )


def summary_of(requested: Assignment) -> str:
    """Shorten a task to the line that tables show."""
    return one_line(requested.task or "", _SUMMARY_CHARACTERS)


def job_name(task: str, id: str) -> str:
    """Make a name from a task's first words. The id's start keeps it apart from any other."""
    words = re.findall(r"[^\W_]+", task[:200].lower())
    parts = [word[:_LONGEST_WORD] for word in words[:_WORDS_IN_NAME]]
    return "-".join([*parts, id[:_ID_CHARACTERS_IN_NAME]])


def new_job(requested: Assignment, id: str) -> Job:
    return Job(
        id=id,
        name=requested.name or job_name(requested.task or "", id),
        key=requested.name,
        folder=requested.directory(),
        summary=summary_of(requested),
    )


def new_intent(command: Command, requested: Assignment) -> Intent:
    """Begin the first turn of a new job, which has the same id. No default is filled in yet."""
    job = new_job(requested, new_id())
    return Intent(job.id, command, requested=requested, options=requested, job=job, cwd=job.folder)


def validate_grants(intent: Intent) -> None:
    """Refuse a grant that agy can't take, or that would move the bill off the subscription."""
    for rule in intent.requested.allow:
        if rules.has_pattern(rule):
            detail = f"{rule} has a pattern, with which no sandboxed command can start."
            raise usage_error(detail, "Name a file or a folder.")
    for name in intent.options.pass_env:
        if name in AUTH_OVERRIDES and not intent.options.inherit_auth:
            detail = f"With {name}, agy would bill something other than your subscription."
            raise usage_error(detail, "If you mean that, add --inherit-auth.")
