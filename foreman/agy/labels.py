"""The captured labels that admit a (model, effort) pair."""

import time
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from foreman import files
from foreman.antigravity_native.labels import SHIPPED, Labels
from foreman.errors import ForemanError
from foreman.system import paths
from foreman.tiers import Tier

FORMAT = 1


class Capture(TypedDict):
    """The labels of one model and effort, as stored."""

    model: str
    effort: NotRequired[str]
    footer: str
    transcript: str
    agy_version: str
    captured: str


def store_path() -> Path:
    return paths.config_dir() / "labels.toml"


def _document() -> dict[str, Any]:
    path = store_path()
    document = files.read_store(path, "captures", FORMAT)
    entries = document["captures"]
    for slug, entry in entries.items() if isinstance(entries, dict) else [("", None)]:
        fields = [entry.get(name) for name in Labels._fields] if isinstance(entry, dict) else [None]
        if not all(field and isinstance(field, str) for field in fields):
            detail = f'{path}: [captures."{slug}"] needs a footer and a transcript label.'
            raise ForemanError("config_error", detail, "Remove it, and capture the pair again.")
    return document


def captures() -> dict[str, Capture]:
    """The user's own captures, by catalog id."""
    return dict(_document()["captures"])


def admitted() -> dict[str, Labels]:
    own = {slug: Labels(entry["footer"], entry["transcript"]) for slug, entry in captures().items()}
    return SHIPPED | own


def uncaptured(tier: Tier) -> ForemanError:
    detail = f"{tier.slug} is not admitted: its labels were never captured."
    advice = f"Run `agy-foreman capture {tier.flags}`, which spends no quota."
    return ForemanError("model_uncaptured", detail, advice)


def labels_for(tier: Tier) -> Labels:
    if labels := admitted().get(tier.slug):
        return labels
    raise uncaptured(tier)


def admit(tier: Tier, labels: Labels, agy_version: str) -> Capture:
    """Store a pair's labels; gives what was stored."""
    import tomli_w

    entry = Capture(
        model=tier.model,
        footer=labels.footer,
        transcript=labels.transcript,
        agy_version=agy_version,
        captured=time.strftime("%Y-%m-%d"),
    )
    if tier.effort:
        entry["effort"] = tier.effort
    paths.config_dir().mkdir(parents=True, exist_ok=True)
    with files.Lock(paths.config_dir(), wait=True):
        document = _document()
        document["captures"][tier.slug] = entry
        files.replace(store_path(), tomli_w.dumps(document))
    return entry
