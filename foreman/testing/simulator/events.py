"""What happens in a model's turn. The TUI and print mode each play these in their own way.

They are plain classes because `dataclasses` and `typing` are slow to import.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

    # A front end sends back the answer to an `Ask`, and None after any other event.
    Events = Generator["TurnEvent", bool | None, None]


class TurnEvent:
    """The base class of all events."""


class Think(TurnEvent):
    """The model is busy for a while."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Say(TurnEvent):
    """The model says something."""

    def __init__(self, text: str) -> None:
        self.text = text


class UseTool(TurnEvent):
    """The model calls a tool on a path, a command or a URL."""

    def __init__(self, tool: str, target: str) -> None:
        self.tool = tool
        self.target = target


class Ask(TurnEvent):
    """agy asks the user. `kind` is a tool's name, "bypass" or "question"."""

    def __init__(self, kind: str, target: str) -> None:
        self.kind = kind
        self.target = target


class Deny(TurnEvent):
    """The user did not allow an action."""

    def __init__(self, action: str) -> None:
        self.action = action


class AwaitTask(TurnEvent):
    """agy waits for background work. The tray shows its description, if it has one."""

    def __init__(self, seconds: float, description: str = "") -> None:
        self.seconds = seconds
        self.description = description


class AwaitApproval(TurnEvent):
    """A subagent's call needs approval, and a card shows it."""

    def __init__(self, call: str) -> None:
        self.call = call


class ShowBlocked(TurnEvent):
    """The tray shows a number of blocked subagents."""

    def __init__(self, count: int) -> None:
        self.count = count


class RequestReview(TurnEvent):
    """The model wants its plan reviewed."""


class Fail(TurnEvent):
    """agy reports an error."""

    def __init__(self, message: str) -> None:
        self.message = message


class Exit(TurnEvent):
    """agy exits."""

    def __init__(self, status: int) -> None:
        self.status = status
