"""What the library returns. Turns, batch lines, batches, merges and discards each have a type."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, Unpack

from foreman import files
from foreman.antigravity_native.steps import Usage
from foreman.errors import CAUSES, EXIT_CANCELLED, EXIT_UNCONFIRMED, ForemanError
from foreman.model.assignment import Command
from foreman.model.details import Details, Progress
from foreman.model.job import IdleLine
from foreman.model.turn import Status, TurnRecord, ending_for


class ModelSeen(NamedTuple):
    """The model that was asked for, and the labels that were observed; None where none was."""

    requested: str | None = None
    effort: str | None = None
    footer: str | None = None
    transcript: str | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """How some work stands or ended. Its subclass says what kind of work that is.

    Args:
        id: The turn's or the batch's id; None if it was refused before it had one.
        status: Only `delivered` means that the work is proven and passed its checks.
        code: The cause of any other ending, as listed in docs/codes.md.
        message: What was seen, and what to do next.
        sent: Whether the request may have reached agy. If so, don't send it again.
        conversation_id: agy's id for the conversation.
        model: The model that was asked for, and the labels that were seen.
        report: The path of the worker's report.
        response: The reply.
        usage: This turn's tokens, where agy counted them.
        name: The name under which it or its job was dispatched.
        kind: `run` or `ask`.
        details: The facts that apply only to some work.
    """

    id: str | None
    status: Status
    code: str | None = None
    message: str = ""
    sent: bool = False
    conversation_id: str | None = None
    model: ModelSeen = field(default_factory=ModelSeen)
    report: str | None = None
    response: str | None = None
    usage: Usage | None = None
    name: str | None = None
    kind: Command | None = None
    details: Details = field(default_factory=Details)

    @staticmethod
    def refusal(error: ForemanError) -> "Result":
        """Make the result of work that stopped before it had a turn."""
        return Result(None, ending_for(error, sent=False), error.code, str(error))

    @classmethod
    def about(cls, subject: "Result") -> Self:
        """Start a result of this type from the fields of the work that it is about."""
        return cls(**{entry.name: getattr(subject, entry.name) for entry in fields(Result)})

    def with_details(self, **details: Unpack[Details]) -> Self:
        """Return a copy that also has these details."""
        return replace(self, details={**self.details, **details})

    @property
    def delivered(self) -> bool:
        """Whether the transcript proves the turn, and any checks passed."""
        return self.status == "delivered"

    @property
    def pending(self) -> bool:
        """Whether it is queued or running, and so may still end in any way."""
        return self.status in ("queued", "running")

    @property
    def exit_status(self) -> int:
        """The status with which a command exits on this result."""
        if self.code is None:  # also after a merge or a discard, whatever the job's status
            return 0
        if self.status == "unconfirmed":
            return EXIT_UNCONFIRMED
        status = CAUSES[self.code].exit_status
        if status == EXIT_UNCONFIRMED:
            return 1  # nothing was sent to confirm
        return status

    def read_report(self) -> str:
        """Read the worker's report."""
        if not self.report:
            raise ForemanError("report_missing", "This result has no report.", "")
        return files.read_leniently(Path(self.report))

    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        usage = None
        if self.usage:
            usage = self.usage._asdict()
        return {
            "id": self.id,
            "status": self.status,
            "code": self.code,
            "message": self.message,
            "sent": self.sent,
            "conversation_id": self.conversation_id,
            "model": self.model._asdict(),
            "report": self.report,
            "response": self.response,
            "usage": usage,
            "name": self.name,
            "kind": self.kind,
            "details": dict(self.details),
        }


class TurnResult(Result):
    """How one turn stands or ended."""

    @classmethod
    def of(cls, turn: TurnRecord) -> Self:
        """Make the result that a turn's record stands for."""
        usage = None
        if turn.usage:
            usage = Usage(**turn.usage)
        return cls(
            id=turn.id,
            status=turn.status,
            code=turn.code,
            message=turn.message or "",
            sent=bool(turn.sent),
            conversation_id=turn.conversation,
            model=ModelSeen(turn.model, turn.effort, turn.footer, turn.selection),
            report=turn.report,
            response=turn.response,
            usage=usage,
            name=turn.name or turn.job_key,
            kind=turn.kind,
            details=_details_of(turn),
        )

    @classmethod
    def from_json(cls, printed: Mapping[str, Any]) -> Self:
        """Read what `to_json` returned."""
        values = dict(printed)
        values["model"] = ModelSeen(**printed["model"])
        if printed["usage"]:
            values["usage"] = Usage(**printed["usage"])
        return cls(**values)


class LineResult(Result):
    """A batch line that is queued, or that its batch did not start.

    If the line has had a turn, the conversation, the report and the like are that turn's.
    """

    @classmethod
    def of(cls, line: IdleLine) -> Self:
        job = line.job
        if line.earlier_turn:
            result = cls.about(TurnResult.of(line.earlier_turn))
        else:
            result = cls(id=job.id, status=line.status, name=job.key, kind="run")
        result = replace(result, status=line.status, code=job.code, message=job.message or "")
        return result.with_details(job=job.name)


class BatchResult(Result):
    """A whole batch. It has the status of its worst line, so it is `delivered` only if all are."""

    @property
    def counts(self) -> Mapping[str, int]:
        """The number of its lines, by status."""
        return self.details["counts"]


class MergeResult(Result):
    """What `merge` did with one job.

    `code` is None if the job was merged, and `status` is then the job's own, which need not be
    `delivered` after `force`. Otherwise `status` is `refused`.
    """

    @property
    def merged(self) -> bool:
        """Whether the job's change is on the branch."""
        return self.code is None

    @property
    def commit(self) -> str | None:
        """The commit that it made; None if it was refused, or the branch had the whole change."""
        return self.details.get("commit")


class DiscardResult(Result):
    """What `discard` did with one job. `status` is the job's own."""

    @property
    def backup(self) -> str:
        """The ref that keeps the job's work."""
        return self.details["backup"]


class DryRun(TypedDict):
    """What would be started. The ids in its paths are new on each call."""

    argv: list[str]
    cwd: str
    level: str
    settings: dict[str, Any]
    prompt: str


def result_of(current: TurnRecord | IdleLine) -> TurnResult | LineResult:
    """Make the result of whatever speaks for a job."""
    if isinstance(current, IdleLine):
        return LineResult.of(current)
    return TurnResult.of(current)


def unless_discarded(result: Result) -> Result:
    """Answer a repeated dispatch or a batch's line. Work that was discarded is not delivered."""
    if result.details.get("fate") != "discarded":
        return result
    detail = f"{result.details['job']} was discarded, and is not sent again."
    error = ForemanError("job_discarded", detail)
    details = result.details.copy()
    # Nothing can continue it.
    details.pop("resume", None)
    details.pop("grant", None)
    return replace(result, status="refused", code=error.code, message=str(error), details=details)


def _details_of(turn: TurnRecord) -> Details:
    details: Details = {**turn.details}
    details.pop("activity", None)
    if turn.job_name:
        details["job"] = turn.job_name
    if turn.job_fate:
        details["fate"] = turn.job_fate
    if not turn.settled:
        details["progress"] = _progress_of(turn)
    return details


def _progress_of(turn: TurnRecord) -> Progress:
    activity = turn.activity
    now = time.time()
    return Progress(
        seconds=round(now - turn.created, 1),
        idle_seconds=round(now - activity["at"], 1),
        steps=activity["steps"],
        last_action=activity["last_action"],
    )


def joint_exit_status(results: Iterable[Result]) -> int:
    """Return cancelled, else quota, else the status that all failures share, else 1."""
    failures = {result.exit_status for result in results} - {0}
    if not failures:
        return 0
    for urgent in (EXIT_CANCELLED, CAUSES["quota_exhausted"].exit_status):
        if urgent in failures:
            return urgent
    if len(failures) > 1:
        return 1
    return failures.pop()
