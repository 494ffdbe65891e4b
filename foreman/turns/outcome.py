"""How a turn ended, from its log and its transcript, before it is put into its record."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Unpack

from foreman.antigravity_native.transcript import TranscriptTurn
from foreman.errors import ForemanError
from foreman.history.trace import subagent_usage
from foreman.model.details import NOTHING, Details, FailedCommand
from foreman.proof.delivery import Delivery
from foreman.proof.evidence import Evidence

# With these, agy's log may name an MCP server or a hook that kept agy from going on.
_STALLS = ("timed_out", "request_unrecorded", "pane_not_ready", "reply_missing")
_BEFORE_FIRST_STEP = -1


class Outcome(NamedTuple):
    """How a turn ended, as far as it has been judged. Without a fault, it is delivered."""

    fault: ForemanError | None
    sent: bool
    conversation: str | None = None
    details: Details = Details()
    selection: str | None = None  # the model's label in the transcript
    response: str | None = None
    usage: Mapping[str, int] = NOTHING
    stopped: Sequence[str] = ()  # agy's own tasks that were still running
    # Where the turn's tool calls are: by conversation, the step after which they begin.
    calls_after: Mapping[str, int] = NOTHING
    touched: Sequence[str] = ()  # the paths that the transcript or git shows to have been written

    def with_details(self, **details: Unpack[Details]) -> "Outcome":
        return self._replace(details={**self.details, **details})

    def failed(self, fault: ForemanError | None) -> "Outcome":
        """Return the outcome with this fault, unless it has one: the first is the cause."""
        if self.fault:
            return self
        return self._replace(fault=fault)


def outcome_from(
    evidence: Evidence, delivery: Delivery | None, fault: ForemanError | None
) -> Outcome:
    """Gather what the log and the transcript say about a turn that was sent."""
    if fault and fault.code in _STALLS and evidence.log.stall:
        detail = f'{fault.detail} Its log says: "{evidence.log.stall}".'
        fault = ForemanError(fault.code, detail, "Fix or disable what it names.")
    outcome = Outcome(fault, sent=True, conversation=evidence.conversation)
    if not delivery or not delivery.turn:
        return outcome
    turn = delivery.turn
    outcome = outcome._replace(selection=turn.selection, response=delivery.response)
    if turn.usage:
        outcome = outcome._replace(usage=turn.usage._asdict())
    if turn.tasks.failed_commands:
        outcome = outcome.with_details(failed_commands=_failed_commands(turn))
    subagents = evidence.subagents
    if subagents:
        outcome = outcome.with_details(
            subagents=[subagent_usage(subagent) for subagent in subagents]
        )
    if turn.last_call and evidence.conversation:
        calls_after = {subagent.conversation: _BEFORE_FIRST_STEP for subagent in subagents}
        calls_after[evidence.conversation] = turn.request.index
        outcome = outcome._replace(calls_after=calls_after)
    return outcome


def _failed_commands(turn: TranscriptTurn) -> list[FailedCommand]:
    failed = turn.tasks.failed_commands
    return [FailedCommand(command=command, exit=status) for command, status in failed.items()]
