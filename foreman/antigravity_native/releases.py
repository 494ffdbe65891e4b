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
    families: tuple[str, ...]  # best first; within a family, the highest version wins
    effort: str


# Gemini comes first because its pool is the large one. Argon and Carbon have had small pools of
# their own. An orchestrator hands its work to another model, so no pattern fits one.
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
    suffix = model.rpartition("-")[2]
    return suffix if suffix in EFFORTS else None


def without_effort(model: str) -> str:
    return model.rpartition("-")[0] if effort_in(model) else model


def takes_no_effort(model: str) -> bool:
    """Whether an effort is refused beside this id. agy 1.4.7 answered one by running Gemini."""
    return model.lower().startswith("claude-")


def preferred(ids: Iterable[str], purpose: Purpose, effort: str | None = None) -> str | None:
    """Choose from an account's catalog: the best family, its newest model, the nearest effort."""
    families, usual_effort = PREFERENCES[purpose]
    wanted = EFFORTS.index(effort or usual_effort)

    def merit(id: str) -> tuple[list[int], int]:
        distance = abs(EFFORTS.index(effort_in(id) or usual_effort) - wanted)
        return [int(number) for number in re.findall(r"\d+", id)], -distance

    listed = sorted(ids)
    for family in families:
        if members := [id for id in listed if re.fullmatch(family, without_effort(id))]:
            return max(members, key=merit)
    return None


def purpose_of_gemini_name(name: str) -> Purpose | None:
    """Say what one of the Gemini CLI's model names or aliases stands for."""
    if name == "auto" or re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?pro(?:-.*)?", name):
        return "pro"
    if re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?flash-lite(?:-.*)?", name):
        return "flash-lo"
    if re.fullmatch(r"(?:gemini-)?(?:[\d.]+-)?flash(?:-.*)?", name):
        return "flash"
    return None


def quota_group(model: str, groups: Iterable[str]) -> str | None:
    """Find the /usage group that a model draws on: one named after it, else its maker's."""
    words = set(re.findall(r"[a-z]+|[\d.]+", without_effort(model).lower()))
    named = {group: set(group.lower().split()) for group in groups}
    for group, its_words in named.items():
        if len(its_words) > 1 and its_words <= words:
            return group
    maker = model.lower().partition("-")[0]
    return next((group for group in named if {maker, "models"} <= named[group]), None)
