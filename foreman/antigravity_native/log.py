"""The lines of agy's --log-file that name its conversation."""

import re

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# Anchored at the line's start, because the log also quotes prompts.
_LINE = re.compile(
    (
        r"(?:ERROR: logging before google\.Init: )?[IWEF]\d{4} [\d:.]+ +\d+ [\w.-]+:\d+\] "
        rf"(Created c|Streaming c|Forwarding user message to c|C)onversation ({UUID})( not found)?"
    ).encode()
)


def is_uuid(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(UUID, text) is not None


class LogFacts:
    def __init__(self) -> None:
        self.selected: str | None = None
        self.resume_failed = False
        self._prompted: str | None = None
        self._created: str | None = None

    @property
    def conversation(self) -> str | None:
        """The launch's own conversation. Subagents create theirs later."""
        return self._prompted or self.selected or self._created

    def feed(self, line: bytes) -> None:
        if not (found := _LINE.match(line)):
            return
        verb, conversation = found[1], found[2].decode()
        if found[3]:
            self.resume_failed = True
        elif verb.startswith(b"Streaming"):
            self.selected = conversation
        elif verb.startswith(b"Forwarding"):
            self._prompted = self._prompted or conversation
        elif verb.startswith(b"Created"):
            self._created = self._created or conversation
