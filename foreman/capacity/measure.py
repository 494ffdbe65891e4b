"""Measuring the quota into the host foreman's snapshot."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from foreman import config as configuration
from foreman import files
from foreman.agy.machine import Machine
from foreman.antigravity_native.usage_window import Window
from foreman.capacity import host as host_foreman
from foreman.capacity import readings, remote
from foreman.capacity import snapshot as snapshots
from foreman.capacity.records import Failure, Measurement, QuotaRecord, WindowRecord
from foreman.config import WorkerKind
from foreman.errors import ForemanError, usage_error
from foreman.model.values import Location
from foreman.system import paths


def saved_snapshot() -> Path:
    return paths.state_dir() / "snapshot.json"


def _refuse_remote(transport: str) -> None:
    if transport != "native" or host_foreman.is_remote():
        detail = "The host foreman is remote, and this machine's account says nothing about it."
        raise ForemanError("config_error", detail, "Measure that machine with --host TARGET.")


def _unavailable(error: ForemanError) -> QuotaRecord:
    failure = Failure(code=error.code, message=str(error), details={})
    return QuotaRecord(windows=None, headroom_pct=None, error=failure)


def _available(windows: Sequence[Window]) -> QuotaRecord:
    live = {
        key: WindowRecord(remaining_pct=left, used_pct=round(100 - left, 6), resets=resets)
        for key, left, resets in windows
        if left is not None
    }
    limiting = min(live, key=lambda key: live[key]["remaining_pct"])
    return QuotaRecord(
        state="idle",
        pane_id=None,
        windows=live,
        disabled_windows=[window.key for window in windows if window.key not in live],
        headroom_pct=live[limiting]["remaining_pct"],
        limiting_window=limiting,
    )


def _look_up() -> QuotaRecord:
    try:
        return _available(readings.read_windows(Machine()))
    except ForemanError as error:
        return _unavailable(error)


def _record(kind: WorkerKind | None, reading: QuotaRecord, now: str) -> QuotaRecord:
    rows = kind.tiers if kind else {}
    empty = QuotaRecord(state=None, herdr_state=None, state_source=None, credits=None, plan=None)
    return {
        "kind": configuration.AGY,
        **empty,
        **reading,
        "measured_at": now,
        "window_group": kind.window_group if kind else "",
        "skipped": False,
        "tier_billing": {
            name: {
                "model": row.model,
                "effort": row.effort,
                "window": snapshots.billing_window(row),
            }
            for name, row in rows.items()
        },
    }


def _is_reusable(kind: WorkerKind, earlier: snapshots.Snapshot) -> bool:
    reading = earlier.agents.get(kind.name)
    return (
        reading is not None
        and (reading.kind, reading.window_group) == (kind.kind, kind.window_group)
        and reading.headroom is not None
        and earlier.is_fresh(kind.name)
    )


def _measure_here(
    kinds: Sequence[WorkerKind], earlier: snapshots.Snapshot | None, reuse: bool, now: str
) -> dict[str, QuotaRecord]:
    """Measure each window group once. A kind that stands for another machine is left alone."""
    elsewhere = {name for name, one in earlier.agents.items() if one.machine} if earlier else set()
    kinds = [kind for kind in kinds if kind.name not in elsewhere]
    stale = {kind.pool for kind in kinds if not (reuse and earlier and _is_reusable(kind, earlier))}
    by_pool = {pool: _look_up() for pool in sorted(stale)}
    return {
        kind.name: _record(kind, by_pool[kind.pool], now) for kind in kinds if kind.pool in stale
    }


def _measure_there(
    targets: dict[str, str], kinds: Sequence[WorkerKind], now: str
) -> dict[str, QuotaRecord]:
    by_name, found = {kind.name: kind for kind in kinds}, remote.read_all(set(targets.values()))
    records = {}
    for name, target in targets.items():
        answer = found[target]
        reading = _unavailable(answer) if isinstance(answer, ForemanError) else _available(answer)
        records[name] = _record(by_name.get(name), reading, now) | QuotaRecord(machine=target)
    return records


def measure(
    *,
    config: Location | None = None,
    snapshot: Location | None = None,
    retry_failed: bool = False,
    transport: str = "native",
    host: str | Sequence[str] = (),
    kind: str | None = None,
) -> Measurement:
    """Read the remaining quota, which spends none. A failure stays in its record.

    Args:
        config: The config to use in place of the usual one.
        snapshot: A file to update, keeping other providers' records.
        retry_failed: Measure only what is missing, failed or stale.
        transport: The host foreman's transport; only "native" is measured.
        host: Measure these machines through ssh instead. `KIND=TARGET` names a record.
        kind: The record's name, where there is one host.
    """
    loaded = configuration.load(config)
    targets = remote.named_targets([host] if isinstance(host, str) else host, kind)
    path = Path(snapshot) if snapshot else saved_snapshot()
    if str(path.resolve()).startswith(str(paths.host_state())):  # or a file beside it
        raise _hosts_own(path)
    data: dict[str, Any] = {}
    earlier = None
    if (snapshot or retry_failed) and path.exists():
        data, earlier = snapshots.read(path)
        if "snapshots" in files.read_object(path):
            raise _hosts_own(path)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    kinds = loaded.config.agy_kinds if targets else loaded.agy_kinds()
    if targets:
        measured = _measure_there(targets, kinds, now)
    else:
        _refuse_remote(transport)
        measured = _measure_here(kinds, earlier, retry_failed, now)
    agents = data.get("agents", {}) | measured
    result = {"measurement_context_sha256": None} | data
    result |= {
        "schema_version": snapshots.SCHEMA,
        # The host dates every record by this, so it must not make kept ones look fresh.
        "measured_at": now if len(agents) == len(measured) else data.get("measured_at"),
        "reused_agents": [one.name for one in kinds if one.name in agents.keys() - measured.keys()],
        "agents": agents,
        "failed_agents": [name for name, record in agents.items() if record.get("error")],
    }
    if snapshot:
        files.replace_json(path, result)
    elif not host:
        paths.state_folder()
        files.replace_json(path, result)
    return cast(Measurement, result)


def _hosts_own(path: Path) -> ForemanError:
    detail = f"{path} is the host foreman's own state, which is only ever read."
    return usage_error(detail, "Save the snapshot that its `measure` prints, and give that file.")


def own_failure(measurement: Measurement) -> Failure | None:
    """Give the first error among agy's records; other providers' are not ours to report."""
    ours = (one for one in measurement["agents"].values() if one.get("kind") == configuration.AGY)
    return next(filter(None, (record.get("error") for record in ours)), None)
