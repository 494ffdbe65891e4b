"""Turns `ask`'s options into a model, grants and an argv. It loads nothing heavy."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foreman import tiers
from foreman.agy.binary import Agy, unlisted
from foreman.antigravity_native.catalog import SETTINGS_FLAG
from foreman.errors import usage_error
from foreman.tiers import Tier
from foreman.work.assignment import Assignment

DEFAULT_TIMEOUT = 300.0
MAX_FILE_BYTES = 2**30
TIERS = {
    "flash": "gemini-3.8-flash-high",
    "flash-lo": "gemini-3.8-flash-low",
    "pro": "gemini-3.1-pro-high",
}
_PROHIBITIONS = {"write_file": "Change no file.", "command": "Run no command."}
_DIGEST = (
    "Answer as a digest: a few short bullets, with no file contents or logs. "
    "Make the last line one sentence that starts with DIGEST:"
)


class JobType(NamedTuple):
    tier: str
    instruction: str
    allow: Sequence[str] = ()
    deny: Sequence[str] = tuple(_PROHIBITIONS)


TYPES = {
    "search": JobType("flash", "Search the web, and cite each source's URL.", ["read_url(*)"]),
    "code": JobType("pro", "Give any code in your reply."),
    "review": JobType("pro", "List your findings, the gravest first, with file and line."),
    "analysis": JobType("pro", ""),
    "implement": JobType("pro", "Make the change by editing files.", deny=["command"]),
}


def remap_variable(tier: str) -> str:
    return "AGY_FOREMAN_TIER_" + tier.upper().replace("-", "_")


def check(asked: Assignment) -> None:
    for option, value, choices in (("tier", asked.tier, TIERS), ("type", asked.type, TYPES)):
        if value is not None and value not in choices:
            raise usage_error(f"{value!r} is not a {option}.", f"Use one of {', '.join(choices)}.")
    if asked.read_only and (asked.yolo or asked.mode or asked.type == "implement"):
        raise usage_error(
            "--read-only contradicts --yolo, --mode and --type implement.", "Keep one."
        )
    for folder in directories(asked):
        if not os.path.isdir(folder):
            raise usage_error(f"{folder} is not a directory.", "Check --dir.")
        if _is_broad(folder) and not asked.force:
            raise usage_error(
                f"{folder} would open all your files to agy.", "Narrow it, or add --force."
            )
    for file in asked.files:
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            raise usage_error(f"{file} is not a readable file.", "Check --file.")
        if os.path.getsize(file) > MAX_FILE_BYTES:
            raise usage_error(f"{file} is over the 1 GB limit.", "Give its folder with --dir.")


def _is_broad(folder: str) -> bool:
    return Path.home().resolve().is_relative_to(folder)


def directories(asked: Assignment) -> list[str]:
    """In print mode agy has no workspace, not even its own directory, unless it is given one."""
    if asked.dirs:
        return [os.path.realpath(path) for path in asked.dirs]
    here, edits = asked.directory(), asked.type == "implement" or asked.mode
    return [here] if edits or not (asked.type == "search" or _is_broad(here)) else []


def wanted_model(asked: Assignment) -> tuple[str, str | None]:
    """An id or label, and the tier that it came from."""
    if asked.model:
        return asked.model, None
    tier = asked.tier or (TYPES[asked.type].tier if asked.type else "flash")
    model = os.environ.get(remap_variable(tier)) or TIERS[tier]
    if asked.effort and tiers.effort_in(model):
        model = f"{model.rpartition('-')[0]}-{asked.effort}"
    return model, tier


def choose_model(asked: Assignment, agy: Agy) -> tuple[Tier, str]:
    """The pair and its label, from the cached catalog. There is no fallback."""
    wanted, tier_name = wanted_model(asked)
    for fresh in (False, True):
        models = agy.models(fresh=fresh)
        slug = next((id for id in models if models[id].casefold() == wanted.casefold()), wanted)
        if slug in models or f"{slug}-{asked.effort}" in models:
            tier = tiers.parse_tier(slug, asked.effort) if asked.effort else tiers.listed_tier(slug)
            return tier, models.get(tier.slug) or models[slug]
    advice = (
        tier_name
        and f"Remap the {tier_name} tier with {remap_variable(tier_name)}=ID, or give --model."
    )
    raise unlisted(wanted, models, advice)


def _denied_actions(asked: Assignment) -> list[str]:
    """In agy deny outranks allow, so a denial gives way to a grant that was asked for by name."""
    denied = _PROHIBITIONS if asked.read_only else TYPES[asked.type].deny if asked.type else ()
    granted = {rule.partition("(")[0] for rule in asked.allow}
    return [action for action in denied if action not in granted and not asked.yolo]


def instructions(asked: Assignment, attachments: Path) -> str:
    lines = [TYPES[asked.type].instruction] if asked.type else []
    lines.append(" ".join(_PROHIBITIONS[action] for action in _denied_actions(asked)))
    if asked.files:
        lines.append(f"First read the {len(asked.files)} attached file(s) in {attachments}")
    lines += [_DIGEST] * asked.digest
    return "".join(f"\n\n{line}" for line in lines if line)


def settings_for(asked: Assignment, agy: Agy, readable: Sequence[str]) -> dict[str, Any]:
    """Without --settings, a type's limits are only asked for; an explicit one refuses."""
    if asked.allow or asked.read_only:
        agy.require(SETTINGS_FLAG, "--read-only" if asked.read_only else "--allow")
    deny = [f"{action}(*)" for action in _denied_actions(asked)]
    deny += [f"write_file({path})" for path in readable]
    allow = [*(TYPES[asked.type].allow if asked.type else ()), *asked.allow]
    if asked.type == "implement":
        allow += [f"write_file({folder})" for folder in directories(asked)]
    if agy.version < SETTINGS_FLAG or not (allow or deny):
        return {}
    from foreman.agy.settings import Settings

    return Settings().permissions(allow, deny)


def launch_options(
    asked: Assignment,
    agy: Agy,
    log_file: str,
    readable: Sequence[str],
    *,
    settings_file: str | None,
    schema_file: str | None,
    conversation: str | None,
) -> tiers.LaunchOptions:
    """For the real launch and the dry run alike."""
    return tiers.LaunchOptions(
        log_file=log_file,
        mode=_mode(asked, agy),
        yolo=asked.yolo,
        directories=[*directories(asked), *readable],
        settings_file=settings_file,
        conversation=conversation,
        extra=_print_arguments(asked, schema_file),
    )


def _print_arguments(asked: Assignment, schema_file: str | None) -> list[str]:
    # agy's own limit needs a unit. It lies just past ours, which keeps the partial text.
    limit = f"{int(float(asked.timeout or DEFAULT_TIMEOUT)) + 1}s"
    return [
        *("--output-format", "stream-json", "--print-timeout", limit, "--disable-slash-commands"),
        *(["--sandbox"] if asked.sandbox else []),
        *(["--json-schema", schema_file] if schema_file else []),
    ]


def _mode(asked: Assignment, agy: Agy) -> str | None:
    edits_by_mode = asked.type == "implement" and agy.version < SETTINGS_FLAG
    return asked.mode or ("accept-edits" if edits_by_mode else None)
