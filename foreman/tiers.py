"""The grammar of model ids and efforts, and the argv that asks agy for one."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from foreman.antigravity_native.releases import EFFORTS, effort_in, takes_no_effort
from foreman.errors import usage_error

MODEL_ID = r"[A-Za-z0-9][A-Za-z0-9._/-]*"
SKIP_PERMISSIONS = "--dangerously-skip-permissions"
# Flags with a value, which an agy that something else launched may have.
_IGNORED_FLAGS = ("--add-dir", "--mode", "--settings", "--log-file")
_CHECKED_FLAGS = ("--model", "--effort", "--conversation")
_CONVERSATION_ID = r"[0-9a-fA-F-]{36}"


class Tier(NamedTuple):
    """A model and its effort. The model's id may or may not end with the effort."""

    model: str
    effort: str | None = None

    @property
    def slug(self) -> str:
        """The id under which the catalog lists this pair."""
        if self.effort and not effort_in(self.model):
            return f"{self.model}-{self.effort}"
        return self.model

    @property
    def flags(self) -> str:
        """The command-line option that asks for this pair."""
        return f"--model {self.slug}"


def listed_tier(model: str) -> Tier:
    """Return the pair that an id stands for on its own."""
    if takes_no_effort(model):
        return Tier(model)
    return Tier(model, effort_in(model))


def parse_tier(model: str, effort: str | None = None) -> Tier:
    """Return the pair for a model and an effort, or raise a usage error if they don't fit."""
    if not re.fullmatch(MODEL_ID, model):
        raise usage_error(f"{model!r} is not a model id.", "See `agy-foreman models`.")
    if effort is not None and effort not in EFFORTS:
        raise usage_error(f"{effort!r} is not an effort.", f"Use one of {', '.join(EFFORTS)}.")
    suffix = effort_in(model)
    if takes_no_effort(model):
        if effort not in (None, suffix):
            detail = f"{model} takes no effort: given one, agy runs another model."
            raise usage_error(detail, "Leave the effort out.")
        return Tier(model)
    if effort and suffix and effort != suffix:
        raise usage_error(f"Effort {effort} contradicts {model}.", "Make them agree.")
    if not (effort or suffix):
        raise usage_error(f"{model} needs an effort.", "Add --effort, or use an id that has one.")
    return Tier(model, effort or suffix)


def named_tier(model: str, effort: str | None) -> Tier:
    """Parse a model that a person named. It may lack an effort; the catalog says what fits."""
    has_effort = bool(effort or effort_in(model))
    if not has_effort and re.fullmatch(MODEL_ID, model):
        return Tier(model)
    return parse_tier(model, effort)


class LaunchOptions(NamedTuple):
    """What goes on agy's command line besides the model."""

    log_file: str
    settings_file: str | None = None
    mode: str | None = None
    yolo: bool = False
    conversation: str | None = None
    extra: Sequence[str] = ()


def launch_argv(binary: str, tier: Tier, options: LaunchOptions) -> list[str]:
    """Build agy's command line. The full id carries the effort: --effort can make agy swap."""
    argv = [binary]
    if options.yolo:
        argv.append(SKIP_PERMISSIONS)
    flags = [
        ("--model", tier.slug),
        ("--conversation", options.conversation),
        ("--mode", options.mode),
        ("--settings", options.settings_file),
        ("--log-file", options.log_file),
    ]
    for flag, value in flags:
        if value:
            argv += [flag, value]
    return [*argv, *options.extra]


def agy_arguments(live: Sequence[str], binary: str = "agy") -> list[str] | None:
    """Return the arguments in a running process's argv, or None if it is not agy."""
    names = {"agy", os.path.basename(binary), os.path.basename(os.path.realpath(binary))}
    for position, token in enumerate(live):
        if os.path.basename(token) in names:
            return list(live[position + 1 :])
        # Only a script's interpreter and its options may come before agy's name.
        if position > 0 and not token.startswith("-"):
            break
    return None


def argv_matches(live: Sequence[str], expected: Sequence[str]) -> bool:
    """Return whether a running process is agy with exactly the expected arguments."""
    return agy_arguments(live, expected[0]) == list(expected[1:])


def argv_runs(live: Sequence[str], tier: Tier) -> bool:
    """Return whether an argv that something else built asks for this pair, and holds no prompt."""
    values = _checked_flag_values(agy_arguments(live) or [])
    if values is None:
        return False
    conversation = values.get("--conversation")
    if conversation is not None and not re.fullmatch(_CONVERSATION_ID, conversation):
        return False
    model = values.get("--model", "")
    effort = values.get("--effort") or listed_tier(model).effort
    requested = Tier(model, effort)
    return requested.slug == tier.slug and requested.effort == tier.effort


def _checked_flag_values(arguments: Sequence[str]) -> dict[str, str] | None:
    """Return the checked flags' values, or None if one repeats or an argument is unknown."""
    values: dict[str, str] = {}
    remaining = iter(arguments)
    for flag in remaining:
        if flag == SKIP_PERMISSIONS:
            continue
        value = next(remaining, "")
        if flag in _IGNORED_FLAGS:
            continue
        if flag not in _CHECKED_FLAGS or flag in values:
            return None
        values[flag] = value
    return values
