"""`agy-bridge`, as in davdittrich/delegate-agy. Its tool policy is enforced by agy's rules."""

import json
import os
import time
from collections.abc import Sequence
from typing import Any

import foreman
from foreman.agy.machine import Machine
from foreman.errors import usage_error
from foreman.hosts.shims import Signals, exits
from foreman.hosts.shims.grammar import Flag, Grammar, parse_whole_number, read_piped_prompt
from foreman.model import values
from foreman.model.assignment import AskType, Assignment, new_id
from foreman.model.result import Result
from foreman.system import paths
from foreman.system.text import say, show
from foreman.turns.planning import questions
from foreman.turns.planning.models import best_for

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

_SEARCH_TIMEOUT_SECONDS = 300
_DEFAULT_TIMEOUT_SECONDS = 600
_STDIN_TIMEOUT_SECONDS = 30
_DIGEST_WARN_CHARS = 2000
_EXIT_USAGE = 2  # with this status the original prints no JSON


def main(arguments: list[str], signals: Signals) -> int:
    """Ask one question, and print the reply as text or JSON."""
    line = _GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    options = line.options
    if "types" in options:
        _show_types()
        return 0

    began = time.monotonic()
    warn_chars = parse_whole_number(
        options.get("warn_chars", _DIGEST_WARN_CHARS), "--digest-warn-chars"
    )
    stdin_timeout = parse_whole_number(
        options.get("stdin_timeout", _STDIN_TIMEOUT_SECONDS), "--stdin-timeout"
    )
    prompt = "\n".join(line.words)
    if not prompt:
        prompt = read_piped_prompt(stdin_timeout)
    assignment = _build_assignment(options, prompt)
    _log_start(assignment, options)

    result = foreman.ask(assignment, cancel=signals())

    _warn_about_outcome(result, assignment, warn_chars)
    status = exits.BRIDGE.lookup(result.exit_status).status
    if "json" in options and status != _EXIT_USAGE:
        seconds = time.monotonic() - began
        show(json.dumps(_json_output(result, assignment, seconds)))
    elif result.delivered:
        show(result.response or "")
    else:
        say(f"ERROR: {_describe_bridge_failure(result, assignment)}")
    return status


def describe_failure(result: Result) -> str:
    """Word a failure as both of that project's commands do."""
    if result.code == "timed_out":
        return f"agy timeout: {result.message}"
    label = exits.BRIDGE.lookup(result.exit_status).label
    if label:
        return f"agy returned empty output [{label}]: {result.message}"
    return f"agy exit {result.exit_status}: {result.message}"


def _describe_bridge_failure(result: Result, assignment: Assignment) -> str:
    if result.code == "timed_out":
        return f"agy timeout after {assignment.timeout}s"
    return describe_failure(result)


def _default_timeout(ask_type: str) -> int:
    if ask_type == "search":
        return _SEARCH_TIMEOUT_SECONDS
    return _DEFAULT_TIMEOUT_SECONDS


def _show_types() -> None:
    for name, definition in questions.TYPES.items():
        show(f"{name:10} {definition.tier:6} {_default_timeout(name)}s")


def _build_assignment(options: dict[str, Any], prompt: str) -> Assignment:
    ask_type: AskType = values.one_of(AskType)("type", options.get("type", "code"))
    timeout = parse_whole_number(options.get("timeout", _default_timeout(ask_type)), "--timeout")
    folders = values.paths("--add-dir", options.get("dirs", []))
    machine = Machine()
    _check_broad_grants(folders)
    yolo = os.environ.get("AGY_SKIP_PERMISSIONS") == "1"
    if yolo:
        say("WARNING: AGY_SKIP_PERMISSIONS=1 lets agy do anything")
    task = values.task_text(prompt, None)

    model = options.get("model")
    if not model:
        model = best_for(questions.TYPES[ask_type].tier, machine.models())
    # As in the original, agy sees only --add-dir, and nothing that another job wrote.
    scratch_folder = None
    if not folders:
        scratch_folder = paths.state_folder("scratch", new_id())
    return Assignment(
        task=task,
        type=ask_type,
        allow=WEB_RULES,
        model=model,
        timeout=timeout,
        dirs=folders,
        cwd=scratch_folder,
        digest="digest" in options,
        force=True,
        yolo=yolo,
    )


def _check_broad_grants(folders: Sequence[str]) -> None:
    """Refuse a folder that contains the user's home, unless they have allowed that."""
    for folder in folders:
        if not paths.contains_home(folder):
            continue
        if os.environ.get("AGY_ALLOW_BROAD_GRANT") != "1":
            advice = "Narrow it, or set AGY_ALLOW_BROAD_GRANT=1."
            raise usage_error(f"{folder} would open all your files to agy.", advice)
        say(f"WARNING: AGY_ALLOW_BROAD_GRANT=1 opens all of {folder} to agy")


def _log_start(assignment: Assignment, options: dict[str, Any]) -> None:
    text = (
        f"[agy_bridge] type={assignment.type} model={assignment.model} "
        f"timeout={assignment.timeout}s"
    )
    if "log_file" in options:
        with open(options["log_file"], "a", encoding="utf-8") as log:
            log.write(text + "\n")
    elif "verbose" in options:
        say(text)


def _warn_about_outcome(result: Result, assignment: Assignment, warn_chars: int) -> None:
    """Point out files left in the scratch folder, and a digest that is too long."""
    if assignment.cwd and os.listdir(assignment.cwd):
        say(f"WARNING: no --add-dir was given, so what agy wrote is in {assignment.cwd}")
    length = len(result.response or "")
    is_too_long = warn_chars > 0 and length > warn_chars
    if assignment.digest and is_too_long:
        say(f"WARNING: the digest has {length} characters")


def _json_output(result: Result, assignment: Assignment, seconds: float) -> dict[str, Any]:
    model = result.model.requested if result.delivered else result.model.transcript
    output = {
        "success": result.delivered,
        "model_used": model,
        "type": assignment.type,
        "duration_seconds": round(seconds),
    }
    if result.delivered:
        output["response"] = result.response
        return output
    label = exits.BRIDGE.lookup(result.exit_status).label
    if label:
        output["error_class"] = label
    output["error"] = _describe_bridge_failure(result, assignment)
    return output
