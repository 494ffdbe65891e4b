"""The typed results of `measure` and `plan`. They are dicts, in the host foreman's shapes."""

from typing import Any, TypedDict


class WindowRecord(TypedDict):
    """One quota window, and when it resets."""

    remaining_pct: float
    used_pct: float
    resets: str | None


class Failure(TypedDict):
    """Why a worker kind's quota could not be read."""

    code: str
    message: str
    details: dict[str, Any]


class QuotaRecord(TypedDict, total=False):
    """One worker kind's quota. Where it is unavailable, `error` says why and there is no number."""

    kind: str
    machine: str
    state: str | None
    herdr_state: str | None
    state_source: str | None
    credits: None
    plan: None
    pane_id: str | None
    windows: dict[str, WindowRecord] | None
    disabled_windows: list[str]
    headroom_pct: float | None
    limiting_window: str
    error: Failure
    measured_at: str
    window_group: str
    skipped: bool
    tier_billing: dict[str, dict[str, str | None]]


class Measurement(TypedDict):
    """The host foreman's snapshot, with a record in `agents` for each worker kind."""

    schema_version: int
    measured_at: str
    measurement_context_sha256: str | None
    reused_agents: list[str]
    agents: dict[str, QuotaRecord]
    failed_agents: list[str]


class Candidate(TypedDict):
    """Whether one worker kind may take a role, and why it was or was not chosen."""

    eligible: bool
    headroom_pct: float | None
    reason: str | None


class Seating(TypedDict):
    """Who takes one role, and why each other worker kind does not."""

    role: str
    round: str
    cost: float
    worker_kind: str | None
    kind: str | None
    tier: dict[str, Any] | None
    candidates: dict[str, Candidate]


class Plan(TypedDict):
    """A seat for each role, in the order in which they were asked for."""

    measured_at: str | None
    stale: list[str]
    seats: list[Seating]
    unseated: list[str]


def agy_records(measurement: Measurement) -> dict[str, QuotaRecord]:
    """Return agy's records, by name. Other providers' are not ours to report."""
    records = measurement["agents"]
    return {name: record for name, record in records.items() if record.get("kind") == "agy"}
