"""Model labels. The footer writes `Name · high`; all other places write `Name (High)`."""

import re
from typing import NamedTuple

from foreman.antigravity_native.releases import CATALOG_ID, RECORDED_LABELS


class Labels(NamedTuple):
    footer: str
    transcript: str


SHIPPED = {model: Labels(label, label) for model, label in RECORDED_LABELS.items()}


def footer_spellings(catalog_label: str) -> tuple[str, ...]:
    """The footers that agree with a catalog label. Single-effort models keep their brackets."""
    name, _, variant = catalog_label.removesuffix(")").rpartition(" (")
    return (catalog_label, f"{name} · {variant.lower()}") if name else (catalog_label,)


def is_clipped(seen: str, expected: str) -> bool:
    return seen != expected and expected.startswith(seen.rstrip("…."))


def names_another_model(row_id: str, slug: str, catalog: frozenset[str]) -> bool:
    if row_id.removesuffix("-thinking") == slug.removesuffix("-thinking"):
        return False
    return row_id in catalog or re.fullmatch(CATALOG_ID, row_id) is not None
