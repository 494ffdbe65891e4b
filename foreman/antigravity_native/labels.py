"""Model labels. The footer writes `Name · high`; all other places write `Name (High)`."""

import re
from typing import NamedTuple

from foreman.antigravity_native.releases import CATALOG_ID, RECORDED_LABELS


class Labels(NamedTuple):
    """How agy names one model and effort, in its footer and in its transcript."""

    footer: str
    transcript: str


SHIPPED = {model: Labels(label, label) for model, label in RECORDED_LABELS.items()}


def footer_spellings(catalog_label: str) -> tuple[str, ...]:
    """Return the footer labels that agree with a catalog label.

    The catalog's own spelling is among them, since single-effort models keep their brackets.
    """
    name, _, variant = catalog_label.removesuffix(")").rpartition(" (")
    if not name:
        return (catalog_label,)
    return (catalog_label, f"{name} · {variant.lower()}")


def is_clipped(seen: str, expected: str) -> bool:
    """Return whether `seen` is only the start of `expected`, as on a narrow screen."""
    return seen != expected and expected.startswith(seen.rstrip("…."))


def names_another_model(row_id: str, slug: str, catalog: frozenset[str]) -> bool:
    """Return whether a transcript row's model id is that of a catalog model other than `slug`."""
    if row_id.removesuffix("-thinking") == slug.removesuffix("-thinking"):
        return False
    return row_id in catalog or re.fullmatch(CATALOG_ID, row_id) is not None
