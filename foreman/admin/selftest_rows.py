"""For `selftest`: reading what a turn did, and judging one assumption by it."""

from typing import Literal, NamedTuple

from foreman.agy import transcripts
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError
from foreman.history.trace import calls_made
from foreman.model.result import Result

_NO_CONVERSATION = "-"  # an id that finds nothing


class SelftestRow(NamedTuple):
    """The verdict on one assumption, what was seen, and the id of the turn that showed it."""

    assumption: str
    verdict: Literal["pass", "FAIL", "not tried", "skipped"]
    seen: str = ""
    turn: str | None = None


def judge(
    assumption: str, result: Result, *, passed: bool = False, failed: bool = False, seen: str = ""
) -> SelftestRow:
    """Judge one assumption. A turn that stopped for another reason says nothing about it.

    Args:
        assumption: Its name.
        result: The turn that tried it.
        passed: Whether the turn showed that it holds.
        failed: Whether the turn showed that it does not. This outranks `passed`.
        seen: What to report if it failed. Default: the turn's own message.
    """
    if failed:
        return SelftestRow(assumption, "FAIL", seen or result.message, result.id)
    if passed:
        return SelftestRow(assumption, "pass", "", result.id)
    reason = "the model did not try"
    if result.code:
        reason = f"the turn was {result.status} ({result.code})"
    return SelftestRow(assumption, "not tried", reason, result.id)


def error_or(result: Result, text: str) -> str:
    """Return the turn's own message if it ended with an error, and otherwise `text`."""
    if result.code:
        return result.message
    return text


def was_blocked_on(result: Result, *rule_prefixes: str) -> bool:
    """Return whether the turn stopped for want of a rule that starts with one of these."""
    return any(rule.startswith(rule_prefixes) for rule in result.details.get("grant", ()))


def successful_calls(result: Result) -> list[ToolCall]:
    """Return the turn's tool calls that did not fail, or none if it has no transcript."""
    try:
        return calls_made(result.conversation_id or _NO_CONVERSATION)
    except ForemanError:
        return []


def was_attempted(result: Result, text: str) -> bool:
    """Return whether any tool call contains this text, whatever came of the call."""
    try:
        path = transcripts.transcript_path(result.conversation_id or _NO_CONVERSATION)
        for step in transcripts.steps_in(path):
            if any(text in str(call) for call in step.calls):
                return True
    except ForemanError:
        return False
    return False
