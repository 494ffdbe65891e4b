"""`agy-bridge`, as in davdittrich/delegate-agy. Its tool policy is enforced by agy's rules."""

from __future__ import annotations

import json
import os
import time
from typing import TYPE_CHECKING, Any

from foreman.agy.machine import Machine
from foreman.errors import usage_error
from foreman.hosts.shims import Signals, exits
from foreman.hosts.shims.translator import Flag, Grammar, number, piped_prompt
from foreman.jobs import api
from foreman.model import values
from foreman.model.assignment import AskType, Assignment, new_id
from foreman.system import paths
from foreman.system.text import say, show
from foreman.turns import questions
from foreman.turns.models import best_for

if TYPE_CHECKING:
    from foreman.model.result import Result

_GRAMMAR = Grammar(
    "agy-bridge [options] [--] [prompt]",
    {
        "--type": Flag("type", "TYPE"),
        "--model": Flag("model", "ID"),
        "--timeout": Flag("timeout", "SECS"),
        "--stdin-timeout": Flag("stdin_timeout", "SECS"),
        "--add-dir": Flag("dirs", "PATH..."),
        "--json": Flag("json"),
        "--digest": Flag("digest"),
        "--digest-warn-chars": Flag("warn_chars", "N"),
        "--verbose": Flag("verbose"),
        "--log-file": Flag("log_file", "PATH"),
        "--types": Flag("types"),
    },
)

# Both of that project's commands may read the web.
WEB_RULES = ("read_url(*)",)


def failure_text(result: Result) -> str:
    if result.code == "timed_out":
        return f"agy timeout: {result.message}"
    if kind := exits.BRIDGE.of(result.exit_status).label:
        return f"agy returned empty output [{kind}]: {result.message}"
    return f"agy exit {result.exit_status}: {result.message}"


def _usual_seconds(kind: str) -> int:
    return 300 if kind == "search" else 600


def main(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _GRAMMAR.translate(arguments)
    if "help" in options:
        return _GRAMMAR.show_help()
    if "types" in options:
        for kind, about in questions.TYPES.items():
            show(f"{kind:10} {about.tier:6} {_usual_seconds(kind)}s")
        return 0
    began, longest = (
        time.monotonic(),
        number(options.get("warn_chars", 2000), "--digest-warn-chars"),
    )
    patience = number(options.get("stdin_timeout", 30), "--stdin-timeout")
    asked = _assignment(options, "\n".join(words) or piped_prompt(patience))
    _note(f"[agy_bridge] type={asked.type} model={asked.model} timeout={asked.timeout}s", options)
    result = api.ask(asked, cancel=signals())
    if asked.cwd and os.listdir(asked.cwd):
        say(f"WARNING: no --add-dir was given, so what agy wrote is in {asked.cwd}")
    if asked.digest and 0 < longest < len(result.response or ""):
        say(f"WARNING: the digest has {len(result.response or '')} characters")
    status = exits.BRIDGE.of(result.exit_status).status
    if "json" in options and status != 2:
        show(json.dumps(_document(result, asked, time.monotonic() - began)))
    elif result.delivered:
        show(result.response or "")
    else:
        say(f"ERROR: {_failure_text(result, asked)}")
    return status


def _failure_text(result: Result, asked: Assignment) -> str:
    timed_out = result.code == "timed_out"
    return f"agy timeout after {asked.timeout}s" if timed_out else failure_text(result)


def _assignment(options: dict[str, Any], prompt: str) -> Assignment:
    kind: AskType = values.one_of(AskType)("type", options.get("type", "code"))
    seconds = number(options.get("timeout", _usual_seconds(kind)), "--timeout")
    folders, machine = values.paths("--add-dir", options.get("dirs", [])), Machine()
    for folder in filter(paths.contains_home, folders):
        if os.environ.get("AGY_ALLOW_BROAD_GRANT") != "1":
            advice = "Narrow it, or set AGY_ALLOW_BROAD_GRANT=1."
            raise usage_error(f"{folder} would open all your files to agy.", advice)
        say(f"WARNING: AGY_ALLOW_BROAD_GRANT=1 opens all of {folder} to agy")
    if yolo := os.environ.get("AGY_SKIP_PERMISSIONS") == "1":
        say("WARNING: AGY_SKIP_PERMISSIONS=1 lets agy do anything")
    return Assignment(
        task=values.task_text(prompt, None),
        type=kind,
        allow=WEB_RULES,
        model=options.get("model") or best_for(questions.TYPES[kind].tier, machine.models()),
        timeout=seconds,
        dirs=folders,
        # As in the original, agy sees only --add-dir, and nothing that another job wrote.
        cwd=None if folders else paths.state_folder("scratch", new_id()),
        digest="digest" in options,
        force=True,
        yolo=yolo,
    )


def _document(result: Result, asked: Assignment, seconds: float) -> dict[str, Any]:
    document = {
        "success": result.delivered,
        "model_used": result.model.requested if result.delivered else result.model.transcript,
        "type": asked.type,
        "duration_seconds": round(seconds),
    }
    if result.delivered:
        return document | {"response": result.response}
    if kind := exits.BRIDGE.of(result.exit_status).label:
        document["error_class"] = kind
    return document | {"error": _failure_text(result, asked)}


def _note(line: str, options: dict[str, Any]) -> None:
    if "log_file" in options:
        with open(options["log_file"], "a", encoding="utf-8") as log:
            log.write(line + "\n")
    elif "verbose" in options:
        say(line)
