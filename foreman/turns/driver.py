"""What the lifecycle needs from a way of running agy, and what both ways share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from foreman.antigravity_native import rules
from foreman.antigravity_native.screen import Reading
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError
from foreman.history.trace import use_of
from foreman.model.details import Details, FailedCommand
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery
from foreman.proof.evidence import Evidence
from foreman.system.marks import Leftovers
from foreman.turns import request
from foreman.turns.owner import Owner
from foreman.turns.plan import LaunchPlan

_STALLS = ("timed_out", "request_unrecorded", "pane_not_ready", "reply_missing")


class Outcome(NamedTuple):
    """How a turn ended, as far as it has been judged."""

    fault: ForemanError | None
    sent: bool
    details: Details
    conversation: str | None = None
    footer: str | None = None
    selection: str | None = None
    response: str | None = None
    usage: Mapping[str, int] = {}
    stopped: Sequence[str] = ()  # agy's own tasks that were still running
    # Where the turn's tool calls are: by conversation, the step after which they begin.
    calls_after: Mapping[str, int] = {}
    touched: Sequence[str] = ()  # the paths that the transcript or git shows to have been written


class Watcher(Protocol):
    """Sees a request that was sent through to its end."""

    def watch(self, owner: Owner) -> None:
        """Block until the turn is over. Raises what stopped it."""

    def outcome(self, owner: Owner, stop: ForemanError | None) -> Outcome:
        """Judge the turn, however far it got."""

    def close(self) -> Leftovers:
        """End agy and all that it started. A second call does nothing."""


class Driver(Watcher, Protocol):
    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        """Start agy, unless the one that runs can take this turn too."""

    def send(self, owner: Owner) -> None:
        """Prove what can be proven first, and send the request once."""


def expectation_of(plan: LaunchPlan, earlier_request: int | None) -> Expectation:
    """Freeze the brief if there is one, and say what the transcript will have to show."""
    words, brief_sha256 = plan.request, None
    if plan.report:
        Path(plan.report).parent.mkdir(parents=True, exist_ok=True)
    if words.brief:
        brief_sha256 = request.freeze(plan.options.task or "", words.brief)
    return Expectation(
        request=words.text,
        slug=plan.model.tier.slug,
        label=plan.model.label,
        report=plan.report,
        earlier_request=earlier_request,
        brief=words.brief,
        brief_sha256=brief_sha256,
        known_models=plan.model.catalog,
        structured=plan.intent.schema is not None,
    )


def outcome_from(
    evidence: Evidence, verdict: Delivery | None, fault: ForemanError | None
) -> Outcome:
    """Gather what the log and the transcript say about a turn that was sent."""
    if fault and fault.code in _STALLS and evidence.log.stall:
        detail = f'{fault.detail} Its log says: "{evidence.log.stall}".'
        fault = ForemanError(fault.code, detail, "Fix or disable what it names.")
    outcome = Outcome(fault, True, Details(), evidence.conversation)
    if not (verdict and (turn := verdict.turn)):
        return outcome
    if failed := turn.tasks.failed_commands:
        listed = [FailedCommand(command=line, exit=status) for line, status in failed.items()]
        outcome.details["failed_commands"] = listed
    subagents = evidence.subagents
    if subagents:
        outcome.details["subagents"] = list(map(use_of, subagents))
    if turn.last_call and evidence.conversation:
        calls_after = {one.conversation: -1 for one in subagents}
        calls_after[evidence.conversation] = turn.request.index
        outcome = outcome._replace(calls_after=calls_after)
    usage = turn.usage._asdict() if turn.usage else {}
    return outcome._replace(selection=turn.selection, response=verdict.response, usage=usage)


def with_grant(
    fault: ForemanError, calls: Sequence[ToolCall], allowed: Sequence[str], *, bypass: bool
) -> ForemanError:
    """Add the narrowest rules that would let these calls run."""
    if fault.code != "permission_required" or not calls:
        return fault
    needed = [rule for call in calls for rule in rules.narrowest(call, allowed, bypass=bypass)]
    return ForemanError(fault.code, fault.detail, grant=list(dict.fromkeys(needed)))


def blocked_calls(evidence: Evidence, screen: Reading | None = None) -> list[ToolCall]:
    """Find the calls that need a grant. Beside a composer they are subagents' calls."""
    turn = evidence.transcript.turn if evidence.transcript else None
    drawn = screen.drawn_call if screen else None
    beside_composer = screen is not None and screen.draft is not None
    is_a_subagents = drawn or (beside_composer and turn and turn.tasks.subagents)
    if turn and turn.tasks.unanswered and not is_a_subagents:
        return [turn.tasks.unanswered]
    theirs = [one.unanswered for one in evidence.subagents if one.unanswered]
    if drawn:
        subject = drawn.command or drawn.path
        return [next((call for call in theirs if subject in (call.command, call.path)), drawn)]
    # A call that is merely running has no answer either, and must get no grant.
    blocked = screen.blocked_subagents if screen else 0
    return theirs if len(theirs) == max(blocked, 1) else []
