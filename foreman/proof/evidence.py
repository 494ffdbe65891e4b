"""Gathering the proof's evidence: which conversation a launch is in, and what is on disk."""

import os
import stat
from functools import partial
from pathlib import Path

from foreman import files
from foreman.agy import transcripts
from foreman.agy.tail import Tail
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native.log import LogSummary
from foreman.antigravity_native.transcript import Continued, TranscriptTurn
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery, DiskState, judge, unknown_conversation_error
from foreman.system import processes


def check_delivery(transcript: TranscriptFile | None, expected: Expectation) -> Delivery:
    """Judge a transcript's latest turn, together with the report and the brief on disk."""
    if transcript is None:
        return judge(expected, None, DiskState())
    found = DiskState(
        report_written=_is_non_empty_file(expected.report),
        mid_row=transcript.mid_row,
        unreadable=transcript.unreadable,
    )
    delivery = judge(expected, transcript.turn, found)
    if delivery.fault:
        return delivery
    # Hashing a large brief is left until nothing else is wrong.
    if expected.brief and files.digest(expected.brief) != expected.brief_sha256:
        return judge(expected, transcript.turn, found._replace(brief_intact=False))
    return delivery


def _is_non_empty_file(path: str | None) -> bool:
    """Return whether `path` is a regular file with content. A link to one does not count."""
    if not path:
        return False
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size > 0


class Evidence:
    """A launch's log and transcript.

    The conversation is learnt only from what is tied to the launch, never from "the newest".

    Args:
        log: The launch's own log file.
        conversation: The launch's conversation, if it is known already.
        continued: The request whose turn goes on when agy prompts itself again.
    """

    def __init__(
        self, log: Path, conversation: str | None = None, continued: Continued | None = None
    ) -> None:
        self.log = LogSummary()
        self._log_tail = Tail(partial(files.open_regular, log), lambda: None)
        self._continued = continued
        self._is_conversation_known = conversation is not None
        self.transcript: TranscriptFile | None = None  # a candidate's, until it is known
        if conversation:
            self.consider(conversation)

    @property
    def conversation(self) -> str | None:
        """The launch's conversation, once it is known."""
        if self.transcript is None or not self._is_conversation_known:
            return None
        return self.transcript.conversation

    @property
    def latest_request(self) -> int | None:
        """The step index of the transcript's latest request."""
        turn = self._latest_turn
        if turn is None:
            return None
        return turn.request.index

    @property
    def subagents(self) -> list[transcripts.Subagent]:
        """The subagents that the latest turn started."""
        turn = self._latest_turn
        if turn is None:
            return []
        return transcripts.read_subagents(turn.tasks.subagents)

    @property
    def conversation_error(self) -> ForemanError | None:
        """An error if the log says that agy is not in the launch's conversation."""
        if self.log.resume_failed:
            return unknown_conversation_error()
        if self.conversation and self.log.selected not in (None, self.conversation):
            return ForemanError("conversation_changed", f"agy moved to {self.log.selected}.")
        return None

    @property
    def _latest_turn(self) -> TranscriptTurn | None:
        if self.transcript is None:
            return None
        return self.transcript.turn

    def wrong_folder(self, project: str) -> ForemanError | None:
        """Return an error if the log says that agy works elsewhere. Silence proves nothing."""
        first = self.log.first_folder
        if not first:
            return None
        # The log puts a space between folders, and a folder's name may hold spaces too.
        is_listed_first = f"{self.log.folders} /".startswith(f"{project} /")
        if is_listed_first or os.path.realpath(first) == project:
            return None
        if not project.isprintable():  # the log can't be expected to spell it the same way
            return None
        detail = f"agy's log says that it works in {first}, not {project}."
        return ForemanError("wrong_folder", detail)

    def consider(self, conversation: str) -> None:
        """Read a candidate's transcript. It becomes the launch's once it holds a request."""
        if self.transcript is None or self._is_new_candidate(conversation):
            self.transcript = TranscriptFile(conversation, self._continued)
        if self.transcript.refresh().turn is not None:
            self._is_conversation_known = True

    def refresh(self, pid: int | None = None) -> None:
        """Read what is new in the log and the transcript.

        If the log names no conversation, those whose locks `pid` holds are the candidates.
        """
        for line in self._log_tail.lines():
            self.log.feed(line)
        conversation = self.conversation or self.log.conversation
        if conversation:
            self.consider(conversation)
        elif pid:
            for candidate in transcripts.held_conversations(processes.open_files(pid)):
                self.consider(candidate)

    def _is_new_candidate(self, conversation: str) -> bool:
        if self._is_conversation_known:
            return False
        return self.transcript is None or self.transcript.conversation != conversation
