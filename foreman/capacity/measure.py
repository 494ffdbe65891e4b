"""Reading the account's quota, with no pane and no model turn."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from foreman import config as configuration
from foreman import files, paths
from foreman.agy.binary import Agy
from foreman.agy.probes import probe
from foreman.antigravity_native import catalog, notices, usage
from foreman.capacity import snapshot as snapshots
from foreman.config import Loaded, WorkerKind
from foreman.errors import ForemanError

_SECONDS = 45  # one host needed 30
_LOCAL = (None, False, "", "native", "local")


def saved_snapshot() -> Path:
    return paths.state_dir() / "snapshot.json"


def read_windows() -> list[usage.Window]:
    agy = Agy.find()
    agy.require(catalog.FREE_USAGE, "Reading /usage without a model turn")
    output = probe([agy.path, *usage.ARGUMENTS, "--print-timeout", f"{_SECONDS}s"], _SECONDS + 2)
    if output.exit_status:
        said = notices.quoted(output.stderr or output.stdout)
        known = notices.recognise(output.stderr + output.stdout)
        raise known or ForemanError("quota_unavailable", f'/usage failed: "{said}"')
    return usage.parse_usage(output.stdout)


def _refuse_remote(loaded: Loaded, transport: str) -> None:
    settings: list[tuple[str, object]] = [("--transport", transport)]
    for holder in (loaded.config, *loaded.config.agy_kinds):
        extra = holder.model_extra or {}
        settings += [(key, extra.get(key)) for key in ("transport", "remote", "machine")]
    for key, value in settings:
        if (value.get("mode", value) if isinstance(value, dict) else value) not in _LOCAL:
            detail = (
                f"{key} is {value!r}, and this machine's account says nothing about a remote one."
            )
            raise ForemanError("config_error", detail, "Measure on that machine.")


def _look_up() -> dict[str, Any]:
    """The part of a record that all kinds of one window group share."""
    try:
        windows = read_windows()
    except ForemanError as error:
        failure = {"code": error.code, "message": str(error), "details": {}}
        return {"windows": None, "headroom_pct": None, "error": failure}
    live = {
        key: {"remaining_pct": left, "used_pct": round(100 - left, 6), "resets": resets}
        for key, left, resets in windows
        if left is not None
    }
    limiting = min(live, key=lambda key: live[key]["remaining_pct"] or 0)
    return {
        "pane_id": None,
        "windows": live,
        "disabled_windows": [window.key for window in windows if window.key not in live],
        "headroom_pct": live[limiting]["remaining_pct"],
        "limiting_window": limiting,
    }


def _record(kind: WorkerKind, reading: dict[str, Any]) -> dict[str, Any]:
    return {
        "kind": kind.kind,
        **dict.fromkeys(("state", "herdr_state", "state_source", "credits", "plan")),
        **reading,
        "window_group": kind.window_group,
        "skipped": False,
        "tier_billing": {
            name: {
                "model": row.model,
                "effort": row.effort,
                "window": snapshots.billing_window(row),
            }
            for name, row in kind.tiers.items()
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


def measure(
    *,
    config: str | Path | None = None,
    snapshot: str | Path | None = None,
    retry_failed: bool = False,
    transport: str = "native",
) -> dict[str, Any]:
    """Measure each agy window group once, and save the snapshot. A failure stays in its record."""
    loaded = configuration.load(config)
    kinds = loaded.agy_kinds()
    _refuse_remote(loaded, transport)
    path = Path(snapshot) if snapshot else saved_snapshot()
    data, earlier = (
        snapshots.read(path) if (snapshot or retry_failed) and path.exists() else ({}, None)
    )
    stale = {k.pool for k in kinds if not (retry_failed and earlier and _is_reusable(k, earlier))}
    now = datetime.now(UTC).isoformat(timespec="seconds")
    readings = {pool: _look_up() | {"measured_at": now} for pool in sorted(stale)}
    measured = {
        kind.name: _record(kind, readings[kind.pool]) for kind in kinds if kind.pool in stale
    }
    agents = data.get("agents", {}) | measured
    result = (
        {"measurement_context_sha256": None}
        | data
        | {
            "schema_version": snapshots.SCHEMA,
            # The host dates every record by this, so it must not make kept ones look fresh.
            "measured_at": now if len(agents) == len(measured) else data["measured_at"],
            "reused_agents": [kind.name for kind in kinds if kind.name not in measured],
            "agents": agents,
            "failed_agents": [name for name, record in agents.items() if record.get("error")],
        }
    )
    if not snapshot:
        paths.state_folder()
    if not path.resolve().is_relative_to(paths.host_state().parent.resolve()):
        files.replace_json(path, result)
    return result


def own_failure(snapshot: dict[str, Any]) -> dict[str, Any] | None:
    """The first error among agy's records; other providers' failures are not ours to report."""
    ours = (
        record for record in snapshot["agents"].values() if record.get("kind") == configuration.AGY
    )
    return next((record["error"] for record in ours if record.get("error")), None)
