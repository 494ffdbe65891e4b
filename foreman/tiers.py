"""The grammar of model ids and efforts, and the argv that asks agy for one."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from foreman.antigravity_native.releases import EFFORTS, effort_in, takes_no_effort
from foreman.errors import usage_error

MODEL_ID = r"[A-Za-z0-9][A-Za-z0-9._/-]*"
SKIP_PERMISSIONS = "--dangerously-skip-permissions"


class Tier(NamedTuple):
    model: str
    effort: str | None = None

    @property
    def slug(self) -> str:
        """The id under which the catalog lists this pair."""
        base_name = self.effort and not effort_in(self.model)
        return f"{self.model}-{self.effort}" if base_name else self.model

    @property
    def flags(self) -> str:
        return f"--model {self.slug}"


def listed_tier(model: str) -> Tier:
    """The pair that an id stands for on its own."""
    return Tier(model, None if takes_no_effort(model) else effort_in(model))


def parse_tier(model: str, effort: str | None = None) -> Tier:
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
    """Read a model that a person named. The catalog says what fits one with no effort."""
    lacks_effort = not (effort or effort_in(model)) and re.fullmatch(MODEL_ID, model)
    return Tier(model) if lacks_effort else parse_tier(model, effort)


class LaunchOptions(NamedTuple):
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
    valued = [
        ("--model", tier.slug),
        ("--conversation", options.conversation),
        ("--mode", options.mode),
        ("--settings", options.settings_file),
        ("--log-file", options.log_file),
    ]
    for flag, value in valued:
        if value:
            argv += [flag, value]
    return [*argv, *options.extra]


def agy_arguments(live: Sequence[str], binary: str = "agy") -> list[str] | None:
    """A live process's arguments, if it is agy. A script's interpreter may come first."""
    names = {"agy", os.path.basename(binary), os.path.basename(os.path.realpath(binary))}
    for position, token in enumerate(live):
        if os.path.basename(token) in names:
            return list(live[position + 1 :])
        if position and not token.startswith("-"):
            break
    return None


def argv_matches(live: Sequence[str], expected: Sequence[str]) -> bool:
    return agy_arguments(live, expected[0]) == list(expected[1:])


def argv_runs(live: Sequence[str], tier: Tier) -> bool:
    """Whether an argv that something else built asks for this pair, with no prompt of its own."""
    tokens = iter(agy_arguments(live) or ())
    given: dict[str, str] = {}
    for flag in tokens:
        if flag in ("--add-dir", "--mode", "--settings", "--log-file"):
            next(tokens, None)
        elif flag in ("--model", "--effort", "--conversation") and flag not in given:
            given[flag] = next(tokens, "")
        elif flag != SKIP_PERMISSIONS:
            return False
    model = given.get("--model", "")
    asked = Tier(model, given.get("--effort") or listed_tier(model).effort)
    resumes_well = re.fullmatch(r"[0-9a-fA-F-]{36}", given.get("--conversation", "0" * 36))
    return bool(resumes_well) and (asked.slug, asked.effort) == (tier.slug, tier.effort)
