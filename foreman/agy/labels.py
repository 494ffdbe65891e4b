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


def _read_store() -> dict[str, Any]:
    """Read the whole of labels.toml, and check that each capture has its labels."""
    path = store_path()
    document = files.read_store(path, "captures", FORMAT)
    entries = document["captures"]
    if not isinstance(entries, dict):
        raise _invalid_capture_error(path, slug="")
    for slug, entry in entries.items():
        if not _has_labels(entry):
            raise _invalid_capture_error(path, slug)
    return document


def _has_labels(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    labels = [entry.get("footer"), entry.get("transcript")]
    return all(label and isinstance(label, str) for label in labels)


def _invalid_capture_error(path: Path, slug: str) -> ForemanError:
    detail = f'{path}: [captures."{slug}"] needs a footer and a transcript label.'
    return ForemanError("config_error", detail, "Remove it, and capture the pair again.")


def captures() -> dict[str, Capture]:
    """Return the user's own captures, by catalog id."""
    return dict(_read_store()["captures"])


def admitted() -> dict[str, Labels]:
    """Return the labels of every admitted pair, by catalog id. The user's own outrank ours."""
    labels = dict(SHIPPED)
    for slug, capture in captures().items():
        labels[slug] = Labels(footer=capture["footer"], transcript=capture["transcript"])
    return labels


def uncaptured_error(tier: Tier) -> ForemanError:
    """Return the error for a pair that is not admitted."""
    detail = f"{tier.slug} is not admitted: its labels were never captured."
    advice = f"Run `agy-foreman capture {tier.flags}`, which spends no quota."
    return ForemanError("model_uncaptured", detail, advice)


def labels_for(tier: Tier) -> Labels:
    """Return a pair's labels, or raise an error if it is not admitted."""
    labels = admitted().get(tier.slug)
    if labels is None:
        raise uncaptured_error(tier)
    return labels


def admit(tier: Tier, labels: Labels, agy_version: str) -> Capture:
    """Store a pair's labels, and return what was stored."""
    import tomli_w  # slow to import, and only a capture writes

    capture = Capture(
        model=tier.model,
        footer=labels.footer,
        transcript=labels.transcript,
        agy_version=agy_version,
        captured=time.strftime("%Y-%m-%d"),
    )
    if tier.effort:
        capture["effort"] = tier.effort
    paths.config_dir().mkdir(parents=True, exist_ok=True)
    with files.Lock(paths.config_dir(), wait=True):
        document = _read_store()
        document["captures"][tier.slug] = capture
        files.replace(store_path(), tomli_w.dumps(document))
    return capture
