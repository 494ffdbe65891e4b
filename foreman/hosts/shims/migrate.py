"""`agy-migrate`, as in yuting0624/antigravity-for-claude-code."""

import json

from foreman.errors import usage_error
from foreman.hosts.shims import Signals
from foreman.hosts.shims.translator import Flag, Grammar, comma_separated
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
)


def main(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _GRAMMAR.translate(arguments)
    if "help" in options:
        return _GRAMMAR.show_help()
    if words:
        raise usage_error(f"usage: {_GRAMMAR.usage}")
    for name in ("only", "skip", "roots"):
        options[name] = comma_separated(options.get(name, ()))
    options["register_projects"] = "unregistered" not in options
    choices = Choices(**{name: options[name] for name in Choices._fields if name in options})
    apply = "apply" in options
    done = run.undo(apply=apply) if "undo" in options else run.migrate(choices, apply=apply)
    if "json" in options:
        show(json.dumps([step._asdict() for step in done.steps]))
    else:
        show("\n".join(done.lines()))
    if done.failure:
        raise done.failure
    return 0
