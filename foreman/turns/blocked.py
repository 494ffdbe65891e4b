"""Finding the tool calls that block a turn, and the narrowest grant that would let them run."""

from collections.abc import Sequence

from foreman.antigravity_native import rules
from foreman.antigravity_native.screen import ScreenReading
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError
from foreman.proof.evidence import Evidence


def with_grant(
    fault: ForemanError, calls: Sequence[ToolCall], allowed: Sequence[str], *, bypass: bool
) -> ForemanError:
    """Add to a `permission_required` error the narrowest rules that would let these calls run."""
    if fault.code != "permission_required" or not calls:
        return fault
    needed: list[str] = []
    for call in calls:
        needed += rules.narrowest_rules(call, allowed, bypass=bypass)
    return ForemanError(fault.code, fault.detail, grant=list(dict.fromkeys(needed)))


def blocked_calls(evidence: Evidence, screen: ScreenReading | None = None) -> list[ToolCall]:
    """Find the calls that need a grant: the worker's own, or else its subagents'."""
    own_call = _own_blocked_call(evidence, screen)
    if own_call:
        return [own_call]
    unanswered = [subagent.unanswered for subagent in evidence.subagents if subagent.unanswered]
    if screen and screen.drawn_call:
        return [_recorded_form(screen.drawn_call, unanswered)]
    # A call that is merely running has no answer either, and must get no grant.
    blocked_count = 1
    if screen and screen.blocked_subagents:
        blocked_count = screen.blocked_subagents
    if len(unanswered) != blocked_count:
        return []
    return unanswered


def _own_blocked_call(evidence: Evidence, screen: ScreenReading | None) -> ToolCall | None:
    if not evidence.transcript or not evidence.transcript.turn:
        return None
    tasks = evidence.transcript.turn.tasks
    if screen is None:
        return tasks.unanswered
    # The worker's own dialog replaces the composer, so one beside the composer is a subagent's.
    is_beside_composer = screen.draft is not None
    if screen.drawn_call or (is_beside_composer and tasks.subagents):
        return None
    return tasks.unanswered


def _recorded_form(drawn: ToolCall, recorded: Sequence[ToolCall]) -> ToolCall:
    """Prefer the transcript's form of a call to the screen's, which has fewer of its arguments."""
    subject = drawn.command or drawn.path
    for call in recorded:
        if subject in (call.command, call.path):
            return call
    return drawn
