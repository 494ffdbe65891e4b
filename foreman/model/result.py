"""The one result type: a view of a turn's row."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from foreman import files
from foreman.antigravity_native.steps import Usage
from foreman.errors import CAUSES, EXIT_CANCELLED, EXIT_NEEDS_PERSON, EXIT_UNCONFIRMED, ForemanError
from foreman.model.details import Details, Progress
from foreman.model.turn import Ending, Kind, TurnRecord

Status = Literal[Ending, "running", "queued"]
_REJECTIONS = (
    "check_failed",
    "nothing_changed",
    "protected_changed",
    "wrote_outside",
    "check_unrunnable",
)


class ModelSeen(NamedTuple):
    """The model that was asked for, and the labels that were observed; None where none was."""

    requested: str | None = None
    effort: str | None = None
    footer: str | None = None
    transcript: str | None = None


def ending_for(fault: ForemanError | None, sent: bool) -> Ending:
    if fault is None:
        return "delivered"
    if fault.code == "cancelled":
        return "cancelled"
    if not sent:
        return "refused"
    if fault.code in _REJECTIONS:
        return "rejected"
    if fault.exit_status == EXIT_UNCONFIRMED or fault.code == "model_substituted":
        return "unconfirmed"
    return "blocked" if fault.exit_status == EXIT_NEEDS_PERSON else "failed"


def status_of(record: TurnRecord) -> Status:
    if record.settled or record.state == "queued":
        return cast(Status, record.state)
    return "blocked" if record.state == "waiting" else "running"


def _details_of(record: TurnRecord) -> Details:
    details = cast(Details, dict(record.details))
    activity = details.pop("activity", None)
    if record.job_name:
        details["job"] = record.job_name
    if record.job_fate:
        details["fate"] = record.job_fate
    if status_of(record) == "running" or record.state == "waiting":
        now = time.time()
        details["progress"] = Progress(
            seconds=round(now - record.created, 1),
            idle_seconds=round(now - (activity["at"] if activity else record.updated), 1),
            steps=activity["steps"] if activity else 0,
            last_action=activity["last_action"] if activity else None,
        )
    return details


@dataclass(frozen=True, slots=True)
class Result:
    """How one turn stands or ended.

    Args:
        id: The turn's id; None if it was refused before it had one.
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
    kind: Kind | None = None
    details: Details = field(default_factory=Details)

    @classmethod
    def of(cls, record: TurnRecord) -> "Result":
        """Make the result that a ledger row stands for."""
        return cls(
            record.id,
            status_of(record),
            record.code,
            record.message or "",
            bool(record.sent),
            record.conversation,
            ModelSeen(record.model, record.effort, record.footer, record.selection),
            record.report,
            record.response,
            Usage(**record.usage) if record.usage else None,
            record.name or record.job_key,
            record.kind,
            _details_of(record),
        )

    @classmethod
    def refusal(cls, error: ForemanError) -> "Result":
        """Make the result of work that stopped before it had a row."""
        return cls(None, ending_for(error, sent=False), error.code, str(error))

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
        if self.status == "unconfirmed":
            return EXIT_UNCONFIRMED
        status = CAUSES[self.code].exit_status if self.code else 0
        return 1 if status == EXIT_UNCONFIRMED else status  # nothing was sent to confirm

    def read_report(self) -> str:
        """Read the worker's report."""
        if not self.report:
            raise ForemanError("report_missing", "This result has no report.", "")
        return files.read_leniently(Path(self.report))

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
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
            "usage": self.usage._asdict() if self.usage else None,
            "name": self.name,
            "kind": self.kind,
            "details": dict(self.details),
        }


def joint_exit_status(results: Iterable[Result]) -> int:
    """Give cancelled, else quota, else the status that all failures share, else 1."""
    statuses = {result.exit_status for result in results} - {0}
    for urgent in (EXIT_CANCELLED, CAUSES["quota_exhausted"].exit_status):
        if urgent in statuses:
            return urgent
    return 1 if len(statuses) > 1 else next(iter(statuses), 0)
