"""A verification in the shape of the host foreman's `probe`, held to the host's stricter rules.

Our own proof reads Markdown and forgives what agy is known to write. The host reads lines, and
forgives neither, so a `found` must pass both.
"""

import os
import re
from itertools import takewhile
from typing import Any

from foreman.agy import transcripts
from foreman.antigravity_native.envelope import is_request, user_request
from foreman.antigravity_native.marker import PREFIX
from foreman.antigravity_native.steps import Step, parse_step
from foreman.model.result import Result
from foreman.panes.herdr_socket import SESSION

_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")
_QUOTE_OR_ITEM = re.compile(r" {0,3}(?:>|(?:[-+*•]|\d{1,9}[.)])(?:[ \t]|$))")


def as_probe(result: Result, request: str) -> dict[str, Any]:
    conversation = result.conversation_id
    try:
        with transcripts.open_log(conversation or "") as stream:
            text = stream.read().decode(errors="replace")
    except OSError:
        return _not_found("native_source_unavailable", result.code, result.message)
    if not result.delivered:
        return _not_found("native_marker_unconfirmed", result.code, result.message)
    if objection := _objection(text, request, result.report or ""):
        message = f"The work is delivered, but the host foreman would refuse it: {objection}."
        return _not_found("native_marker_unconfirmed", None, message)
    source = result.details["source"]
    return {
        "found": True,
        "basis": "native_final_source",
        "native_session": {**SESSION, "value": conversation},
        "source": {**source, "path": os.path.realpath(source["path"] or "")},
    }


def _not_found(reason: str, code: str | None, message: str) -> dict[str, Any]:
    return {"found": False, "reason": reason, "code": code, "message": message}


def _objection(transcript: str, request: str, report: str) -> str | None:
    # The host splits with splitlines(), so a raw U+2028 breaks a row for it.
    parsed = [parse_step(line.encode()) for line in transcript.splitlines() if line.strip()]
    steps = sorted(filter(None, parsed), key=lambda step: step.index)
    if len({step.index for step in steps}) < len(parsed) or transcript.startswith("\ufeff"):
        return "a row is broken or repeated"
    inputs = [step for step in steps if step.type == "USER_INPUT"]
    if not all(is_request(step.row) and step.status == "DONE" for step in inputs):
        return "a prompt is injected or unfinished"
    if user_request(inputs[-1].content) != _without_final_newline(request):
        return "the request differs in its white space"
    return _objection_to_ending(steps[-1], report)


def _without_final_newline(request: str) -> str:
    """A request file ends with the one newline that editors add."""
    return re.sub(r"\r?\n\Z", "", request)


def _objection_to_ending(last: Step, report: str) -> str | None:
    if not last.is_reply:
        return "a row follows the reply"
    *before, final = last.content.removesuffix("\n").split("\n")
    if final != PREFIX + report:
        return "the marker is not the last line"
    if _ends_in_fence(before):
        return "the marker follows a fence that it takes for open"
    if any(map(_QUOTE_OR_ITEM.match, takewhile(str.strip, reversed(before)))):
        return "no blank line parts the marker from a list or quote"
    return None


def _ends_in_fence(lines: list[str]) -> bool:
    opener = ""
    for found in filter(None, map(_FENCE.match, lines)):
        if not opener:
            opener = found[1]
        elif found[1].startswith(opener) and not found[2].strip():
            opener = ""
    return bool(opener)
