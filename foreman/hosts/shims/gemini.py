"""`gemini`: the Gemini CLI's headless use, with the exits of davdittrich/delegate-agy's shim."""

import json
import os
import time
from typing import Any

from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.steps import Usage
from foreman.errors import ForemanError, usage_error
from foreman.hosts.shims import Signals, exits
from foreman.hosts.shims.bridge import failure_text
from foreman.hosts.shims.gemini_flags import GRAMMAR, assignment_for
from foreman.hosts.shims.translator import CommandLine, number, piped_prompt
from foreman.jobs import api
from foreman.model.result import Result
from foreman.system import piped
from foreman.system.text import say, show

_FORMATS = ("text", "json", "stream-json")
_SUBCOMMANDS = ("mcp", "extensions", "skills", "hooks")


def main(arguments: list[str], signals: Signals) -> int:
    line = GRAMMAR.translate(arguments)
    if "help" in line.options:
        return GRAMMAR.show_help()
    if "version" in line.options:
        show(format_version(Machine().agy().version))
        return 0
    if (shape := line.options.get("format", "text")) not in _FORMATS:
        raise usage_error(f"{shape!r} is not an output format.", f"Use {', '.join(_FORMATS)}.")
    began, prompt = time.monotonic(), ""
    try:
        prompt = _prompt(line)
        listener = (lambda event: say(event.text)) if "debug" in line.options else None
        result = api.ask(assignment_for(line.options, prompt), progress=listener, cancel=signals())
    except ForemanError as error:
        if shape == "text":
            raise
        result = Result.refusal(error)
    _report(result, shape, prompt, time.monotonic() - began)
    return exits.BRIDGE.of(result.exit_status).status


def _prompt(line: CommandLine) -> str:
    """Join the parts as the Gemini CLI does: stdin, then the prompt."""
    if "prompt" not in line.options and line.words and line.words[0] in _SUBCOMMANDS:
        detail = f"`gemini {line.words[0]}` manages the Gemini CLI, and this runs agy."
        raise usage_error(detail, "To send those words to the model, use -p.")
    if text := "\n".join(filter(None, [line.options.get("prompt"), " ".join(line.words)])):
        return "\n\n".join(filter(str.strip, [piped.read_piped(), text]))
    variable = "GEMINI_SHIM_STDIN_TIMEOUT"
    return piped_prompt(number(os.environ.get(variable) or 30, variable))


def _report(result: Result, shape: str, prompt: str, seconds: float) -> None:
    if not result.delivered:
        say(f"ERROR: {failure_text(result)}")
    if shape == "json":
        show(json.dumps(_document(result, seconds)))
    elif shape == "stream-json":
        show("\n".join(map(json.dumps, _events(result, prompt, seconds))))
    elif result.delivered:
        show(result.response or "")


def _error(result: Result) -> dict[str, Any]:
    status, kind = exits.BRIDGE.of(result.exit_status)
    return {"type": result.code, "message": result.message, "code": status, "class": kind or None}


def _document(result: Result, seconds: float) -> dict[str, Any]:
    """Give the keys of both the Gemini CLI and the other shim."""
    if not result.delivered:
        return {"session_id": result.conversation_id, "error": _error(result)}
    usage = result.usage or Usage()
    tokens = {"prompt": usage.input, "candidates": usage.output, "total": sum(usage[:2])}
    return {
        "session_id": result.conversation_id,
        "response": result.response,
        "stats": {"models": {result.model.requested: {"tokens": tokens}} if result.usage else {}},
        "usageMetadata": {
            f"{name}TokenCount": count if result.usage else None for name, count in tokens.items()
        },
        "model": "agy",
        "duration_seconds": round(seconds),
    }


def _events(result: Result, prompt: str, seconds: float) -> list[dict[str, Any]]:
    """Give the whole stream at the end: no part of a reply is proven before that."""
    events: list[dict[str, Any]] = [
        {"type": "init", "session_id": result.conversation_id, "model": result.model.requested},
        {"type": "message", "role": "user", "content": prompt},
    ]
    stats = {"duration_ms": round(seconds * 1000)}
    if usage := result.usage:
        stats |= {"input_tokens": usage.input, "output_tokens": usage.output}
        stats["total_tokens"] = usage.input + usage.output
    if result.delivered:
        events.append({"type": "message", "role": "assistant", "content": result.response})
        events.append({"type": "result", "status": "success", "stats": stats})
    else:
        events.append(
            {"type": "result", "status": "error", "error": _error(result), "stats": stats}
        )
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return [event | {"timestamp": now} for event in events]
