"""`agy-delegate`, as in yuting0624/antigravity-for-claude-code."""

import json
import os
import re
import shlex
from dataclasses import replace
from typing import Any

import foreman
from foreman.errors import ForemanError
from foreman.history.usage_log import log_line, usage_line
from foreman.hosts.shims import Signals, exits, plugin_options
from foreman.hosts.shims.grammar import Flag, Grammar
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.result import Result
from foreman.system.text import one_line, say, show
from foreman.turns.planning import questions

GRAMMAR = Grammar(
    "agy-delegate [options] <prompt words... | - | -- words...>",
    {
        "-t --tier": Flag("tier", "TIER"),
        "-m --model": Flag("model", "NAME"),
        "-d --dir": Flag("dirs", "PATH..."),
        "--timeout": Flag("timeout", "DUR"),
        "--yolo": Flag("yolo"),
        "--sandbox": Flag("sandbox"),
        "--mode": Flag("mode", "MODE"),
        "-c --continue": Flag("continue"),
        "--conversation": Flag("resume", "ID"),
        "--digest": Flag("digest"),
        "--print-command": Flag("dry_run"),
    },
    words_end_flags=True,
)
_DIGEST_WARN_CHARS = 8000
_ASKS_FOR_EDITS = (
    r"(?i)\b(?:implement|scaffold|refactor|migrate"
    r"|(?:write|create|edit|modify) (?:\w+ ){0,2}files?)\b"
)


def main(arguments: list[str], signals: Signals) -> int:
    """Ask one question, and print the reply."""
    line = GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    is_dry_run = line.options.pop("dry_run", False)
    assignment = _build_assignment(line.options, line.read_prompt())
    _warn_if_edits_are_not_allowed(assignment)
    _warn_about_slow_wsl_folders(assignment)
    if is_dry_run:
        _show_command(assignment)
        return 0
    result = foreman.ask(assignment, cancel=signals())
    if result.response:
        show(result.response)
        _warn_about_long_reply(result.response)
    return report_outcome("agy-delegate", result)


def latest_question_here() -> str:
    """Return the id of the last question that was sent from the current folder."""
    with Ledger() as ledger:
        record = ledger.turns.latest_sent("ask", os.path.realpath(os.curdir))
    if not record:
        raise ForemanError(
            "not_found", "Nothing was asked from this folder.", "Name a conversation."
        )
    return record.id


def _build_assignment(options: dict[str, Any], task: str) -> Assignment:
    if options.pop("continue", False):
        options["resume"] = latest_question_here()
    model = options.pop("model", None)
    tier = options.pop("tier", None)
    keeps_earlier_model = "resume" in options and not model and not tier
    if not keeps_earlier_model:
        options |= plugin_options.model_options(model=model, tier=tier)
    if options.get("mode") == "plan":
        # agy's plan mode rewrites the request, so we keep only its purpose: nothing may change.
        options |= {"mode": None, "yolo": False, "read_only": True}
    options.setdefault("timeout", plugin_options.get("TIMEOUT", "5m"))
    return Assignment(task=task, force=True, **options)


def _show_command(assignment: Assignment) -> None:
    # A folder that is missing is no error here, since it may be made before the real run.
    existing = [folder for folder in assignment.dirs if os.path.isdir(folder)]
    planned = foreman.dry_run("ask", replace(assignment, dirs=existing))
    show(shlex.join(planned["argv"]))


def _warn_if_edits_are_not_allowed(assignment: Assignment) -> None:
    if questions.edits(assignment) or assignment.resume:
        return
    if re.search(_ASKS_FOR_EDITS, assignment.task or ""):
        advice = "no file can change without --mode accept-edits or --yolo"
        say(f"agy-delegate: note: this looks like a write task; {advice}")


def _warn_about_slow_wsl_folders(assignment: Assignment) -> None:
    if not os.environ.get("WSL_DISTRO_NAME"):
        return
    if any(str(folder).startswith("/mnt/") for folder in assignment.dirs):
        say("agy-delegate: note: under WSL, agy reads a /mnt folder over 9p, which can take 20 s")


def _warn_about_long_reply(reply: str) -> None:
    limit = _DIGEST_WARN_CHARS
    configured = plugin_options.get("DIGEST_WARN_CHARS")
    if configured.isdecimal():
        limit = int(configured)
    if limit > 0 and len(reply) > limit:
        say(f"agy-delegate: note: {len(reply)} characters looks like a raw dump; try --digest")


def report_outcome(command: str, result: Result) -> int:
    """Print and log the AGY_USAGE and AGY_SIGNAL lines, and return the original's exit status."""
    # AGY_USAGE_LOG outranks the plugin's log, and the library has written the usage there already.
    plugin_log = None
    if not os.environ.get("AGY_USAGE_LOG"):
        plugin_log = plugin_options.get("USAGE_LOG")

    if result.sent and plugin_options.is_on("STRUCTURED_OUTPUT"):
        usage = usage_line(result)
        say(usage)
        if plugin_log:
            log_line(usage, plugin_log)

    outcome = exits.DELEGATE.lookup(result.exit_status)
    if outcome.status != 0:
        say(f"{command}: {result.message}")
    if outcome.label:
        signal = _signal_line(outcome.label, result)
        say(signal)
        log_line(signal, plugin_log)
    return outcome.status


def _signal_line(label: str, result: Result) -> str:
    fields = {
        "status": label,
        "reason": one_line(result.message),
        "model": result.model.requested or "",
        "retry": "",
    }
    if result.code == "quota_exhausted":
        fields["retry"] = "--continue"
    return "AGY_SIGNAL " + json.dumps(fields, separators=(",", ":"))
