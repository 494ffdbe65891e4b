"""The facts in a result's `details`. Their keys are documented and stored."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, TypedDict

from foreman.antigravity_native.settings import Level

Fate = Literal["merged", "discarded"]
Confinement = Literal["bubblewrap", "landlock", "seatbelt", "none"]

MOST_LISTED_PATHS = 1000
NOTHING: Mapping[str, Any] = MappingProxyType({})


class CheckOutcome(TypedDict):
    """One run of a check. `exit` is None if it ran out of time."""

    command: str
    exit: int | None
    seconds: float
    tail: str


class FailedCommand(TypedDict):
    command: str
    exit: int


class Activity(TypedDict):
    """When the worker last took a step, how many it has taken, and its latest tool call."""

    at: float
    steps: int
    last_action: str | None


class Progress(TypedDict):
    """How running work stands."""

    seconds: float
    idle_seconds: float
    steps: int
    last_action: str | None


class SubagentUse(TypedDict):
    conversation_id: str
    model: str | None
    usage: dict[str, int] | None


class WorktreeFacts(TypedDict, total=False):
    path: str
    branch: str
    base: str
    repository: str
    diffstat: str | None
    removed: bool


class Details(TypedDict, total=False):
    """The facts of a result that apply only to some work. docs/library.md explains each."""

    job: str
    fate: Fate
    level: Level
    agy: str
    inherited_auth: bool
    paid_credits: bool
    resume: str
    grant: list[str]
    resets_at: float
    worktree: WorktreeFacts
    changed: list[str]
    protected: list[str]
    outside: list[str]
    checks: list[CheckOutcome]
    checked_in: Literal["clean checkout", "place"]
    confinement: Confinement
    left_open: list[str]
    check_allow: list[str]
    fix_round: int
    failed_commands: list[FailedCommand]
    subagents: list[SubagentUse]
    stopped: list[str]
    left: list[str]
    warning: str
    activity: Activity
    progress: Progress
    structured: dict[str, Any]
    tier: str | None
    turns: int
    seconds: float
    thinking_tokens: int | None
    source: dict[str, str | None]
    running: list[str]
    interrupted: bool
    batch: str
    counts: dict[str, int]
    line: int
    earlier: bool
    commit: str
    backup: str
    saved: str


def describe_leftovers(details: Details) -> str:
    """Write the sentences about processes that outlived a turn, each after a space."""
    text = ""
    if "stopped" in details:
        text += f" Still running, and stopped: {'; '.join(details['stopped'])}."
    if "left" in details:
        text += f" Left running: {'; '.join(details['left'])}."
    return text


def is_stopped_by_quota(code: str | None, details: Details) -> bool:
    """Whether a spent quota ended a turn, or kept its fix round from starting."""
    return code == "quota_exhausted" or "resets_at" in details
