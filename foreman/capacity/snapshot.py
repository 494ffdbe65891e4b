"""The host foreman's quota snapshot, schema 6."""

import time
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from foreman import config, files
from foreman.capacity.times import timestamp
from foreman.errors import ForemanError
from foreman.system import paths

SCHEMA = 6
FRESH_SECONDS = 15 * 60


class _SnapshotWindow(config.Document):
    """One quota window of a record."""

    remaining_pct: float = 100
    resets: str | None = None


class SnapshotRecord(config.Document):
    """One worker kind's quota, as we or the host measured it."""

    kind: str = ""
    machine: str | None = None
    window_group: str = ""
    headroom_pct: Annotated[float, Field(ge=0, le=100)] | None = None
    windows: dict[str, _SnapshotWindow] | None = None
    skipped: bool = False
    error: dict[str, Any] | None = None
    measured_at: str | None = None

    @property
    def headroom(self) -> float | None:
        """The percentage left, or None if the measurement failed or was skipped."""
        if self.error or self.skipped:
            return None
        return self.headroom_pct

    @property
    def has_reset(self) -> bool:
        """Whether a window that had been drawn on has been reset since this measurement."""
        windows = self.windows or {}
        for window in windows.values():
            if window.remaining_pct < 100:
                resets_at = timestamp(window.resets)
                if resets_at and resets_at <= time.time():
                    return True
        return False


class QuotaSnapshot(config.Document):
    """Every worker kind's quota, by the kind's name."""

    schema_version: int = SCHEMA
    measured_at: str | None = None
    agents: dict[str, SnapshotRecord]

    def is_fresh(self, name: str) -> bool:
        """Return whether a kind's record is recent, and no reset has made it out of date."""
        record = self.agents[name]
        measured_at = timestamp(record.measured_at or self.measured_at)
        if measured_at is None:
            return False
        age = time.time() - measured_at
        return 0 <= age < FRESH_SECONDS and not record.has_reset

    def updated_by(self, newer: "QuotaSnapshot") -> "QuotaSnapshot":
        """Return a copy in which the newer snapshot's records replace ours of the same name."""
        return QuotaSnapshot(measured_at=self.measured_at, agents=self.agents | newer.agents)


def read(path: Path) -> QuotaSnapshot:
    """Read and validate a snapshot, or the newest snapshot in the host's state file."""
    return config.validate(QuotaSnapshot, read_raw(path), path)


def read_raw(path: Path) -> dict[str, Any]:
    """Return the JSON that `read` would validate."""
    data = files.read_object(path, "config_error")
    stored = data.get("snapshots")
    is_host_state = "agents" not in data and isinstance(stored, list)
    if not is_host_state:
        return data
    if not stored:
        raise ForemanError("config_error", f"{path} has no snapshot.", "Run the host's measure.")
    newest: dict[str, Any] = stored[-1]
    return newest


def read_newest_of_host() -> QuotaSnapshot | None:
    """Return the host foreman's newest snapshot, or None if it has none."""
    path = paths.host_state()
    if not path.exists():
        return None
    if not files.read_object(path, "config_error").get("snapshots"):
        return None
    return read(path)


def billing_window(row: config.TierRow) -> str:
    """Return the window that an isolated measurement saw this row spend, or `unknown`."""
    evidence = row.billing_evidence or {}
    claimed = (evidence.get("isolated"), evidence.get("model"), evidence.get("effort"))
    if claimed != (True, row.model, row.effort):
        return "unknown"
    before = evidence.get("before")
    after = evidence.get("after")
    if not isinstance(before, dict) or not isinstance(after, dict):
        return "unknown"
    if before.keys() != after.keys():
        return "unknown"

    spent_windows = []
    try:
        for key in before:
            if before[key]["reset_at"] != after[key]["reset_at"]:
                return "unknown"
            if after[key]["remaining_pct"] < before[key]["remaining_pct"]:
                spent_windows.append(key)
    except (KeyError, TypeError):
        return "unknown"
    if len(spent_windows) != 1:
        return "unknown"
    return str(spent_windows[0])
