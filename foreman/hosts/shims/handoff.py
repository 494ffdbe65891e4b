"""`agy-handoff`, as in yuting0624/antigravity-for-claude-code."""

import json
import shlex
from pathlib import Path
from typing import Any

import foreman
from foreman.errors import usage_error
from foreman.hosts.shims import Signals, exits, job, plugin_options
from foreman.hosts.shims.grammar import Flag, Grammar, comma_separated, parse_whole_number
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
_TEXT_SUMMARY_KEYS = ("status", "verify", "verify_rc", "fixups", "diffstat", "executor_said")


def main(arguments: list[str], signals: Signals) -> int:
    """Run a coding task with its checks and fix turns, and print a summary."""
    line = _GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    handoff = _build_handoff(line.options, line.read_prompt())
    if "dry_run" in line.options:
        planned = foreman.dry_run("run", handoff.assignment())
        show(shlex.join(planned["argv"]))
        return 0
    if "background" in line.options:
        _start_in_background(handoff, line.without_words(arguments))
        return 0

    result, summary = hand_off(handoff, signals())
    status = exits.HANDOFF.lookup(result.exit_status, result.code).status
    summary["exit"] = status
    if status != 0:
        say(f"agy-handoff: {result.message}")
    if "json" in line.options:
        show(json.dumps(summary))
    else:
        for key in _TEXT_SUMMARY_KEYS:
            show(f"{key}: {summary[key]}")
    return status


def _build_handoff(options: dict[str, Any], task: str) -> Handoff:
    if options.get("new_project", "auto") not in ("auto", "on", "off"):
        raise usage_error("--new-project takes auto, on or off.")
    fields = {name: options[name] for name in Handoff._fields if name in options}
    fields |= plugin_options.model_options(model=options.get("model"), tier=options.get("tier"))
    fields["folder"] = Path(options.get("folder", ""))
    fields["fixes"] = parse_whole_number(options.get("fixes", 1), "--fixups")
    fields["tests"] = comma_separated(options.get("tests", ()))
    if "unchecked" in options:
        fields["check"] = None
    return Handoff(task, **fields)


def _start_in_background(handoff: Handoff, flags: list[str]) -> None:
    """Run this same command as an `agy-job`."""
    # Raise now whatever would refuse the job, while the caller can still see it.
    foreman.dry_run("run", handoff.assignment())
    foreground_flags = [flag for flag in flags if flag != "--background"]
    job.start(job.shim_command("agy-handoff", foreground_flags), handoff.task)
