"""The host foreman's holds and qualification table. Its state is only ever read."""

from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.rounds import Seat
from foreman.system import paths
from foreman.tiers import Tier

_CAPABILITIES = {
    "build": "implementation",
    "fix": "implementation",
    "mechanical": "mechanical-execution",
    "release_mechanics": "mechanical-execution",
    "test_plan": "independent-defect-detection",
    "advisor": "advisory-synthesis",
    "investigator": "causal-investigation",
}


def _sidecar(topic: str) -> dict[str, Any]:
    path = Path(f"{paths.host_state()}.{topic}.json")
    return files.read_object(path, "config_error") if path.exists() else {}


def _objects(listed: object) -> list[dict[str, Any]]:
    if isinstance(listed, dict):
        listed = list(listed.values())
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def refuse_under_hold() -> None:
    for hold in _objects(_sidecar("supervision").get("holds")):
        if hold.get("resumed_at") is None:
            until = hold.get("resume_condition") or "it is resumed"
            detail = f"The host foreman's hold {hold.get('id')} is open until: {until}."
            raise ForemanError("hold_open", detail)


def is_remote() -> bool:
    """Whether the host foreman drives the workers of another machine."""
    binding = _sidecar("supervision").get("binding")
    identity = binding.get("identity") if isinstance(binding, dict) else None
    return isinstance(identity, dict) and identity.get("kind") == "attested-remote"


def inadequacy(tier: Tier, seat: Seat) -> str | None:
    """Say why the host bars a pair. Only the verdict `inadequate` does; an unknown one does not."""
    capability = _CAPABILITIES.get(seat.role) or _CAPABILITIES.get(seat.round)
    barred = (tier.model, tier.effort or "default", capability, "inadequate")
    for entry in _objects(_sidecar("capabilities").get("entries")):
        effort = entry.get("effort") or "default"
        if (entry.get("model"), effort, entry.get("capability"), entry.get("verdict")) == barred:
            return f"the host's qualification table rates {tier.model} inadequate for {capability}"
    return None


def refuse_seat(seat: Seat, tier: Tier | None = None) -> None:
    """Apply the host's rules to work that agy is about to take."""
    if objection := seat.agy_objection or (tier and inadequacy(tier, seat)):
        raise ForemanError("tier_refused", f"Refused: {objection}.")
    refuse_under_hold()
