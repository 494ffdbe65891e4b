"""How progress looks. It goes to stderr."""

import os
import time
from collections.abc import Callable
from typing import Any

import click

from foreman.model.events import Event
from foreman.system.text import say


def styled(**style: Any) -> Callable[[str], str]:
    """Return a function that colours text, unless NO_COLOR is set."""
    if os.environ.get("NO_COLOR"):
        return str
    return lambda text: click.style(text, **style)


def printer(quiet: bool = False) -> Callable[[Event], None]:
    """Make a listener that prints each step, or with `quiet` only notes and warnings."""
    began = time.monotonic()

    def print_event(event: Event) -> None:
        if event.stage == "warning":
            say(f"warning: {event.text}", styled(fg="yellow"))
        elif event.stage in ("note", "repeated"):
            say(f"note: {event.text}", styled(dim=True))
        elif not quiet and event.stage != "waiting":  # the result says what it waits for
            elapsed = time.monotonic() - began
            say(f"{elapsed:6.1f}s  {event.stage:9} {event.text}", styled(dim=True))

    return print_event
