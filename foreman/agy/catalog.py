"""The account's models, as the library lists them."""

from typing import TypedDict

from foreman.agy import labels
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import PREFERENCES, preferred


class ListedModel(TypedDict):
    id: str
    label: str
    admitted: bool


class Catalog(TypedDict):
    """agy's version, the account's models, and the id that each tier takes."""

    agy: str
    models: list[ListedModel]
    tiers: dict[str, str | None]


def models(*, fresh: bool = True, inherit_auth: bool = False) -> Catalog:
    """List the account's models, and which of them each tier takes. It spends no quota.

    Args:
        fresh: Ask agy, though its answer of the last day is remembered.
        inherit_auth: Keep the API-key and project variables.
    """
    machine = Machine(inherit_auth=inherit_auth)
    version, listed, admitted = (
        machine.agy().version,
        machine.models(fresh=fresh),
        labels.admitted(),
    )
    return Catalog(
        agy=format_version(version),
        models=[ListedModel(id=id, label=listed[id], admitted=id in admitted) for id in listed],
        tiers={purpose: preferred(listed, purpose) for purpose in PREFERENCES},
    )
