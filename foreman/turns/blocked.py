"""Finding the tool calls that block a turn, and the narrowest grant that would let them run."""

from collections.abc import Sequence

from foreman.antigravity_native import rules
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


def own_unanswered_call(evidence: Evidence) -> ToolCall | None:
    """Return the worker's own call that has no result."""
    if not evidence.transcript or not evidence.transcript.turn:
        return None
    return evidence.transcript.turn.tasks.unanswered


def subagents_unanswered_calls(evidence: Evidence) -> list[ToolCall]:
    return [subagent.unanswered for subagent in evidence.subagents if subagent.unanswered]


def blocked_calls(evidence: Evidence) -> list[ToolCall]:
    """Find the call that needs a grant, where only the transcript can tell."""
    own_call = own_unanswered_call(evidence)
    if own_call:
        return [own_call]
    return calls_if_all_blocked(subagents_unanswered_calls(evidence), blocked_count=1)


def calls_if_all_blocked(unanswered: list[ToolCall], blocked_count: int) -> list[ToolCall]:
    """A call that is merely running has no answer either, and must get no grant."""
    if len(unanswered) != blocked_count:
        return []
    return unanswered
