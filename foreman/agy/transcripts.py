"""Reading a conversation's transcript where agy writes it. We keep no copy.

agy writes two files: a short one, which truncates long fields, and a full one.
"""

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
from foreman.antigravity_native.transcript import Continued, Transcript, TranscriptTurn
from foreman.errors import ForemanError, usage_error
from foreman.system import paths

SHORT = "transcript.jsonl"
FULL = "transcript_full.jsonl"
_LOGS = (".system_generated", "logs")
_PRESENCE_LOCK = rf"/presence/({UUID})\.lock$"


def conversations_folder() -> Path:
    """Return the folder, `brain`, in which agy has a subfolder for each conversation."""
    return paths.agy_data() / "brain"


def transcript_path(conversation: str) -> Path:
    """Return the path of a conversation's short transcript."""
    return conversations_folder().joinpath(conversation, *_LOGS, SHORT)


def conversation_id(text: str) -> str:
    """Return a conversation id from the user in lower case, or raise a usage error."""
    conversation = text.lower()
    if not is_uuid(conversation):
        raise usage_error(f"{text!r} is not a conversation id.", "Give the whole UUID.")
    return conversation


def open_log(conversation: str, name: str = SHORT) -> BinaryIO:
    """Open a transcript. agy's `brain` folder may be a symlink, but nothing under it may be."""
    folder = os.open(conversations_folder(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in (conversation, *_LOGS):
            inner = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        return files.open_regular(Path(name), os.O_NOFOLLOW, dir_fd=folder)
    finally:
        os.close(folder)


def steps_in(path: Path) -> Iterator[Step]:
    """Yield every row of any transcript file, in file order. Use it to show, never to prove."""
    try:
        with files.open_regular(path) as stream:
            last_index = 0
            for line in bounded_lines(stream):
                if not line.strip():
                    continue
                step = parse_step(line)
                if step is None:
                    step = Step(last_index, {"type": "UNREADABLE_ROW"})
                last_index = step.index
                yield step
    except OSError as error:
        raise ForemanError("not_found", f"Can't read {path}: {error.strerror}.") from None


def answered_calls(path: Path) -> Iterator[tuple[ToolCall, Step]]:
    """Pair each tool call with its result. A result's row may come before its call's."""
    # Both are keyed by the step index of the result.
    calls: dict[int, ToolCall] = {}
    results: dict[int, Step] = {}
    for step in steps_in(path):
        new_calls = dict(enumerate(step.calls, start=step.index + 1))
        calls.update(new_calls)
        if step.is_tool_result:
            results[step.index] = step
        for index in (step.index, *new_calls):
            if index in calls and index in results:
                yield calls.pop(index), results.pop(index)


class Subagent(NamedTuple):
    """What a subagent's own transcript shows."""

    conversation: str
    model: str | None
    usage: Usage | None
    unanswered: ToolCall | None


def read_subagents(conversations: Iterable[str]) -> list[Subagent]:
    """Read what these subagents did, and the subagents that they started in turn."""
    subagents: dict[str, Subagent] = {}
    queue = deque(conversations)
    while queue:
        conversation = queue.popleft()
        if conversation in subagents:
            continue
        turn = _read_as_one_turn(conversation)
        subagents[conversation] = Subagent(
            conversation=conversation,
            model=max(turn.row_models, default="") or None,
            usage=turn.usage,
            unanswered=turn.tasks.unanswered,
        )
        queue.extend(turn.tasks.subagents)
    return list(subagents.values())


def _read_as_one_turn(conversation: str) -> TranscriptTurn:
    """Fold all the rows of a conversation that can be read into a single turn."""
    turn = TranscriptTurn(request=Step(-1, {}), selection=None)
    with suppress(ForemanError):
        for step in steps_in(transcript_path(conversation)):
            turn.add(step)
    return turn


def held_conversations(open_files: list[str]) -> list[str]:
    """List the conversations whose presence locks are among a process's open files."""
    conversations = []
    for path in open_files:
        match = re.search(_PRESENCE_LOCK, path)
        if match:
            conversations.append(match[1])
    return conversations


def is_open_in_agy(conversation: str) -> bool:
    """Return whether a running agy holds the conversation's presence lock."""
    try:
        return files.is_locked(paths.agy_data() / "presence" / f"{conversation}.lock")
    except OSError:
        return False


class TranscriptFile:
    """Follows a conversation's transcript while agy writes it. Call `refresh` to catch up."""

    def __init__(self, conversation: str, continued: Continued | None = None) -> None:
        self.conversation = conversation
        self.unreadable: str | None = None  # why the last refresh failed
        self._continued = continued
        self._transcript = Transcript(continued)
        self._earlier_revisions = 0
        self._short_tail = Tail(partial(open_log, conversation), restarted=self._start_again)
        self._full_tail = self._follow_full_transcript()

    @property
    def turn(self) -> TranscriptTurn | None:
        """The latest turn, as of the last refresh."""
        return self._transcript.turn

    @property
    def revision(self) -> int:
        """A number that rises with every row, and when the file is rewritten."""
        return self._earlier_revisions + self._transcript.revision

    @property
    def mid_row(self) -> bool:
        """Whether the file ends in a row that is only partly written."""
        return bool(self._short_tail.unfinished.strip())

    def refresh(self) -> "TranscriptFile":
        """Read the rows that are new since the last call, and return self."""
        try:
            self._read_new_rows()
        except OSError as error:
            path = transcript_path(self.conversation)
            self.unreadable = f"{path} can't be read, or is behind a symlink ({error.strerror})"
        else:
            self.unreadable = None
        turn = self.turn
        if turn:
            turn.request = self._restore_if_cut(turn.request)
            if turn.last and turn.last.is_reply:
                turn.last = self._restore_if_cut(turn.last)
                turn.spoken = turn.last
        return self

    def _read_new_rows(self) -> None:
        for line in self._short_tail.lines():
            self._transcript.feed(line)
        # The last row may be whole, and lack only its newline.
        last_line = self._short_tail.unfinished
        if last_line.endswith(b"}") and parse_step(last_line):
            self._transcript.feed(self._short_tail.take_unfinished())

    def _follow_full_transcript(self) -> Tail:
        return Tail(partial(open_log, self.conversation, FULL), restarted=lambda: None)

    def _start_again(self) -> None:
        self._earlier_revisions = self.revision + 1
        self._transcript = Transcript(self._continued)
        self._full_tail = self._follow_full_transcript()

    def _restore_if_cut(self, step: Step) -> Step:
        """Return a step with its whole content, if it was cut and the full transcript has it."""
        if not step.is_cut:
            return step
        try:
            whole = self._find_in_full_transcript(step)
        except OSError:
            return step
        return whole or step

    def _find_in_full_transcript(self, step: Step) -> Step | None:
        # The full transcript is only read forwards, and only as far as a cut step requires.
        mentions_index = re.compile(rb'"step_index": ?%d\b' % step.index)
        for line in self._full_tail.lines():
            if not mentions_index.search(line):
                continue
            full_step = parse_step(line)
            if full_step is None or full_step.index != step.index:
                continue
            whole = step.restored(full_step.content)
            if whole:
                return whole
        return None
