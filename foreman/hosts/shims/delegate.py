"""`agy-delegate`, as in yuting0624/antigravity-for-claude-code."""

import json
import os
import shlex
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.hosts.shims import Signals
from foreman.hosts.shims.translator import Flag, Grammar, number
from foreman.text import one_line, say, show
from foreman.work import headless, question
from foreman.work.assignment import Assignment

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
# By our exit status: the original's exit status and signal.
_FAILED = (2, "AGY_FAILED")
EXITS = {
    0: (0, ""),
    3: (3, ""),
    10: (10, "QUOTA_EXHAUSTED"),
    11: (11, "AUTH_REQUIRED"),
    12: (12, "TIMEOUT"),
    13: (13, "AGY_MISSING"),
    14: (14, "MODEL_UNAVAILABLE"),
    15: (15, "PERMISSION_DENIED"),
    130: (130, ""),
}


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(f"CLAUDE_PLUGIN_OPTION_{name}") or default


def apply_plugin_options() -> None:
    for tier in question.TIERS:
        variable = question.remap_variable(tier)
        if model := _setting(variable.removeprefix("AGY_FOREMAN_")):
            os.environ[variable] = model
    if log := _setting("USAGE_LOG"):
        os.environ["AGY_USAGE_LOG"] = os.environ.get("AGY_USAGE_LOG") or log


def _assignment(options: dict[str, Any], words: list[str]) -> Assignment:
    apply_plugin_options()
    if options.pop("continue", False):
        options["resume"] = _latest_here()
    if not options.keys() & {"model", "tier", "resume"}:
        options |= {
            "model": _setting("DEFAULT_MODEL") or None,
            "tier": _setting("DEFAULT_TIER") or None,
        }
    if options.get("mode") == "plan":  # plan mode rewrites the request; what it is for is kept
        options |= {"mode": None, "yolo": False, "read_only": True}
    options.setdefault("timeout", _setting("TIMEOUT", "5m"))
    task = files.read_stdin() if words == ["-"] else " ".join(words)
    return Assignment(task=task, force=True, **options)


def _latest_here() -> str:
    from foreman.ledger import Ledger

    with Ledger() as ledger:
        if record := ledger.latest_sent("ask", os.getcwd()):
            return record.id
    raise ForemanError(
        "not_found", "Nothing was delegated from this folder.", "Use --conversation."
    )


def main(arguments: list[str], signals: Signals) -> int:
    options, words = GRAMMAR.translate(arguments)
    if options.pop("help", False):
        return GRAMMAR.show_help()
    dry_run, asked = options.pop("dry_run", False), _assignment(options, words)
    if dry_run:
        show(shlex.join(headless.dry_run(asked)["argv"]))
        return 0
    longest = number(_setting("DIGEST_WARN_CHARS", "8000"), "DIGEST_WARN_CHARS")
    result = headless.ask(asked, cancel=signals())
    from foreman.work.usage_log import log_line, usage_line

    if result.response:
        show(result.response)
    if 0 < longest < len(result.response or ""):
        say(f"agy-delegate: note: {len(result.response or '')} characters; try --digest")
    if result.sent and _setting("STRUCTURED_OUTPUT").lower() not in (
        "off",
        "false",
        "0",
        "no",
        "disabled",
    ):
        say(usage_line(result))
    status, signal = EXITS.get(result.exit_status, _FAILED)
    if status:
        say(f"agy-delegate: {result.message}")
    if signal:
        facts = {
            "status": signal,
            "reason": one_line(result.message),
            "model": result.model.requested,
        }
        facts["retry"] = "--continue" if status == 10 else ""
        line = f"AGY_SIGNAL {json.dumps(facts, separators=(',', ':'))}"
        say(line)
        log_line(line)
    return status
