"""`gemini`: the Gemini CLI's headless use, with the exits of davdittrich/delegate-agy's shim."""

import json
import os
import time
from typing import Any

import foreman
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.steps import Usage
from foreman.errors import ForemanError, usage_error
from foreman.hosts.shims import Signals, exits
from foreman.hosts.shims.bridge import describe_failure
from foreman.hosts.shims.gemini_flags import GRAMMAR, build_assignment
from foreman.hosts.shims.grammar import CommandLine, parse_whole_number, read_piped_prompt
from foreman.model.events import Event
from foreman.model.result import Result
from foreman.system import piped
from foreman.system.text import say, show

_FORMATS = ("text", "json", "stream-json")
_SUBCOMMANDS = ("mcp", "extensions", "skills", "hooks")
_STDIN_TIMEOUT_VARIABLE = "GEMINI_SHIM_STDIN_TIMEOUT"
_STDIN_TIMEOUT_SECONDS = 30


def main(arguments: list[str], signals: Signals) -> int:
    """Ask one question, and print the reply in one of the Gemini CLI's formats."""
    line = GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    if "version" in line.options:
        show(format_version(Machine().agy().version))
        return 0
    output_format = line.options.get("format", "text")
    if output_format not in _FORMATS:
        advice = f"Use {', '.join(_FORMATS)}."
        raise usage_error(f"{output_format!r} is not an output format.", advice)

    progress = _print_progress if "debug" in line.options else None
    began = time.monotonic()
    prompt = ""
    try:
        prompt = _read_prompt(line)
        assignment = build_assignment(line.options, prompt)
        result = foreman.ask(assignment, progress=progress, cancel=signals())
    except ForemanError as error:
        if output_format == "text":
            raise
        result = Result.refusal(error)  # a caller that asked for JSON gets its errors as JSON
    _print_result(result, output_format, prompt, seconds=time.monotonic() - began)
    return exits.BRIDGE.lookup(result.exit_status).status


def _print_progress(event: Event) -> None:
    say(event.text)


def _read_prompt(line: CommandLine) -> str:
    """Join the parts as the Gemini CLI does: stdin, then the prompt."""
    _refuse_subcommand(line)
    argument_parts = [line.options.get("prompt"), " ".join(line.words)]
    from_arguments = "\n".join(part for part in argument_parts if part)
    if not from_arguments:
        timeout = os.environ.get(_STDIN_TIMEOUT_VARIABLE) or _STDIN_TIMEOUT_SECONDS
        return read_piped_prompt(parse_whole_number(timeout, _STDIN_TIMEOUT_VARIABLE))
    parts = [piped.read_piped(), from_arguments]
    return "\n\n".join(part for part in parts if part.strip())


def _refuse_subcommand(line: CommandLine) -> None:
    if "prompt" in line.options or not line.words:
        return
    first_word = line.words[0]
    if first_word in _SUBCOMMANDS:
        detail = f"`gemini {first_word}` manages the Gemini CLI, and this runs agy."
        raise usage_error(detail, "To send those words to the model, use -p.")


def _print_result(result: Result, output_format: str, prompt: str, seconds: float) -> None:
    if not result.delivered:
        say(f"ERROR: {describe_failure(result)}")
    if output_format == "json":
        show(json.dumps(_json_output(result, seconds)))
    elif output_format == "stream-json":
        events = _stream_events(result, prompt, seconds)
        show("\n".join(json.dumps(event) for event in events))
    elif result.delivered:
        show(result.response or "")


def _json_error(result: Result) -> dict[str, Any]:
    outcome = exits.BRIDGE.lookup(result.exit_status)
    return {
        "type": result.code,
        "message": result.message,
        "code": outcome.status,
        "class": outcome.label or None,
    }


def _json_output(result: Result, seconds: float) -> dict[str, Any]:
    """Return an object with the keys of both the Gemini CLI and the other shim."""
    if not result.delivered:
        return {"session_id": result.conversation_id, "error": _json_error(result)}
    tokens = _token_counts(result.usage)
    models = {}
    if result.usage:
        models[result.model.requested] = {"tokens": tokens}
    return {
        "session_id": result.conversation_id,
        "response": result.response,
        "stats": {"models": models},
        "usageMetadata": {f"{name}TokenCount": count for name, count in tokens.items()},
        "model": "agy",
        "duration_seconds": round(seconds),
    }


def _token_counts(usage: Usage | None) -> dict[str, int | None]:
    if usage is None:
        return {"prompt": None, "candidates": None, "total": None}
    return {"prompt": usage.input, "candidates": usage.output, "total": usage.input + usage.output}


def _stream_events(result: Result, prompt: str, seconds: float) -> list[dict[str, Any]]:
    """Return the whole stream at once, since no part of a reply is proven before its end."""
    stats = {"duration_ms": round(seconds * 1000)}
    if result.usage:
        stats["input_tokens"] = result.usage.input
        stats["output_tokens"] = result.usage.output
        stats["total_tokens"] = result.usage.input + result.usage.output

    events: list[dict[str, Any]] = [
        {"type": "init", "session_id": result.conversation_id, "model": result.model.requested},
        {"type": "message", "role": "user", "content": prompt},
    ]
    if result.delivered:
        events.append({"type": "message", "role": "assistant", "content": result.response})
        events.append({"type": "result", "status": "success", "stats": stats})
    else:
        error = _json_error(result)
        events.append({"type": "result", "status": "error", "error": error, "stats": stats})
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return [event | {"timestamp": now} for event in events]
