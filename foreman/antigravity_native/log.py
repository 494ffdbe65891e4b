"""The lines of agy's --log-file that name its conversation, folder, mode and delays."""

import os
import re
from typing import Literal

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

_MAX_LINE_BYTES = 8192
_LINE = r"(?:ERROR: logging before google\.Init: )?[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] (.*)"
# Each of these is anchored at a message's start, because the log also quotes prompts.
_CONVERSATION = (
    r"(?:(?P<action>Created|Streaming|Forwarding user message to) c|C)onversation "
    rf"(?P<id>{UUID})(?P<missing> not found)?"
)
_WORKSPACE = r"Creating CLI server backend: .*?workspaceDirs=\[(.*)\] appDataDir="
_MODE_TAG = r"\[Sonar\] Resolved active tags: .*?\bjetski_mode_(\w+)"
_STALL = r"MCP: .*still connecting.*|[\w ]{0,40}[Ss]till (?:waiting|connecting).*"
_REPORTABLE = (
    "Creating CLI server backend|SetCycleMode|auto mode|MCP: |Surfacing tool confirmation"
    r"|Experiments refreshed|Timed out waiting for experiments|\[Sonar\] Resolved active tags"
    "|Propagating selected model|(?:Created|Streaming) conversation|Conversation .* not found"
)

# Auto begins a moment after the account's feature flags have come, so "withheld" can still turn
# into "granted". agy's warning about the account comes before the sign-in, and decides nothing.
AutoDecision = Literal["undecided", "timed out", "withheld", "no sandbox", "granted"]
AUTO_REFUSALS: tuple[AutoDecision, ...] = ("withheld", "no sandbox")


def is_uuid(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(UUID, text) is not None


def message_of(line: bytes) -> str:
    """Return a log line's message, or "" for a line that agy's logger did not start."""
    match = re.match(_LINE, os.fsdecode(line[:_MAX_LINE_BYTES]))
    if not match:
        return ""
    return match[1]


def is_safe_to_report(message: str) -> bool:
    """Return whether a message helps to explain a launch, and holds no prompt or account."""
    return re.match(_REPORTABLE, message) is not None


class LogSummary:
    """What one launch's log has said so far. Pass each line to `feed`."""

    def __init__(self) -> None:
        self.selected: str | None = None  # the conversation that agy is showing
        self.resume_failed = False
        self.auto: AutoDecision = "undecided"
        self.prompted_in_auto: bool | None = None  # None until a prompt's mode is logged
        self.stall: str | None = None  # the latest message that agy is still waiting
        self.folders = ""  # separated by spaces, which a path may hold too
        self._prompted: str | None = None
        self._created: str | None = None

    @property
    def conversation(self) -> str | None:
        """The launch's own conversation. Subagents create theirs later."""
        if self._prompted:
            return self._prompted
        return self.selected or self._created

    @property
    def first_folder(self) -> str:
        return self.folders.partition(" /")[0]

    def feed(self, line: bytes) -> None:
        """Take in one line of the log."""
        message = message_of(line)
        if not message:
            return

        conversation = re.match(_CONVERSATION, message)
        if conversation:
            self._note_conversation(conversation)
            return

        workspace = re.match(_WORKSPACE, message)
        if workspace:
            if not self.folders:
                self.folders = workspace[1]
            return

        mode = re.match(_MODE_TAG, message)
        if mode:
            if self.prompted_in_auto is None:  # later ones may be a subagent's
                self.prompted_in_auto = mode[1] == "auto"
            return

        if re.match(_STALL, message):
            self.stall = message
        else:
            self._note_auto(message)

    def _note_auto(self, message: str) -> None:
        is_pending = self.auto in ("undecided", "timed out")
        if message.startswith("SetCycleMode called: auto"):
            self.auto = "granted"
        elif message.startswith("auto mode is unavailable because the terminal sandbox"):
            self.auto = "no sandbox"
        elif is_pending and message.startswith("Experiments refreshed after login"):
            self.auto = "withheld"
        elif is_pending and message.startswith("Timed out waiting for experiments"):
            self.auto = "timed out"

    def _note_conversation(self, match: re.Match[str]) -> None:
        action = match["action"]
        if match["missing"]:
            self.resume_failed = True
        elif action == "Streaming":
            self.selected = match["id"]
        elif action == "Forwarding user message to" and not self._prompted:
            self._prompted = match["id"]
        elif action == "Created" and not self._created:
            self._created = match["id"]
