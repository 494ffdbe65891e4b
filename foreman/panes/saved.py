"""Screens that were saved as rows of text, or as a pty's raw bytes."""

import re

from foreman.antigravity_native.screen import Screen

_STYLE = re.compile(r"\x1b\[[0-9;:]*m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


def from_rows(text: str) -> Screen:
    """Rendered rows, with or without colours."""
    return Screen(tuple(row.rstrip() for row in _STYLE.sub("", text).split("\n")))


def from_stream(data: bytes, columns: int, rows: int) -> Screen:
    from foreman.panes.terminal import Terminal

    terminal = Terminal(columns, rows)
    terminal.feed(data)
    return terminal.screen()
