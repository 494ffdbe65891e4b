"""A verification in the shape of the host foreman's `probe`, held to the host's stricter rules.

Our own proof reads Markdown and forgives what agy is known to write. The host reads lines, and
forgives neither, so a `found` must pass both.
"""

import os
import re
from typing import Any

from foreman.agy import transcripts
from foreman.antigravity_native.envelope import is_request, user_request
from foreman.antigravity_native.marker import PREFIX
from foreman.antigravity_native.steps import Step, parse_step
from foreman.model.result import Result
from foreman.panes.herdr_socket import SESSION

_FENCE = re.compile(r" {0,3}(?P<fence>`{3,}|~{3,})(?P<info>.*)")
_QUOTE_OR_ITEM = re.compile(r" {0,3}(?:>|(?:[-+*•]|\d{1,9}[.)])(?:[ \t]|$))")
_BYTE_ORDER_MARK = "\ufeff"


def as_probe(result: Result, request: str) -> dict[str, Any]:
    """Return the result of `verify` as the JSON that the host foreman's `probe` prints."""
    conversation = result.conversation_id
    try:
        with transcripts.open_log(conversation or "") as stream:
            text = stream.read().decode(errors="replace")
    except OSError:
        return _not_found("native_source_unavailable", result.code, result.message)
    if not result.delivered:
        return _not_found("native_marker_unconfirmed", result.code, result.message)
    reason = _refusal_reason(text, request, result.report or "")
    if reason:
        message = f"The work is delivered, but the host foreman would refuse it: {reason}."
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


def _refusal_reason(transcript: str, request: str, report: str) -> str | None:
    """Return why the host would refuse a transcript that our own proof accepts."""
    steps = _parse_strictly(transcript)
    if steps is None:
        return "a row is broken or repeated"
    prompts = [step for step in steps if step.type == "USER_INPUT"]
    for prompt in prompts:
        if not is_request(prompt.row) or prompt.status != "DONE":
            return "a prompt is injected or unfinished"
    if user_request(prompts[-1].content) != _without_final_newline(request):
        return "the request differs in its white space"
    return _ending_refusal_reason(steps[-1], report)


def _parse_strictly(transcript: str) -> list[Step] | None:
    """Return the steps in order, or None if the host would find a row broken or repeated."""
    if transcript.startswith(_BYTE_ORDER_MARK):
        return None
    steps: dict[int, Step] = {}
    # The host splits with splitlines(), so a raw U+2028 breaks a row for it.
    for line in transcript.splitlines():
        if not line.strip():
            continue
        step = parse_step(line.encode())
        if step is None or step.index in steps:
            return None
        steps[step.index] = step
    return [steps[index] for index in sorted(steps)]


def _without_final_newline(request: str) -> str:
    """Remove the one newline that editors add to a request file."""
    return re.sub(r"\r?\n\Z", "", request)


def _ending_refusal_reason(last: Step, report: str) -> str | None:
    if not last.is_reply:
        return "a row follows the reply"
    *earlier_lines, last_line = last.content.removesuffix("\n").split("\n")
    if last_line != PREFIX + report:
        return "the marker is not the last line"
    if _ends_in_fence(earlier_lines):
        return "the marker follows a fence that it takes for open"
    if _ends_in_list_or_quote(earlier_lines):
        return "no blank line parts the marker from a list or quote"
    return None


def _ends_in_fence(lines: list[str]) -> bool:
    """Return whether a code fence is still open after these lines."""
    open_fence = None
    for line in lines:
        match = _FENCE.match(line)
        if match is None:
            continue
        if open_fence is None:
            open_fence = match["fence"]
        elif match["fence"].startswith(open_fence) and not match["info"].strip():
            open_fence = None
    return open_fence is not None


def _ends_in_list_or_quote(lines: list[str]) -> bool:
    """Return whether a list item or a quote comes after the last blank line."""
    for line in reversed(lines):
        if not line.strip():
            return False
        if _QUOTE_OR_ITEM.match(line):
            return True
    return False
