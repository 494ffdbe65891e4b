"""Shortening and printing text that others wrote, so that it can't control the terminal."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)"
)


def printable(text: str) -> str:
    """Replace each character that a terminal would act on by its Python escape."""
    return _CONTROL.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0]).strip("'")


def one_line(text: str, limit: int = 200) -> str:
    """Collapse white space, and cut the text to `limit` characters."""
    start = text[: limit * 8]  # the text may be huge, and most of its start may be white space
    line = " ".join(start.split())
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def show(text: str) -> None:
    """Print a result on stdout. A file or pipe gets it as it is; a terminal gets it escaped."""
    if sys.stdout.isatty():
        text = printable(text)
    if not text.endswith("\n"):
        text += "\n"
    sys.stdout.write(text)


def counted(number: int, noun: str) -> str:
    """Return "1 file" or "2 files"."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def some_of(items: Sequence[str], most: int = 5) -> str:
    """List the first few, and count the rest."""
    listed = ", ".join(items[:most])
    if len(items) <= most:
        return listed
    return f"{listed} and {len(items) - most} more"


def say(text: str, style: Callable[[str], str] = str) -> None:
    """Print progress or advice on stderr. `style` applies only on a terminal."""
    # A reader that has gone away must not end the work.
    with suppress(OSError, AttributeError):
        line = printable(text)
        if sys.stderr.isatty():
            line = style(line)
        sys.stderr.write(line + "\n")
        sys.stderr.flush()
