"""Proposing a worker kind from the account's catalog."""

from collections.abc import Iterable
from typing import Any

from foreman import files, tiers
from foreman.antigravity_native import releases
from foreman.capacity.profile import purpose_of
from foreman.errors import ForemanError
from foreman.system import paths


def propose(model_ids: Iterable[str]) -> dict[str, Any]:
    """Return a `worker_kinds` element that has the preferred listed model in each row."""
    usable = [model for model in model_ids if _has_known_effort(model)]
    element = files.read_object(paths.EXAMPLE_PROFILE)
    for row_name in element["tiers"]:
        choice = releases.preferred(usable, purpose_of(row_name))
        if not choice:
            raise ForemanError("model_unlisted", "The account lists no model that a row can use.")
        tier = tiers.listed_tier(choice)
        row = {"model": tier.model}
        if tier.effort:
            row["effort"] = tier.effort
        element["tiers"][row_name] = row
    return element


def propose_for_host(model_ids: Iterable[str]) -> dict[str, Any] | None:
    """Return an element that the host will launch, or None if no model it knows is listed."""
    known = [model for model in model_ids if model in releases.RECORDED_LABELS]
    if not known:
        return None
    return propose(known)


def _has_known_effort(model: str) -> bool:
    """Return whether the id alone says which effort to use, or that the model takes none."""
    return releases.takes_no_effort(model) or bool(releases.effort_in(model))
