"""The host foreman's quota snapshot, schema 6."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from foreman import config, files
from foreman.capacity.times import timestamp as timestamp
from foreman.errors import ForemanError
from foreman.system import paths

SCHEMA = 6
FRESH_SECONDS = 15 * 60


class _Window(config.Document):
    remaining_pct: float = 100
    resets: str | None = None


class Reading(config.Document):
    kind: str = ""
    machine: str | None = None
    window_group: str = ""
    headroom_pct: Annotated[float, Field(ge=0, le=100)] | None = None
    windows: dict[str, _Window] | None = None
    skipped: bool = False
    error: dict[str, Any] | None = None
    measured_at: str | None = None

    @property
    def headroom(self) -> float | None:
        return None if self.error or self.skipped else self.headroom_pct

    @property
    def has_reset(self) -> bool:
        """Whether a window that had been drawn on has been reset since this reading."""
        used = [one for one in (self.windows or {}).values() if one.remaining_pct < 100]
        return any((timestamp(one.resets) or math.inf) <= time.time() for one in used)


class Snapshot(config.Document):
    schema_version: int = SCHEMA
    measured_at: str | None = None
    agents: dict[str, Reading]

    def is_fresh(self, name: str) -> bool:
        reading = self.agents[name]
        taken = timestamp(reading.measured_at or self.measured_at)
        is_recent = taken is not None and 0 <= time.time() - taken < FRESH_SECONDS
        return is_recent and not reading.has_reset

    def updated_by(self, newer: "Snapshot") -> "Snapshot":
        return Snapshot(measured_at=self.measured_at, agents=self.agents | newer.agents)


def read(path: Path) -> tuple[dict[str, Any], Snapshot]:
    """Read a snapshot, or the newest in the host's state; gives it as it is, and checked."""
    data = files.read_object(path, "config_error")
    if "agents" not in data and isinstance(stored := data.get("snapshots"), list):
        if not stored:
            raise ForemanError(
                "config_error", f"{path} has no snapshot.", "Run the host's measure."
            )
        data = stored[-1]
    return data, config.validated(Snapshot, data, path)


def newest_of_host() -> Snapshot | None:
    path = paths.host_state()
    has_one = path.exists() and files.read_object(path, "config_error").get("snapshots")
    return read(path)[1] if has_one else None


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
