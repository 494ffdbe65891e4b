"""Gathers the proof's evidence: which conversation a launch is in, and what is on disk."""

import os
import stat
from functools import partial
from pathlib import Path

from foreman import files
from foreman.agy import transcripts
from foreman.agy.tail import Tail
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native.log import LogFacts
from foreman.antigravity_native.transcript import Continued
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import Delivery, Files, judge
from foreman.proof.pane import unknown_conversation


def _is_written(path: str | None) -> bool:
    try:
        facts = os.lstat(path or "")
    except OSError:
        return False
    return stat.S_ISREG(facts.st_mode) and facts.st_size > 0


def check_delivery(transcript: TranscriptFile | None, expected: Expectation) -> Delivery:
    if transcript is None:
        return judge(expected, None, Files())
    found = Files(_is_written(expected.report), True, transcript.mid_row, transcript.unreadable)
    verdict = judge(expected, transcript.turn, found)
    # Hashing a large brief is left until nothing else stands in the way.
    if (
        not verdict.fault
        and expected.brief
        and files.digest(expected.brief) != expected.brief_sha256
    ):
        return judge(expected, transcript.turn, found._replace(brief_intact=False))
    return verdict


class Evidence:
    """A launch's log and transcript.

    The conversation is learnt only from what is tied to the launch, never from "the newest".
    """

    def __init__(
        self, log: Path, conversation: str | None = None, continued: Continued | None = None
    ) -> None:
        self.log = LogFacts()
        self._tail = Tail(partial(files.open_regular, log), lambda: None)
        self._continued = continued
        self._bound = conversation is not None
        self.transcript: TranscriptFile | None = None
        if conversation:
            self.consider(conversation)

    @property
    def conversation(self) -> str | None:
        return self.transcript.conversation if self.transcript and self._bound else None

    @property
    def latest_request(self) -> int | None:
        turn = self.transcript.turn if self.transcript else None
        return turn.request.index if turn else None

    @property
    def strayed(self) -> ForemanError | None:
        if self.log.resume_failed:
            return unknown_conversation()
        if self.conversation and self.log.selected not in (None, self.conversation):
            return ForemanError("conversation_changed", f"agy moved to {self.log.selected}.")
        return None

    def wrong_folder(self, project: str) -> ForemanError | None:
        """Object if the log says that agy works elsewhere. A log that is silent proves nothing."""
        first = self.log.first_folder
        if not first or f"{self.log.folders} /".startswith(f"{project} /"):
            return None
        if os.path.realpath(first) == project or not project.isprintable():
            return None
        return ForemanError(
            "wrong_folder", f"agy's log says that it works in {first}, not {project}."
        )

    @property
    def subagents(self) -> list[transcripts.Subagent]:
        turn = self.transcript.turn if self.transcript else None
        return transcripts.read_subagents(turn.tasks.subagents) if turn else []

    def consider(self, conversation: str) -> None:
        """A candidate becomes the launch's conversation once its transcript holds a request."""
        if not self.transcript or (
            not self._bound and self.transcript.conversation != conversation
        ):
            self.transcript = TranscriptFile(conversation, self._continued)
        self._bound |= self.transcript.refresh().turn is not None

    def refresh(self, pid: int | None = None) -> None:
        """With `pid`, the locks that the process holds stand in for a log that names nothing."""
        for line in self._tail.lines():
            self.log.feed(line)
        if known := self.conversation or self.log.conversation:
            self.consider(known)
        elif pid:
            from foreman.system.processes import open_files

            for held in transcripts.held_conversations(open_files(pid)):
                self.consider(held)
