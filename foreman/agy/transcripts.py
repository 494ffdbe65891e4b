"""A conversation's canonical transcript, and no copy of it."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from foreman import files
from foreman.agy.tail import Tail, bounded_lines
from foreman.antigravity_native.log import UUID, is_uuid
from foreman.antigravity_native.steps import Step, ToolCall, Usage, parse_step
from foreman.antigravity_native.transcript import Continued, Transcript, TurnFacts
from foreman.errors import ForemanError, usage_error
from foreman.system import paths

_LOGS = (".system_generated", "logs")
SHORT, FULL = "transcript.jsonl", "transcript_full.jsonl"


def brain() -> Path:
    return paths.agy_data() / "brain"


def transcript_path(conversation: str) -> Path:
    return brain().joinpath(conversation, *_LOGS, SHORT)


def conversation_id(text: str) -> str:
    if not is_uuid(text.lower()):
        raise usage_error(f"{text!r} is not a conversation id.", "Give the whole UUID.")
    return text.lower()


def open_log(conversation: str, name: str = SHORT) -> BinaryIO:
    """`brain` may be a symlink; nothing under it may be."""
    folder = os.open(brain(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in (conversation, *_LOGS):
            inner = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        return files.open_regular(Path(name), os.O_NOFOLLOW, dir_fd=folder)
    finally:
        os.close(folder)


def steps_in(path: Path) -> Iterator[Step]:
    """Every row of any transcript file, in file order. For showing, never for proof."""
    try:
        with files.open_regular(path) as stream:
            step = Step(0, {})
            for line in filter(bytes.strip, bounded_lines(stream)):
                step = parse_step(line) or Step(step.index, {"type": "UNREADABLE_ROW"})
                yield step
    except OSError as error:
        raise ForemanError("not_found", f"Can't read {path}: {error.strerror}.") from None


def answered_calls(path: Path) -> Iterator[tuple[ToolCall, Step]]:
    """Pair each tool call with its result. A result's row may come before its call's."""
    calls: dict[int, ToolCall] = {}
    results: dict[int, Step] = {}
    for step in steps_in(path):
        added = dict(enumerate(step.calls, start=step.index + 1))
        calls |= added
        if step.is_tool_result:
            results[step.index] = step
        for index in (step.index, *added):
            if index in calls and index in results:
                yield calls.pop(index), results.pop(index)


class Subagent(NamedTuple):
    conversation: str
    model: str | None
    usage: Usage | None
    unanswered: ToolCall | None


def read_subagents(conversations: Iterable[str]) -> list[Subagent]:
    """Read what subagents, and theirs in turn, did. Their rows are in transcripts of their own."""
    found: dict[str, Subagent] = {}
    queue = deque(conversations)
    while queue:
        if (conversation := queue.popleft()) in found:
            continue
        facts = TurnFacts(Step(-1, {}), None)
        with suppress(ForemanError):
            for step in steps_in(transcript_path(conversation)):
                facts.add(step)
        model = max(facts.row_models, default="") or None
        found[conversation] = Subagent(conversation, model, facts.usage, facts.tasks.unanswered)
        queue += facts.tasks.subagents
    return list(found.values())


def held_conversations(open_files: list[str]) -> list[str]:
    """The conversations whose presence locks are among a process's open files."""
    return [
        found[1] for path in open_files if (found := re.search(rf"/presence/({UUID})\.lock$", path))
    ]


def is_open_in_agy(conversation: str) -> bool:
    with suppress(OSError):
        return files.is_locked(paths.agy_data() / "presence" / f"{conversation}.lock")
    return False


class TranscriptFile:
    def __init__(self, conversation: str, continued: Continued | None = None) -> None:
        self.conversation = conversation
        self.unreadable: str | None = None
        self._continued = continued
        self._rows = Transcript(continued)
        self._earlier_revisions = 0
        self._tail = Tail(partial(open_log, conversation), self._start_again)
        self._twin = Tail(partial(open_log, conversation, FULL), lambda: None)

    @property
    def turn(self) -> TurnFacts | None:
        return self._rows.turn

    @property
    def revision(self) -> int:
        return self._earlier_revisions + self._rows.revision

    @property
    def mid_row(self) -> bool:
        return bool(self._tail.unfinished.strip())

    def _start_again(self) -> None:
        self._earlier_revisions = self.revision + 1
        self._rows = Transcript(self._continued)
        self._twin = Tail(partial(open_log, self.conversation, FULL), lambda: None)

    def refresh(self) -> "TranscriptFile":
        try:
            for line in self._tail.lines():
                self._rows.feed(line)
            if self._tail.unfinished.endswith(b"}") and parse_step(self._tail.unfinished):
                self._rows.feed(self._tail.take_unfinished())
            self.unreadable = None
        except OSError as error:
            where = transcript_path(self.conversation)
            self.unreadable = f"{where} can't be read, or is behind a symlink ({error.strerror})"
        if turn := self.turn:
            turn.request = self._whole(turn.request)
            if turn.last and turn.last.is_reply:
                turn.spoken = turn.last = self._whole(turn.last)
        return self

    def _whole(self, step: Step) -> Step:
        """The twin is only read forwards, and only as far as a cut step requires."""
        if step.is_cut:
            index = re.compile(rb'"step_index": ?%d\b' % step.index)
            with suppress(OSError):
                for line in filter(index.search, self._twin.lines()):
                    twin = parse_step(line)
                    if twin and twin.index == step.index and (whole := step.restored(twin.content)):
                        return whole
        return step
