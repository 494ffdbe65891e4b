"""What a worker needs from a terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from foreman.antigravity_native import notices
from foreman.antigravity_native.screen import Screen
from foreman.errors import ForemanError
from foreman.system.marks import Leftovers

if TYPE_CHECKING:
    from foreman.system.processes import Process


class PaneSpec(NamedTuple):
    launch_id: str
    argv: list[str]
    cwd: str
    role: str
    model: str
    inherit_auth: bool = False
    variables: Mapping[str, str | None] = {}  # None removes one
    passed: Sequence[str] = ()  # the variables that it gets although they look like secrets


class Identity(NamedTuple):
    """`process` is None until agy runs. `session` is None for a pane that names no conversation."""

    process: "Process | None"
    session: str | None = None


class Pane(Protocol):
    attended: bool  # a person can answer a dialog in it
    gone: ForemanError | None  # why agy is no longer there, as of the last `screen`

    @property
    def record(self) -> dict[str, Any]:
        """What another process needs to find this pane again."""

    def screen(self) -> Screen: ...

    def paste(self, text: str) -> None: ...

    def enter(self) -> None: ...

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        """Until the screen changes (a spinner aside) or `wake` is readable; gives the latter."""

    def identity(self) -> Identity: ...

    def show(self, state: str) -> None:
        """Tell anyone watching how the work stands."""

    def survey(self) -> None:
        """Note agy's descendants while it works, so that none is lost and closing is quick."""

    def close(self, conversation: str | None = None) -> Leftovers | None:
        """End the pane and its processes. None if that has to be tried again later."""


def bracketed(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~"


def exited(how: str, screen: Screen) -> ForemanError:
    """Rows at the margin are agy's own words; replies are indented."""
    own = [row for row in screen.text.split("\n")[-6:] if row[:1] not in ("", " ", ">", "─")]
    return ForemanError(
        "agy_exited", f'agy {how}. Its last words: "{notices.quoted(" ".join(own))}"'
    )
