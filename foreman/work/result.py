"""The one result type: a view of a ledger row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from foreman import files
from foreman.antigravity_native.steps import Usage
from foreman.errors import CAUSES, EXIT_CANCELLED, EXIT_NEEDS_PERSON, EXIT_UNCONFIRMED, ForemanError
from foreman.ledger import Record


class ModelSeen(NamedTuple):
    """`footer` and `transcript` are what was observed, and None where nothing was."""

    requested: str | None = None
    effort: str | None = None
    footer: str | None = None
    transcript: str | None = None


def status_for(fault: ForemanError | None, sent: bool) -> str:
    if fault is None:
        return "delivered"
    if fault.code == "cancelled":
        return "cancelled"
    if not sent:
        return "refused"
    if fault.exit_status == EXIT_UNCONFIRMED or fault.code == "model_substituted":
        return "unconfirmed"
    return "blocked" if fault.exit_status == EXIT_NEEDS_PERSON else "failed"


@dataclass(frozen=True, slots=True)
class Result:
    id: str | None
    status: str
    code: str | None = None
    message: str = ""
    sent: bool = False
    conversation_id: str | None = None
    model: ModelSeen = field(default_factory=ModelSeen)
    report: str | None = None
    response: str | None = None
    usage: Usage | None = None
    name: str | None = None
    kind: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, record: Record) -> "Result":
        live = "blocked" if record.state == "waiting" else "running"
        return cls(
            record.id,
            record.state if record.settled else live,
            record.code,
            record.message,
            bool(record.sent),
            record.conversation,
            ModelSeen(record.model, record.effort, record.footer, record.selection),
            record.report,
            record.response,
            Usage(**record.usage) if record.usage else None,
            record.name,
            record.kind,
            record.evidence,
        )

    @classmethod
    def refusal(cls, error: ForemanError) -> "Result":
        """For work that stopped before it had a row."""
        return cls(None, status_for(error, sent=False), error.code, str(error))

    @property
    def delivered(self) -> bool:
        return self.status == "delivered"

    @property
    def exit_status(self) -> int:
        if self.status == "unconfirmed":
            return EXIT_UNCONFIRMED
        status = CAUSES[self.code].exit_status if self.code else 0
        return 1 if status == EXIT_UNCONFIRMED else status  # nothing was sent to confirm

    def read_report(self) -> str:
        if not self.report:
            raise ForemanError("report_missing", "This result has no report.", "")
        with files.open_regular(Path(self.report)) as stream:
            return stream.read().decode(errors="replace")

    def to_json(self) -> dict[str, Any]:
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
    """Cancelled, else quota, else the status that all failures share, else 1."""
    statuses = {result.exit_status for result in results} - {0}
    for urgent in (EXIT_CANCELLED, CAUSES["quota_exhausted"].exit_status):
        if urgent in statuses:
            return urgent
    return 1 if len(statuses) > 1 else next(iter(statuses), 0)
