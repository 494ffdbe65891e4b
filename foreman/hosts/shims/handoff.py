"""`agy-handoff`, as in yuting0624/antigravity-for-claude-code."""

import json
import shlex
from pathlib import Path
from typing import Any

from foreman.errors import usage_error
from foreman.hosts.shims import Signals, exits, job, plugin_options
from foreman.hosts.shims.translator import Flag, Grammar, comma_separated, number
from foreman.jobs import api
from foreman.jobs.detach import own_command
from foreman.recipes.handoff import Handoff, hand_off
from foreman.system.text import say, show

_GRAMMAR = Grammar(
    "agy-handoff [options] <task words... | ->",
    {
        "-d --dir": Flag("folder", "PATH"),
        "-t --tier": Flag("tier", "TIER"),
        "-m --model": Flag("model", "NAME"),
        "--timeout": Flag("timeout", "DUR"),
        "--fixup-timeout": Flag("fix_timeout", "DUR"),
        "--verify": Flag("check", "CMD"),
        "--verify-timeout": Flag("check_timeout", "SECS"),
        "--fixups": Flag("fixes", "N"),
        "--tests": Flag("tests", "A,B..."),
        "--no-verify": Flag("unchecked"),
        "--allow-dirty": Flag("allow_dirty"),
        "--new-project": Flag("new_project", "auto|on|off"),  # every launch proves its folder
        "--background": Flag("background"),
        "--json": Flag("json"),
        "--print-command": Flag("dry_run"),
    },
    words_end_flags=True,
)


def _handoff(options: dict[str, Any], task: str) -> Handoff:
    if options.get("new_project", "auto") not in ("auto", "on", "off"):
        raise usage_error("--new-project takes auto, on or off.")
    given = {name: options[name] for name in Handoff._fields if name in options}
    given |= plugin_options.model_choice(options.get("model"), options.get("tier"))
    given["folder"] = Path(options.get("folder", ""))
    given["fixes"] = number(options.get("fixes", 1), "--fixups")
    given["tests"] = comma_separated(options.get("tests", ()))
    if "unchecked" in options:
        given["check"] = None
    return Handoff(task, **given)


def main(arguments: list[str], signals: Signals) -> int:
    line = _GRAMMAR.translate(arguments)
    if "help" in line.options:
        return _GRAMMAR.show_help()
    handoff = _handoff(line.options, line.prompt())
    if line.options.keys() & {"dry_run", "background"}:
        planned = api.dry_run("run", handoff.assignment())  # raises whatever would refuse it
        if "dry_run" in line.options:
            show(shlex.join(planned["argv"]))
            return 0
        flags = [word for word in line.flags_of(arguments) if word != "--background"]
        return job.start([*own_command(), "shim", "agy-handoff", *flags, "-"], handoff.task)
    result, summary = hand_off(handoff, signals())
    summary["exit"] = status = exits.HANDOFF.of(result.exit_status, result.code).status
    if status:
        say(f"agy-handoff: {result.message}")
    if "json" in line.options:
        show(json.dumps(summary))
    else:
        for key in ("status", "verify", "verify_rc", "fixups", "diffstat", "executor_said"):
            show(f"{key}: {summary[key]}")
    return status
