"""Draws as agy does: inline, as diffs against the last frame, with the cursor hidden meanwhile."""

from __future__ import annotations

import os
import re
import time

GREY = "\x1b[90m"
BLUE = "\x1b[94m"
DIM = "\x1b[2m"
PLAIN = "\x1b[m"
# What agy writes at start-up: queries to the terminal, and the switch to the splash screen.
QUERIES = (
    "\x1b_Ga=q,f=32,s=1,v=1,i=31;AAAAAA==\x1b\\\x1b[c\x1b[?2026$p\x1b[?2027$p\x1b[>4m\x1b[=0;1u"
    "\x1b[?1049h\x1b[?25l\x1b[?5W\x1b[?2004h\x1b[>4;2m\x1b[=1;1u\x1b[?u\x1b[H\x1b[2J"
)
LEAVE_SPLASH = "\x1b[?1049l\x1b[>4m\x1b[<1u\x1b[>1u\x1b[0 q"

_HIDE_CURSOR = "\x1b[?25l"
_SHOW_CURSOR = "\x1b[?25h"
_SKIP_PROMPT = "\x1b[2C"
_ERASE_LINE = "\x1b[2K"
_ERASE_BELOW = "\x1b[J"
_TEAR_SECONDS = 0.02


def emit(text: str) -> None:
    """Write all of a text to the terminal, unbuffered."""
    data = text.encode(errors="replace")
    while data:
        written = os.write(1, data)
        data = data[written:]


def split_line(line: str, width: int) -> list[str]:
    """Cut a line into pieces of at most `width` characters. An empty line is one piece."""
    if not line:
        return [""]
    return [line[start : start + width] for start in range(0, len(line), width)]


def wrap(text: str, width: int, indent: str = "  ") -> list[str]:
    """Return a text as indented rows that fit the terminal, with no control characters."""
    text = re.sub("[\x00-\x09\x0b-\x1f]", " ", text)
    room = width - len(indent) - 1
    if not text.isascii():
        room //= 2  # any character may be two cells wide
    rows = []
    for line in text.split("\n"):
        for piece in split_line(line, room):
            rows.append(indent + piece)
    return rows


class Painter:
    """Draws frames on the terminal. With `torn`, each frame arrives in two halves."""

    def __init__(self, torn: bool) -> None:
        self.width, self.height = os.get_terminal_size(1)
        self._torn = torn
        self._last_frame: list[str] = []
        self._cursor_row = 0

    def restart(self) -> None:
        """Forget the last frame, so that the next one is drawn whole."""
        self._last_frame = []
        self._cursor_row = 0

    def _move_to(self, row: int) -> str:
        """Return the codes that move the cursor to the start of a row."""
        distance = row - self._cursor_row
        self._cursor_row = row
        if distance >= 0:
            return "\r" + "\n" * distance
        return f"\r\x1b[{-distance}A"

    def paint(self, rows: list[str], cursor_row: int | None = None) -> None:
        """Draw the rows that changed. The cursor stays hidden unless it is given a row."""
        output = _HIDE_CURSOR
        first_reachable = max(len(self._last_frame) - self.height + 1, 0)  # the rest scrolled off
        for index in range(first_reachable, len(rows)):
            is_new = index >= len(self._last_frame)
            if is_new or rows[index] != self._last_frame[index]:
                output += self._move_to(index) + _ERASE_LINE + rows[index] + PLAIN
        if len(rows) < len(self._last_frame):
            output += self._move_to(len(rows)) + _ERASE_BELOW
        if cursor_row is not None:
            output += self._move_to(cursor_row) + _SKIP_PROMPT + _SHOW_CURSOR
        self._last_frame = rows

        if self._torn:
            middle = len(output) // 2
            emit(output[:middle])
            time.sleep(_TEAR_SECONDS)
            output = output[middle:]
        emit(output)
