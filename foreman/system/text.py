"""Keeping other people's text as text."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def show(text: str) -> None:
    """Print a result on stdout. A file or pipe gets it as it is; a terminal gets it escaped."""
    if sys.stdout.isatty():
        text = printable(text)
    if not text.endswith("\n"):
        text += "\n"
    sys.stdout.write(text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some_of(items: Sequence[str], most: int = 5) -> str:
    """List the first few, and count the rest."""
    listed = ", ".join(items[:most])
    return listed if len(items) <= most else f"{listed} and {len(items) - most} more"


def say(text: str, style: Callable[[str], str] = str) -> None:
    """Progress or advice, on stderr. A reader that has gone away must not end the work."""
    with suppress(OSError, AttributeError):
        line = printable(text)
        sys.stderr.write((style(line) if sys.stderr.isatty() else line) + "\n")
        sys.stderr.flush()
