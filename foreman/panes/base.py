"""What a worker needs from a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from foreman.antigravity_native import notices
from foreman.antigravity_native.screen import Screen
from foreman.errors import ForemanError
from foreman.system.marks import Leftovers
from foreman.system.processes import Process

_EXIT_MESSAGE_ROWS = 6


class PaneSpec(NamedTuple):
    """What to start in a new pane."""

    launch_id: str
    argv: list[str]
    cwd: str
    role: str
    model: str
    inherit_auth: bool = False
    variables: Mapping[str, str | None] = {}  # a value of None removes the variable
    passed: Sequence[str] = ()  # the variables that agy gets although they look like secrets


class Identity(NamedTuple):
    """What a pane is running."""

    process: Process | None  # None until agy runs
    session: str | None = None  # agy's conversation; None if this kind of pane never knows it


class Pane(Protocol):
    """A terminal with agy in it."""

    attended: bool  # a person can answer a dialog in it
    gone: ForemanError | None  # why agy is no longer there, as of the last call of `screen`

    @property
    def record(self) -> dict[str, Any]:
        """What another process needs to find this pane again. It is stored as JSON."""

    def screen(self) -> Screen:
        """Return what the pane shows now, and update `gone`."""

    def paste(self, text: str) -> None:
        """Paste text without submitting it."""

    def enter(self) -> None:
        """Press Enter."""

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        """Block until the screen may have changed, a spinner aside, or `wake` is readable.

        Return those of `wake` that are readable.
        """

    def identity(self) -> Identity:
        """Return the process and the conversation that are in the pane now."""

    def show(self, state: str) -> None:
        """Show the state of the work to anyone who is watching."""

    def track_descendants(self) -> None:
        """Record agy's descendants while it works, so that none is lost and closing is quick."""

    def close(self, conversation: str | None = None) -> Leftovers | None:
        """End the pane and its processes. Return None if that has to be tried again later."""


def bracketed_paste(text: str) -> str:
    """Wrap text as a terminal wraps a paste, so that a newline in it does not submit it."""
    return f"\x1b[200~{text}\x1b[201~"


def exit_error(how: str, screen: Screen) -> ForemanError:
    """Return the error for an agy that has ended, quoting its last messages."""
    messages = []
    for row in screen.text.split("\n")[-_EXIT_MESSAGE_ROWS:]:
        # agy's own messages start at the margin. Replies are indented; > and ─ draw the composer.
        if row and not row.startswith((" ", ">", "─")):
            messages.append(row)
    quote = notices.quoted(" ".join(messages))
    return ForemanError("agy_exited", f'agy {how}. Its last words: "{quote}"')
