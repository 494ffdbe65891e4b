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

_WIDTH = 160


class TracedStep(TypedDict):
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
    index: int
    exit_code: int | None
    command: str | None
    output: str


class Audit(TypedDict):
    transcript: str
    steps: int
    types: dict[str, int]
    failed_commands: list[FailedStep]
    subagents: list[SubagentUse]


def locate(reference: str | None) -> Path:
    """Find the transcript of a job, a conversation, a file, or (None) the latest work sent."""
    if reference and "/" in reference and (reference[0] in "./" or os.path.exists(reference)):
        return Path(reference)
    if reference and is_uuid(reference.lower()):
        return transcripts.transcript_path(reference.lower())
    with Ledger() as ledger:
        record = ledger.find_turn(reference) if reference else ledger.turns.latest_sent()
    if not record or not record.conversation:
        raise ForemanError("not_found", f"{reference or 'No work so far'} has no conversation.")
    return transcripts.transcript_path(record.conversation)


def traced(step: Step) -> TracedStep:
    text = (user_request(step.content) if step.is_request else None) or step.error or step.content
    summary = one_line(" ".join([text[:2000], *map(str, step.calls)]), _WIDTH)
    return TracedStep(index=step.index, type=step.type, status=step.status, text=summary)


def use_of(subagent: transcripts.Subagent) -> SubagentUse:
    usage = subagent.usage._asdict() if subagent.usage else None
    return SubagentUse(conversation_id=subagent.conversation, model=subagent.model, usage=usage)


def trace(path: Path, tail: int | None = None) -> Trace:
    """List every step, or the last `tail` of them."""
    steps, subagents = [], []
    for step in transcripts.steps_in(path):
        steps.append(traced(step))
        subagents += started_subagents(step)
    steps.sort(key=lambda step: step["index"])
    if tail is not None:
        steps = steps[max(len(steps) - tail, 0) :]
    used = list(map(use_of, transcripts.read_subagents(subagents)))
    return Trace(transcript=str(path), steps=steps, subagents=used)


class Follower:
    """Reads the steps that a transcript has gained since the last look."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tail = Tail(partial(files.open_regular, path), lambda: None)

    def new_steps(self) -> Iterator[TracedStep]:
        return map(traced, filter(None, map(parse_step, self._tail.lines())))


def calls_made(id: str) -> list[ToolCall]:
    """List the tool calls of a job's conversation that did not fail, in order.

    Args:
        id: A job's name, a turn's id, or a conversation's UUID.
    """
    answered = sorted(transcripts.answered_calls(locate(id)), key=lambda pair: pair[1].index)
    return [call for call, result in answered if result.status != "ERROR" and not result.exit_code]


def audit(path: Path) -> Audit:
    """Count the steps, and list each command that failed."""
    counts: Counter[str] = Counter()
    commands: dict[int, str] = {}
    failures: list[tuple[int, FailedStep]] = []
    subagents = []
    for step in transcripts.steps_in(path):
        counts[step.type] += 1
        for due, call in enumerate(step.calls, start=step.index + 1):
            if call.command:
                commands[due] = call.command
        if step.is_request or step.is_from_model:
            continue
        subagents += started_subagents(step)
        if step.exit_code or step.status == "ERROR":
            failures.append((_began_at(step), _failure(step)))
    for began, failure in failures:
        failure["command"] = commands.get(began)
    failed = [failure for _, failure in failures if failure["exit_code"] or failure["command"]]
    return Audit(
        transcript=str(path),
        steps=counts.total(),
        types=dict(counts.most_common()),
        failed_commands=sorted(failed, key=lambda failure: failure["index"]),
        subagents=list(map(use_of, transcripts.read_subagents(subagents))),
    )


def _began_at(step: Step) -> int:
    """A background command's failure comes in a message that names the step it began at."""
    began = next((task.rpartition("-")[2] for task in ended_tasks(step)), "")
    return int(began) if began.isdecimal() and len(began) < 10 else step.index


def _failure(step: Step) -> FailedStep:
    output = one_line(step.error or step.content.partition("utput:")[2] or step.content)
    return FailedStep(index=step.index, exit_code=step.exit_code, command=None, output=output)


def step_line(step: TracedStep) -> str:
    return printable("[{index}] {type} {status} {text}".format(**step))


def subagent_line(subagent: SubagentUse) -> str:
    usage = subagent["usage"]
    tokens = f"{usage['input']:,} in, {usage['output']:,} out" if usage else "tokens unknown"
    return (
        f"subagent {subagent['conversation_id']}: {subagent['model'] or 'model unknown'}, {tokens}"
    )


def describe_trace(found: Trace) -> str:
    lines = [*map(step_line, found["steps"]), *map(subagent_line, found["subagents"])]
    return "\n".join([f"# {found['transcript']}", *lines])


def describe_audit(found: Audit) -> str:
    lines = [f"# {found['transcript']}", f"steps: {found['steps']}"]
    lines += [f"  {kind:22} {count}" for kind, count in found["types"].items()]
    lines += map(subagent_line, found["subagents"])
    lines.append(f"FAILED COMMANDS ({len(found['failed_commands'])}):")
    for failure in found["failed_commands"]:
        status = failure["exit_code"] or "none"
        lines.append(f"  [step {failure['index']}] exit={status} {failure['output']}")
        if failure["command"]:
            lines.append(f"    $ {one_line(failure['command'], 500)}")
    return printable("\n".join(lines))
