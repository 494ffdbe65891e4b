"""Draws as agy does: inline, as diffs against the last frame, with the cursor hidden meanwhile."""

from __future__ import annotations

import os
import re
import time

GREY, BLUE, DIM, PLAIN = "\x1b[90m", "\x1b[94m", "\x1b[2m", "\x1b[m"
QUERIES = (
    "\x1b_Ga=q,f=32,s=1,v=1,i=31;AAAAAA==\x1b\\\x1b[c\x1b[?2026$p\x1b[?2027$p\x1b[>4m\x1b[=0;1u"
    "\x1b[?1049h\x1b[?25l\x1b[?5W\x1b[?2004h\x1b[>4;2m\x1b[=1;1u\x1b[?u\x1b[H\x1b[2J"
)
LEAVE_SPLASH = "\x1b[?1049l\x1b[>4m\x1b[<1u\x1b[>1u\x1b[0 q"


def emit(text: str) -> None:
    data = text.encode(errors="replace")
    while data:
        data = data[os.write(1, data) :]


def wrapped(text: str, width: int, indent: str = "  ") -> list[str]:
    text = re.sub("[\x00-\x09\x0b-\x1f]", " ", text)
    room = width - len(indent) - 1
    if not text.isascii():
        room //= 2  # any character may be two cells wide
    return [
        indent + line[at : at + room]
        for line in text.split("\n")
        for at in range(0, len(line) or 1, room)
    ]


class Painter:
    def __init__(self, torn: bool) -> None:
        self.width, self.height = os.get_terminal_size(1)
        self._torn = torn
        self._rows: list[str] = []
        self._cursor = 0

    def restart(self) -> None:
        self._rows, self._cursor = [], 0

    def _move(self, row: int) -> str:
        steps, self._cursor = row - self._cursor, row
        return "\r" + ("\n" * steps if steps >= 0 else f"\x1b[{-steps}A")

    def paint(self, rows: list[str], cursor: int | None = None) -> None:
        out = "\x1b[?25l"
        for at in range(max(len(self._rows) - self.height + 1, 0), len(rows)):
            if at >= len(self._rows) or rows[at] != self._rows[at]:
                out += f"{self._move(at)}\x1b[2K{rows[at]}{PLAIN}"
        if len(rows) < len(self._rows):
            out += self._move(len(rows)) + "\x1b[J"
        if cursor is not None:
            out += self._move(cursor) + "\x1b[2C\x1b[?25h"
        self._rows = rows
        if self._torn:
            emit(out[: len(out) // 2])
            time.sleep(0.02)
            out = out[len(out) // 2 :]
        emit(out)
