"""Model labels. The footer writes `Name · high`; all other places write `Name (High)`."""

import re
from typing import NamedTuple


class Labels(NamedTuple):
    footer: str
    transcript: str


SHIPPED = {
    model: Labels(label, label)
    for model, label in {
        "claude-opus-4-6-thinking": "Claude Opus 4.6 (Thinking)",
        "claude-sonnet-4-6": "Claude Sonnet 4.6 (Thinking)",
    }.items()
}

EFFORTS = ("low", "medium", "high", "xhigh", "max")

# The shapes that catalogs use. Internal ids (`...-tiered-high`, `MODEL_...`) match none of them.
_CATALOG_ID = (
    rf"(?:gemini-[\d.]+-[a-z]+|gpt-oss-\d+b)-(?:{'|'.join(EFFORTS)})"
    rf"|claude-[a-z]+-\d+(?:-\d+)?(?:-(?:thinking|{'|'.join(EFFORTS)}))?"
)


def footer_spellings(catalog_label: str) -> tuple[str, ...]:
    """The footers that agree with a catalog label. Single-effort models keep their brackets."""
    name, _, variant = catalog_label.removesuffix(")").rpartition(" (")
    return (catalog_label, f"{name} · {variant.lower()}") if name else (catalog_label,)


def is_clipped(seen: str, expected: str) -> bool:
    return seen != expected and expected.startswith(seen.removesuffix("…"))


def names_another_model(row_id: str, slug: str, catalog: frozenset[str]) -> bool:
    if row_id.removesuffix("-thinking") == slug.removesuffix("-thinking"):
        return False
    return row_id in catalog or re.fullmatch(_CATALOG_ID, row_id) is not None
