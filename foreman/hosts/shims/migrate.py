"""`agy-migrate`, as in yuting0624/antigravity-for-claude-code."""

import json
from typing import Any

from foreman.hosts.shims import Signals
from foreman.hosts.shims.grammar import Flag, Grammar, comma_separated
from foreman.recipes.migrate import run
from foreman.recipes.migrate.places import Choices
from foreman.system.text import show

_GRAMMAR = Grammar(
    "agy-migrate [options]",
    {
        "--apply": Flag("apply"),
        "--only": Flag("only", "UNIT,UNIT..."),
        "--skip": Flag("skip", "UNIT,UNIT..."),
        "--roots": Flag("roots", "DIR,DIR..."),
        "--include-repos": Flag("include_repos"),
        "--include-orphan-memory": Flag("include_orphan_memory"),
        "--no-register-projects": Flag("unregistered"),
        "--apply-permissions": Flag("apply_permissions"),
        "--uninstall": Flag("undo"),
        "--json": Flag("json"),
    },
    takes_words=False,
)


def main(arguments: list[str], signals: Signals) -> int:
    """Plan, apply or undo the copying of a Claude Code set-up to agy, and print its steps."""
    line = _GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    apply = "apply" in line.options
    if "undo" in line.options:
        outcome = run.undo(apply=apply)
    else:
        outcome = run.migrate(_build_choices(line.options), apply=apply)
    if "json" in line.options:
        show(json.dumps([step._asdict() for step in outcome.steps]))
    else:
        show("\n".join(outcome.lines()))
    if outcome.failure:
        raise outcome.failure
    return 0


def _build_choices(options: dict[str, Any]) -> Choices:
    return Choices(
        only=comma_separated(options.get("only", ())),
        skip=comma_separated(options.get("skip", ())),
        roots=comma_separated(options.get("roots", ())),
        include_repos="include_repos" in options,
        include_orphan_memory="include_orphan_memory" in options,
        register_projects="unregistered" not in options,
        apply_permissions="apply_permissions" in options,
    )
