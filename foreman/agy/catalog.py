"""The account's models, as the library lists them."""

from typing import TypedDict

from foreman.agy import labels
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import PREFERENCES, preferred


class ListedModel(TypedDict):
    """One model of the account. It is admitted once its labels have been captured."""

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
    version = machine.agy().version
    labels_by_id = machine.models(fresh=fresh)
    admitted = labels.admitted()
    listed = [
        ListedModel(id=model, label=label, admitted=model in admitted)
        for model, label in labels_by_id.items()
    ]
    return Catalog(
        agy=format_version(version),
        models=listed,
        tiers={purpose: preferred(labels_by_id, purpose) for purpose in PREFERENCES},
    )
