"""The host foreman's holds and qualification table. Its state is only ever read."""

from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.rounds import Seat
from foreman.system import paths
from foreman.tiers import Tier

# The capability of the host's qualification table that each round or role needs.
_CAPABILITIES = {
    "build": "implementation",
    "fix": "implementation",
    "mechanical": "mechanical-execution",
    "release_mechanics": "mechanical-execution",
    "test_plan": "independent-defect-detection",
    "advisor": "advisory-synthesis",
    "investigator": "causal-investigation",
}


def check_seat(seat: Seat, tier: Tier | None = None) -> None:
    """Raise if the host's rules forbid agy to take this work."""
    reason = seat.agy_objection
    if not reason and tier:
        reason = disqualification(tier, seat)
    if reason:
        raise ForemanError("tier_refused", f"Refused: {reason}.")
    check_no_open_hold()


def check_no_open_hold() -> None:
    """Raise if the host foreman has put all work on hold."""
    for hold in _objects_in(_read_sidecar("supervision").get("holds")):
        if hold.get("resumed_at") is None:
            until = hold.get("resume_condition") or "it is resumed"
            detail = f"The host foreman's hold {hold.get('id')} is open until: {until}."
            raise ForemanError("hold_open", detail)


def is_remote() -> bool:
    """Return whether the host foreman drives the workers of another machine."""
    binding = _read_sidecar("supervision").get("binding")
    if not isinstance(binding, dict):
        return False
    identity = binding.get("identity")
    return isinstance(identity, dict) and identity.get("kind") == "attested-remote"


def disqualification(tier: Tier, seat: Seat) -> str | None:
    """Return why the host bars this model and effort from the seat, or None if it does not.

    Only the verdict `inadequate` bars them. An unknown verdict does not.
    """
    capability = _CAPABILITIES.get(seat.role) or _CAPABILITIES.get(seat.round)
    for entry in _objects_in(_read_sidecar("capabilities").get("entries")):
        if not _is_about(entry, tier):
            continue
        if entry.get("capability") == capability and entry.get("verdict") == "inadequate":
            return f"the host's qualification table rates {tier.model} inadequate for {capability}"
    return None


def _is_about(entry: dict[str, Any], tier: Tier) -> bool:
    rated_effort = entry.get("effort") or "default"
    wanted_effort = tier.effort or "default"
    return entry.get("model") == tier.model and rated_effort == wanted_effort


def _read_sidecar(topic: str) -> dict[str, Any]:
    """Read one of the files beside the host's state file. A missing one is empty."""
    path = Path(f"{paths.host_state()}.{topic}.json")
    if not path.exists():
        return {}
    return files.read_object(path, "config_error")


def _objects_in(collection: object) -> list[dict[str, Any]]:
    """Return the JSON objects among the items of a list or the values of a dict."""
    if isinstance(collection, dict):
        collection = list(collection.values())
    if not isinstance(collection, list):
        return []
    return [item for item in collection if isinstance(item, dict)]
