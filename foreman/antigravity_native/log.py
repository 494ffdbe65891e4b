"""The lines of agy's --log-file that name its conversation, folder, mode and troubles."""

import os
import re
from typing import Literal

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# Each pattern is anchored at a message's start, because the log also quotes prompts.
_LINE = re.compile(
    r"(?:ERROR: logging before google\.Init: )?[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] (.*)"
)
_CONVERSATION = re.compile(
    rf"(Created c|Streaming c|Forwarding user message to c|C)onversation ({UUID})( not found)?"
)
_WORKSPACE = re.compile(r"Creating CLI server backend: .*?workspaceDirs=\[(.*)\] appDataDir=")
_MODE_TAG = re.compile(r"\[Sonar\] Resolved active tags: .*?\bjetski_mode_(\w+)")
_STALL = re.compile(r"MCP: .*still connecting.*|[\w ]{0,40}[Ss]till (?:waiting|connecting).*")
_TELLING = re.compile(
    "Creating CLI server backend|SetCycleMode|auto mode|MCP: |Surfacing tool confirmation"
    r"|Experiments refreshed|Timed out waiting for experiments|\[Sonar\] Resolved active tags"
    "|Propagating selected model|(?:Created|Streaming) conversation|Conversation .* not found"
)

# Auto begins a moment after the account's switches have come, so "withheld" can still turn into
# "granted". agy's warning about the account comes before the sign-in, and decides nothing.
AutoDecision = Literal["undecided", "timed out", "withheld", "no sandbox", "granted"]
AUTO_REFUSALS: tuple[AutoDecision, ...] = ("withheld", "no sandbox")


def is_uuid(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(UUID, text) is not None


def message_of(line: bytes) -> str:
    """Give a log line's message, or nothing for a line that agy's logger did not start."""
    found = _LINE.match(os.fsdecode(line[:8192]))
    return found[1] if found else ""


def is_telling(message: str) -> bool:
    """Whether a message helps to explain a launch, and holds neither a prompt nor an account."""
    return _TELLING.match(message) is not None


class LogFacts:
    def __init__(self) -> None:
        self.selected: str | None = None
        self.resume_failed = False
        self.auto: AutoDecision = "undecided"
        self.prompted_in_auto: bool | None = None  # None until a prompt's mode is logged
        self.stall: str | None = None
        self.folders = ""  # separated by spaces, which a path may hold too
        self._prompted: str | None = None
        self._created: str | None = None

    @property
    def conversation(self) -> str | None:
        """The launch's own conversation. Subagents create theirs later."""
        return self._prompted or self.selected or self._created

    @property
    def first_folder(self) -> str:
        return self.folders.partition(" /")[0]

    def feed(self, line: bytes) -> None:
        message = message_of(line)
        if found := _CONVERSATION.match(message):
            self._note_conversation(found)
        elif found := _WORKSPACE.match(message):
            self.folders = self.folders or found[1]
        elif found := _MODE_TAG.match(message):
            if self.prompted_in_auto is None:  # later ones may be a subagent's
                self.prompted_in_auto = found[1] == "auto"
        elif _STALL.match(message):
            self.stall = message
        else:
            self._note_auto(message)

    def _note_auto(self, message: str) -> None:
        is_open = self.auto in ("undecided", "timed out")
        if message.startswith("SetCycleMode called: auto"):
            self.auto = "granted"
        elif message.startswith("auto mode is unavailable because the terminal sandbox"):
            self.auto = "no sandbox"
        elif is_open and message.startswith("Experiments refreshed after login"):
            self.auto = "withheld"
        elif is_open and message.startswith("Timed out waiting for experiments"):
            self.auto = "timed out"

    def _note_conversation(self, found: re.Match[str]) -> None:
        verb, conversation = found[1], found[2]
        if found[3]:
            self.resume_failed = True
        elif verb.startswith("Streaming"):
            self.selected = conversation
        elif verb.startswith("Forwarding"):
            self._prompted = self._prompted or conversation
        elif verb.startswith("Created"):
            self._created = self._created or conversation
