"""How a caller watches work, and stops it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from foreman.errors import usage_error
from foreman.system.text import say
from foreman.system.waiting import CancelToken

Stage = Literal[
    "reserved",
    "chosen",
    "launched",
    "proven",
    "accepted",
    "working",
    "waiting",
    "checking",
    "fixing",
    "sleeping",
    "repeated",
    "note",
    "warning",
]


class Event(NamedTuple):
    """One step of progress.

    Args:
        id: The turn that it is about; empty before there is one.
        stage: What kind of step it is.
        text: The step, in words.
    """

    id: str
    stage: Stage
    text: str


Listener = Callable[[Event], object]


class Controls:
    """The caller's hold on running work: its listener and its cancel token."""

    def __init__(self, progress: Listener | None = None, cancel: CancelToken | None = None) -> None:
        if not isinstance(cancel, CancelToken | None):
            raise usage_error(f"The cancel option is {cancel!r:.80}.", "Give a CancelToken.")
        self._progress = progress
        self._has_failed = False
        self.cancel = cancel or CancelToken()

    def emit(self, id: str, stage: Stage, text: str) -> None:
        """Pass an event on. A listener's own failure is no reason to end the work."""
        if not self._progress:
            return
        try:
            self._progress(Event(id, stage, text))
        except Exception as error:
            if not self._has_failed:
                self._has_failed = True
                with suppress(ValueError):  # stderr may be closed
                    say(f"warning: the progress callback raised {error!r}; the work goes on")
