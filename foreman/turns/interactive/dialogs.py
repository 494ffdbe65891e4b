"""Finding the tool calls that a permission dialog is about."""

from collections.abc import Sequence

from foreman.antigravity_native.screen import ScreenReading
from foreman.antigravity_native.steps import ToolCall
from foreman.proof.evidence import Evidence
from foreman.turns import blocked


def calls_in_dialog(evidence: Evidence, screen: ScreenReading) -> list[ToolCall]:
    """Find the calls that need a grant: the worker's own, or else its subagents'."""
    own_call = blocked.own_unanswered_call(evidence)
    if own_call and not _is_from_subagent(evidence, screen):
        return [own_call]
    unanswered = blocked.subagents_unanswered_calls(evidence)
    if screen.drawn_call:
        return [_recorded_form(screen.drawn_call, unanswered)]
    return blocked.calls_if_all_blocked(unanswered, max(screen.blocked_subagents, 1))


def _is_from_subagent(evidence: Evidence, screen: ScreenReading) -> bool:
    if screen.drawn_call:
        return True
    # The worker's own dialog replaces the composer, so one beside the composer is a subagent's.
    turn = evidence.transcript.turn if evidence.transcript else None
    has_subagents = turn is not None and bool(turn.tasks.subagents)
    return screen.draft is not None and has_subagents


def _recorded_form(drawn: ToolCall, recorded: Sequence[ToolCall]) -> ToolCall:
    """Prefer the transcript's form of a call to the screen's, which has fewer of its arguments."""
    subject = drawn.command or drawn.path
    for call in recorded:
        if subject in (call.command, call.path):
            return call
    return drawn
