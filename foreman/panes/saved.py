"""Screens that were saved as rows of text, or as a pty's raw bytes."""

import re

from foreman.antigravity_native.screen import Screen
from foreman.panes.terminal import Terminal

# A colour sequence, or a string such as a hyperlink.
_STYLE = r"\x1b\[[0-9;:]*m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"


def from_rows(text: str) -> Screen:
    """Return the screen for rows that are already rendered, with or without colours."""
    plain = re.sub(_STYLE, "", text)
    return Screen(tuple(row.rstrip() for row in plain.split("\n")))


def from_stream(data: bytes, columns: int, rows: int) -> Screen:
    """Return the screen that these bytes leave on a terminal of this size."""
    terminal = Terminal(columns, rows)
    terminal.feed(data)
    return terminal.screen()
