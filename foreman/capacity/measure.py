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
from foreman.capacity.snapshot import QuotaSnapshot
from foreman.config import WorkerKind
from foreman.errors import ForemanError, usage_error
from foreman.model.values import Location
from foreman.system import paths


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
    config_file = configuration.load(config)
    hosts = [host] if isinstance(host, str) else host
    targets = remote.parse_targets(hosts, kind)
    path = _snapshot_path(snapshot)

    previous_data: dict[str, Any] = {}
    previous = QuotaSnapshot(agents={})
    if (snapshot or retry_failed) and path.exists():
        previous_data = snapshots.read_raw(path)
        previous = configuration.validate(QuotaSnapshot, previous_data, path)
        if "snapshots" in files.read_object(path):
            raise _host_state_error(path)

    now = datetime.now(UTC).isoformat(timespec="seconds")
    if targets:
        kinds = config_file.config.agy_kinds
        measured = _measure_remote(targets, kinds, now)
    else:
        kinds = config_file.require_agy_kinds()
        _check_host_is_local(transport)
        measured = _measure_local(kinds, previous, now, reuse_fresh=retry_failed)

    measurement = _merge(previous_data, measured, kinds, now)
    if snapshot:
        files.replace_json(path, measurement)
    elif not host:
        paths.state_folder()
        files.replace_json(path, measurement)
    return measurement


def _snapshot_path(explicit: Location | None) -> Path:
    """Return the snapshot to update, which must not be a file of the host foreman's."""
    path = paths.state_dir() / "snapshot.json"
    if explicit:
        path = Path(explicit)
    # The prefix also matches the files that the host keeps beside its state.
    if str(path.resolve()).startswith(str(paths.host_state())):
        raise _host_state_error(path)
    return path


def _host_state_error(path: Path) -> ForemanError:
    detail = f"{path} is the host foreman's own state, which is only ever read."
    return usage_error(detail, "Save the snapshot that its `measure` prints, and give that file.")


def _check_host_is_local(transport: str) -> None:
    if transport != "native" or host_foreman.is_remote():
        detail = "The host foreman is remote, and this machine's account says nothing about it."
        raise ForemanError("config_error", detail, "Measure that machine with --host TARGET.")


def _measure_local(
    kinds: Sequence[WorkerKind], previous: QuotaSnapshot, now: str, *, reuse_fresh: bool
) -> dict[str, QuotaRecord]:
    """Measure each window group once. A kind that stands for another machine is left alone."""
    remote_names = {name for name, record in previous.agents.items() if record.machine}
    local_kinds = [kind for kind in kinds if kind.name not in remote_names]

    stale_pools = set()
    for kind in local_kinds:
        if not reuse_fresh or not _is_reusable(kind, previous):
            stale_pools.add(kind.pool)
    reading_by_pool = {pool: _read_local_quota() for pool in sorted(stale_pools)}

    records = {}
    for kind in local_kinds:
        if kind.pool in stale_pools:
            records[kind.name] = _full_record(kind, reading_by_pool[kind.pool], now)
    return records


def _is_reusable(kind: WorkerKind, previous: QuotaSnapshot) -> bool:
    record = previous.agents.get(kind.name)
    if record is None or record.headroom is None:
        return False
    if record.kind != kind.kind or record.window_group != kind.window_group:
        return False
    return previous.is_fresh(kind.name)


def _read_local_quota() -> QuotaRecord:
    try:
        return _successful_reading(readings.read_windows(Machine()))
    except ForemanError as error:
        return _failed_reading(error)


def _measure_remote(
    targets: dict[str, str], kinds: Sequence[WorkerKind], now: str
) -> dict[str, QuotaRecord]:
    kind_by_name = {kind.name: kind for kind in kinds}
    answers = remote.read_all(set(targets.values()))
    records = {}
    for name, target in targets.items():
        answer = answers[target]
        if isinstance(answer, ForemanError):
            reading = _failed_reading(answer)
        else:
            reading = _successful_reading(answer)
        records[name] = _full_record(kind_by_name.get(name), reading, now)
        records[name]["machine"] = target
    return records


def _failed_reading(error: ForemanError) -> QuotaRecord:
    failure = Failure(code=error.code, message=str(error), details={})
    return QuotaRecord(windows=None, headroom_pct=None, error=failure)


def _successful_reading(windows: Sequence[Window]) -> QuotaRecord:
    active = {}
    for window in windows:
        if window.remaining_pct is not None:
            active[window.key] = WindowRecord(
                remaining_pct=window.remaining_pct,
                used_pct=round(100 - window.remaining_pct, 6),
                resets=window.resets,
            )
    limiting = min(active, key=lambda key: active[key]["remaining_pct"])
    return QuotaRecord(
        state="idle",
        pane_id=None,
        windows=active,
        disabled_windows=[window.key for window in windows if window.key not in active],
        headroom_pct=active[limiting]["remaining_pct"],
        limiting_window=limiting,
    )


def _full_record(kind: WorkerKind | None, reading: QuotaRecord, now: str) -> QuotaRecord:
    """Add the fields that the host expects in every record. A remote machine may have no kind."""
    record = QuotaRecord(
        kind=configuration.AGY,
        state=None,
        herdr_state=None,
        state_source=None,
        credits=None,
        plan=None,
    )
    record.update(reading)
    record.update(QuotaRecord(measured_at=now, window_group="", skipped=False, tier_billing={}))
    if kind is None:
        return record
    record["window_group"] = kind.window_group
    for name, row in kind.tiers.items():
        record["tier_billing"][name] = {
            "model": row.model,
            "effort": row.effort,
            "window": snapshots.billing_window(row),
        }
    return record


def _merge(
    previous: dict[str, Any],
    measured: dict[str, QuotaRecord],
    kinds: Sequence[WorkerKind],
    now: str,
) -> Measurement:
    """Return the previous snapshot with the new records in it. Unknown keys are kept."""
    agents = previous.get("agents", {}) | measured
    kept_names = agents.keys() - measured.keys()
    # The host dates every record by this, so it must not make the kept ones look fresh.
    measured_at = previous.get("measured_at") if kept_names else now
    merged = {
        "measurement_context_sha256": None,
        **previous,
        "schema_version": snapshots.SCHEMA,
        "measured_at": measured_at,
        "reused_agents": [kind.name for kind in kinds if kind.name in kept_names],
        "agents": agents,
        "failed_agents": [name for name, record in agents.items() if record.get("error")],
    }
    return cast(Measurement, merged)
