"""The host foreman's quota snapshot, schema 6."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from foreman import config, files

SCHEMA = 6
FRESH_SECONDS = 15 * 60


class Reading(config.Document):
    kind: str = ""
    window_group: str = ""
    headroom_pct: Annotated[float, Field(ge=0, le=100)] | None = None
    skipped: bool = False
    error: dict[str, Any] | None = None
    measured_at: str | None = None

    @property
    def headroom(self) -> float | None:
        return None if self.error or self.skipped else self.headroom_pct


class Snapshot(config.Document):
    schema_version: Literal[6]
    measured_at: str
    agents: dict[str, Reading]

    def is_fresh(self, name: str) -> bool:
        taken = moment(self.agents[name].measured_at or self.measured_at)
        return (
            taken is not None and 0 <= (datetime.now(UTC) - taken).total_seconds() < FRESH_SECONDS
        )


def moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").astimezone()
    except (ValueError, OverflowError):
        return None


def read(path: Path) -> tuple[dict[str, Any], Snapshot]:
    """The file as it is, and the checked view of it."""
    data = files.read_object(path, "config_error")
    return data, config.validated(Snapshot, data, path)


def billing_window(row: config.Row) -> str:
    """The window that an isolated measurement saw this very pair spend, or `unknown`."""
    evidence = row.billing_evidence or {}
    before, after = evidence.get("before"), evidence.get("after")
    claimed = (evidence.get("isolated"), evidence.get("model"), evidence.get("effort"))
    if (
        claimed != (True, row.model, row.effort)
        or not isinstance(before, dict)
        or not isinstance(after, dict)
    ):
        return "unknown"
    try:
        comparable = before.keys() == after.keys() and all(
            before[key]["reset_at"] == after[key]["reset_at"] for key in before
        )
        fell = [key for key in before if after[key]["remaining_pct"] < before[key]["remaining_pct"]]
    except (KeyError, TypeError):
        return "unknown"
    return str(fell[0]) if comparable and len(fell) == 1 else "unknown"
