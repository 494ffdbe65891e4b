"""The host foreman's holds and qualification table. Its state is only ever read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreman import files, paths
from foreman.errors import ForemanError
from foreman.tiers import Seat, Tier

_CAPABILITIES = {
    "build": "implementation",
    "fix": "implementation",
    "mechanical": "mechanical-execution",
    "release_mechanics": "mechanical-execution",
    "test_plan": "independent-defect-detection",
    "advisor": "advisory-synthesis",
    "investigator": "causal-investigation",
}


def _sidecars(topic: str) -> Iterator[dict[str, Any]]:
    state = paths.host_state()
    for path in (Path(f"{state}.{topic}.json"), state.with_suffix(f".{topic}.json")):
        if path.exists():
            yield files.read_object(path, "config_error")


def _objects(listed: object) -> list[dict[str, Any]]:
    items = (
        listed.values() if isinstance(listed, dict) else listed if isinstance(listed, list) else ()
    )
    return [item for item in items if isinstance(item, dict)]


def refuse_under_hold() -> None:
    for sidecar in _sidecars("supervision"):
        for hold in _objects(sidecar.get("holds")):
            if hold.get("resumed_at") is None:
                until = hold.get("resume_condition") or "it is resumed"
                detail = f"The host foreman's hold {hold.get('id')} is open until: {until}."
                raise ForemanError("hold_open", detail)


def inadequacy(tier: Tier, seat: Seat) -> str | None:
    """Only the verdict `inadequate` bars a pair; a missing or unknown one does not."""
    capability = _CAPABILITIES.get(seat.role) or _CAPABILITIES.get(seat.round)
    barred = (tier.model, tier.effort or "default", capability, "inadequate")
    for sidecar in _sidecars("capabilities"):
        for entry in _objects(sidecar.get("entries")):
            effort = entry.get("effort") or "default"
            if (
                entry.get("model"),
                effort,
                entry.get("capability"),
                entry.get("verdict"),
            ) == barred:
                return (
                    f"the host's qualification table rates {tier.model} inadequate for {capability}"
                )
    return None
