"""`agy-delegate`, as in yuting0624/antigravity-for-claude-code."""

from __future__ import annotations

import json
import os
import re
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from foreman.errors import ForemanError
from foreman.hosts.shims import Signals, exits, plugin_options
from foreman.hosts.shims.plugin_options import setting
from foreman.hosts.shims.translator import Flag, Grammar
from foreman.jobs import api
from foreman.model.assignment import Assignment
from foreman.system.text import one_line, say, show
from foreman.turns import questions

if TYPE_CHECKING:
    from foreman.model.result import Result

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
_LONGEST_DIGEST = 8000
_ASKS_FOR_EDITS = re.compile(
    r"(?i)\b(?:implement|scaffold|refactor|migrate"
    r"|(?:write|create|edit|modify) (?:\w+ ){0,2}files?)\b"
)


def latest_question_here() -> str:
    from foreman.ledger.store import Ledger  # a new question's agy starts before this loads

    with Ledger() as ledger:
        if record := ledger.turns.latest_sent("ask", os.path.realpath(os.curdir)):
            return record.id
    raise ForemanError("not_found", "Nothing was asked from this folder.", "Name a conversation.")


def _assignment(options: dict[str, Any], task: str) -> Assignment:
    if options.pop("continue", False):
        options["resume"] = latest_question_here()
    model, tier = options.pop("model", None), options.pop("tier", None)
    if model or tier or "resume" not in options:
        options |= plugin_options.model_choice(model, tier)
    if options.get("mode") == "plan":  # plan mode rewrites the request; what it is for is kept
        options |= {"mode": None, "yolo": False, "read_only": True}
    options.setdefault("timeout", setting("TIMEOUT", "5m"))
    return Assignment(task=task, force=True, **options)


def main(arguments: list[str], signals: Signals) -> int:
    line = GRAMMAR.translate(arguments)
    if line.options.pop("help", False):
        return GRAMMAR.show_help()
    is_dry_run = line.options.pop("dry_run", False)
    asked = _assignment(line.options, line.prompt())
    if not (questions.edits(asked) or asked.resume) and _ASKS_FOR_EDITS.search(asked.task or ""):
        advice = "no file can change without --mode accept-edits or --yolo"
        say(f"agy-delegate: note: this looks like a write task; {advice}")
    if os.environ.get("WSL_DISTRO_NAME") and any(
        str(one).startswith("/mnt/") for one in asked.dirs
    ):
        say("agy-delegate: note: under WSL, agy reads a /mnt folder over 9p, which can take 20 s")
    if is_dry_run:
        asked = replace(asked, dirs=list(filter(os.path.isdir, asked.dirs)))  # it may be made later
        show(shlex.join(api.dry_run("ask", asked)["argv"]))
        return 0
    result = api.ask(asked, cancel=signals())
    if result.response:
        show(result.response)
        _note_a_dump(result.response)
    return conclude("agy-delegate", result)


def _note_a_dump(reply: str) -> None:
    given = setting("DIGEST_WARN_CHARS")
    longest = int(given) if given.isdecimal() else _LONGEST_DIGEST
    if 0 < longest < len(reply):
        say(f"agy-delegate: note: {len(reply)} characters looks like a raw dump; try --digest")


def conclude(command: str, result: Result) -> int:
    """Print and log the usage and signal lines; gives the original's exit status."""
    from foreman.history.usage_log import log_line, usage_line

    log = None if os.environ.get("AGY_USAGE_LOG") else setting("USAGE_LOG")
    if result.sent and plugin_options.is_on("STRUCTURED_OUTPUT"):
        say(usage_line(result))
        if log:  # the library has written to the variable's log
            log_line(usage_line(result), log)
    status, signal = exits.DELEGATE.of(result.exit_status)
    if status:
        say(f"{command}: {result.message}")
    if signal:
        facts = {
            "status": signal,
            "reason": one_line(result.message),
            "model": result.model.requested or "",
            "retry": "--continue" if result.code == "quota_exhausted" else "",
        }
        text = f"AGY_SIGNAL {json.dumps(facts, separators=(',', ':'))}"
        say(text)
        log_line(text, log)
    return status
