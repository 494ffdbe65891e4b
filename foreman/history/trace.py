"""What a conversation did, step by step."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypedDict

from foreman import files
from foreman.agy import transcripts
from foreman.agy.tail import Tail
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.steps import Step, ToolCall, parse_step
from foreman.antigravity_native.tasks import ended_tasks, started_subagents
from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.details import SubagentUse
from foreman.system.text import one_line, printable

_SUMMARY_WIDTH = 160
_COMMAND_WIDTH = 500
_SUMMARIZED_CHARACTERS = 2000
_MAX_INDEX_DIGITS = 9
_OUTPUT_HEADING = "utput:"  # matches both "Output:" and "output:"


class TracedStep(TypedDict):
    """One step of a transcript, summarized in a line."""

    index: int
    type: str
    status: str
    text: str


class Trace(TypedDict):
    """A conversation's steps, in order, and the subagents that it started."""

    transcript: str
    steps: list[TracedStep]
    subagents: list[SubagentUse]


class FailedStep(TypedDict):
    """A step that reports a failed command."""

    index: int
    exit_code: int | None
    command: str | None
    output: str


class Audit(TypedDict):
    """How many steps of each type a conversation has, and which of its commands failed."""

    transcript: str
    steps: int
    types: dict[str, int]
    failed_commands: list[FailedStep]
    subagents: list[SubagentUse]


def find_transcript(reference: str | None) -> Path:
    """Return the transcript of a job, a conversation or a path; for None, of the latest turn."""
    if reference and _is_path(reference):
        return Path(reference)
    if reference and is_uuid(reference.lower()):
        return transcripts.transcript_path(reference.lower())
    with Ledger() as ledger:
        turn = ledger.find_turn(reference) if reference else ledger.turns.latest_sent()
    if not turn or not turn.conversation:
        subject = reference or "No work so far"
        raise ForemanError("not_found", f"{subject} has no conversation.")
    return transcripts.transcript_path(turn.conversation)


def _is_path(reference: str) -> bool:
    """Tell a path from a job's name, which may contain a slash too."""
    if "/" not in reference:
        return False
    return reference.startswith((".", "/")) or os.path.exists(reference)


def trace(path: Path, tail: int | None = None) -> Trace:
    """List every step, or the last `tail` of them."""
    steps = []
    subagent_ids = []
    for step in transcripts.steps_in(path):
        steps.append(_summarize(step))
        subagent_ids += started_subagents(step)
    steps.sort(key=lambda step: step["index"])
    return Trace(
        transcript=str(path),
        steps=last_steps(steps, tail),
        subagents=_read_subagent_usage(subagent_ids),
    )


def last_steps(steps: list[TracedStep], count: int | None) -> list[TracedStep]:
    """Return the last `count` steps, which may be 0, or all of them for None."""
    if count is None:
        return steps
    start = max(len(steps) - count, 0)
    return steps[start:]


def _summarize(step: Step) -> TracedStep:
    text = step.error or step.content
    if step.is_request:
        text = user_request(step.content) or text
    parts = [text[:_SUMMARIZED_CHARACTERS]]
    parts += [str(call) for call in step.calls]
    summary = one_line(" ".join(parts), _SUMMARY_WIDTH)
    return TracedStep(index=step.index, type=step.type, status=step.status, text=summary)


def _read_subagent_usage(conversation_ids: list[str]) -> list[SubagentUse]:
    return [subagent_usage(subagent) for subagent in transcripts.read_subagents(conversation_ids)]


def subagent_usage(subagent: transcripts.Subagent) -> SubagentUse:
    """Return a subagent's model and tokens, in the form that a result's details hold."""
    usage = subagent.usage._asdict() if subagent.usage else None
    return SubagentUse(conversation_id=subagent.conversation, model=subagent.model, usage=usage)


class StepFollower:
    """Reads a transcript as it grows."""

    def __init__(self, path: Path) -> None:
        self._tail = Tail(partial(files.open_regular, path), lambda: None)

    def new_steps(self) -> Iterator[TracedStep]:
        """Yield the steps that were added since the last call."""
        for line in self._tail.lines():
            step = parse_step(line)
            if step:
                yield _summarize(step)


def calls_made(id: str) -> list[ToolCall]:
    """List the tool calls of a job's conversation that did not fail, in order.

    Args:
        id: A job's name, a turn's id, or a conversation's UUID.
    """
    calls_and_results = transcripts.answered_calls(find_transcript(id))
    in_order = sorted(calls_and_results, key=lambda pair: pair[1].index)
    return [call for call, result in in_order if not _has_failed(result)]


def audit(path: Path) -> Audit:
    """Count the steps, and list each command that failed."""
    counts: Counter[str] = Counter()
    command_by_result_index: dict[int, str] = {}
    failed_steps = []
    subagent_ids = []
    for step in transcripts.steps_in(path):
        counts[step.type] += 1
        # The results of a step's calls take the indexes that follow it, in order.
        for result_index, call in enumerate(step.calls, start=step.index + 1):
            if call.command:
                command_by_result_index[result_index] = call.command
        if step.is_request or step.is_from_model:
            continue
        subagent_ids += started_subagents(step)
        if _has_failed(step):
            failed_steps.append((_first_result_index(step), _describe_failure(step)))

    # Rows may be out of order, so commands are matched only once all are read.
    failed_commands = []
    for result_index, failure in failed_steps:
        failure["command"] = command_by_result_index.get(result_index)
        if failure["exit_code"] or failure["command"]:
            failed_commands.append(failure)
    failed_commands.sort(key=lambda failure: failure["index"])
    return Audit(
        transcript=str(path),
        steps=counts.total(),
        types=dict(counts.most_common()),
        failed_commands=failed_commands,
        subagents=_read_subagent_usage(subagent_ids),
    )


def _has_failed(step: Step) -> bool:
    return bool(step.exit_code) or step.status == "ERROR"


def _first_result_index(step: Step) -> int:
    """Return the index of the first result of the command that this step reports on.

    A background command's failure comes in a later message, whose task id ends in that index.
    """
    task_ids = ended_tasks(step)
    if not task_ids:
        return step.index
    _, _, index = task_ids[0].rpartition("-")
    if index.isdecimal() and len(index) <= _MAX_INDEX_DIGITS:
        return int(index)
    return step.index


def _describe_failure(step: Step) -> FailedStep:
    output = step.error
    if not output:
        _, _, after_heading = step.content.partition(_OUTPUT_HEADING)
        output = after_heading or step.content
    return FailedStep(
        index=step.index, exit_code=step.exit_code, command=None, output=one_line(output)
    )


def step_line(step: TracedStep) -> str:
    """Format a step for printing."""
    return printable(f"[{step['index']}] {step['type']} {step['status']} {step['text']}")


def subagent_line(subagent: SubagentUse) -> str:
    """Format a subagent's model and tokens for printing."""
    model = subagent["model"] or "model unknown"
    usage = subagent["usage"]
    tokens = "tokens unknown"
    if usage:
        tokens = f"{usage['input']:,} in, {usage['output']:,} out"
    return f"subagent {subagent['conversation_id']}: {model}, {tokens}"


def describe_trace(found: Trace) -> str:
    """Format a trace for printing."""
    lines = [f"# {found['transcript']}"]
    lines += [step_line(step) for step in found["steps"]]
    lines += [subagent_line(subagent) for subagent in found["subagents"]]
    return "\n".join(lines)


def describe_audit(found: Audit) -> str:
    """Format an audit for printing."""
    lines = [f"# {found['transcript']}", f"steps: {found['steps']}"]
    lines += [f"  {step_type:22} {count}" for step_type, count in found["types"].items()]
    lines += [subagent_line(subagent) for subagent in found["subagents"]]
    lines.append(f"FAILED COMMANDS ({len(found['failed_commands'])}):")
    for failure in found["failed_commands"]:
        status = failure["exit_code"] or "none"
        lines.append(f"  [step {failure['index']}] exit={status} {failure['output']}")
        if failure["command"]:
            lines.append(f"    $ {one_line(failure['command'], _COMMAND_WIDTH)}")
    return printable("\n".join(lines))
