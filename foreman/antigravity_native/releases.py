"""What differs between agy's releases: its features by version, and its model families."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Version = tuple[int, ...]
Feature = Literal["model flag", "free usage", "settings flag", "waits for tasks"]

FIRST_VERSION: dict[Feature, Version] = {
    "model flag": (1, 1, 10),  # before it, --model could be ignored: our minimum
    "free usage": (1, 1, 11),  # before it, `-p /usage` is sent to the model
    "settings flag": (1, 4, 10),  # before it, nothing can pin what a worker may do
    "waits for tasks": (1, 5, 0),  # before it, print mode left when the first reply came
}
NEWEST_KNOWN = max(FIRST_VERSION.values())


def has(version: Version, feature: Feature) -> bool:
    """Return whether this version of agy has the feature."""
    return version >= FIRST_VERSION[feature]


EFFORTS = ("low", "medium", "high", "xhigh", "max")

# The labels that are recorded for footer and transcript alike. The host foreman knows only these.
RECORDED_LABELS = {
    "claude-opus-4-6-thinking": "Claude Opus 4.6 (Thinking)",
    "claude-sonnet-4-6": "Claude Sonnet 4.6 (Thinking)",
}

# The shapes that catalogs use. Internal ids (`...-tiered-high`, `MODEL_...`) match none of them.
CATALOG_ID = (
    rf"(?:gemini-[\d.]+-[a-z]+|gpt-oss-\d+b)-(?:{'|'.join(EFFORTS)})"
    rf"|claude-[a-z]+-\d+(?:-\d+)?(?:-(?:thinking|{'|'.join(EFFORTS)}))?"
)

Purpose = Literal["pro", "flash", "flash-lo", "light"]


class Preference(NamedTuple):
    """Which models suit a purpose, and at what effort."""

    families: tuple[str, ...]  # best first; within a family, the highest version wins
    effort: str


# Gemini comes first because its pool is the large one. Argon and Carbon have had small pools of
# their own. An orchestrator hands its work to another model, so no pattern matches one.
_ANY_GEMINI = r"gemini-[\d.]+-[a-z]+"
_STRONG = (r"gemini-.*-neon", r"gemini-.*-pro", r"gemini-.*-carbon", r"gemini-.*-argon")
_QUICK = (r"gemini-.*-hydrogen", r"gemini-.*-flash")
_OTHERS = (_ANY_GEMINI, r"claude-sonnet-.*", r"claude-.*", r"(?!.*orchestrator).*")
PREFERENCES: dict[Purpose, Preference] = {
    "pro": Preference((*_STRONG, *_QUICK, _ANY_GEMINI, r"claude-opus-.*", *_OTHERS), "high"),
    "flash": Preference((*_QUICK, *_OTHERS), "high"),
    "flash-lo": Preference((*_QUICK, *_OTHERS), "low"),
    "light": Preference((*_QUICK, *_OTHERS), "medium"),
}


def effort_in(model: str) -> str | None:
    """Return the effort that a model id ends with, if any."""
    suffix = model.rpartition("-")[2]
    if suffix not in EFFORTS:
        return None
    return suffix


def without_effort(model: str) -> str:
    """Return a model id without the effort that it ends with."""
    if not effort_in(model):
        return model
    return model.rpartition("-")[0]


def takes_no_effort(model: str) -> bool:
    """Return whether to refuse an effort beside this id. With one, agy 1.4.7 ran Gemini instead."""
    return model.lower().startswith("claude-")


def preferred(ids: Iterable[str], purpose: Purpose, effort: str | None = None) -> str | None:
    """Choose from an account's catalog: the best family, its newest model, the nearest effort."""
    preference = PREFERENCES[purpose]
    wanted_effort = EFFORTS.index(effort or preference.effort)

    def rank(model: str) -> tuple[list[int], int]:
        version = [int(number) for number in re.findall(r"\d+", model)]
        model_effort = EFFORTS.index(effort_in(model) or preference.effort)
        distance = abs(model_effort - wanted_effort)
        return version, -distance

    models = sorted(ids)
    for family in preference.families:
        members = [model for model in models if re.fullmatch(family, without_effort(model))]
        if members:
            return max(members, key=rank)
    return None


def purpose_of_gemini_name(name: str) -> Purpose | None:
    """Return what one of the Gemini CLI's model names or aliases stands for."""
    if name == "auto" or re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?pro(?:-.*)?", name):
        return "pro"
    if re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?flash-lite(?:-.*)?", name):
        return "flash-lo"
    if re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?flash(?:-.*)?", name):
        return "flash"
    return None


def quota_group(model: str, groups: Iterable[str]) -> str | None:
    """Find the /usage group that a model draws on: one named after it, else its maker's."""
    model_words = set(re.findall(r"[a-z]+|[\d.]+", without_effort(model).lower()))
    words_by_group = {group: set(group.lower().split()) for group in groups}
    for group, words in words_by_group.items():
        if len(words) > 1 and words.issubset(model_words):
            return group
    maker = model.lower().partition("-")[0]
    for group, words in words_by_group.items():
        if maker in words and "models" in words:
            return group
    return None
