"""Proposing a worker kind from the account's catalog."""

from collections.abc import Iterable
from typing import Any

from foreman import files, tiers
from foreman.antigravity_native import releases
from foreman.capacity.profile import purpose_of
from foreman.errors import ForemanError
from foreman.system import paths


def propose(ids: Iterable[str]) -> dict[str, Any]:
    """Make a `worker_kinds` element whose rows follow the preference table."""
    usable = [id for id in ids if releases.takes_no_effort(id) or releases.effort_in(id)]
    element = files.read_object(paths.EXAMPLE_PROFILE)
    for row in element["tiers"]:
        if not (choice := releases.preferred(usable, purpose_of(row))):
            raise ForemanError("model_unlisted", "The account lists no model that a row can use.")
        model, effort = tiers.listed_tier(choice)
        element["tiers"][row] = {"model": model, "effort": effort} if effort else {"model": model}
    return element


def propose_for_host(ids: Iterable[str]) -> dict[str, Any] | None:
    """Make one that the host will launch. None if neither model that it knows is listed."""
    known = [id for id in ids if id in releases.RECORDED_LABELS]
    return propose(known) if known else None
