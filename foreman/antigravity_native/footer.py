"""agy's native footer: `? for shortcuts    auto · Gemini 4 Neon · high · 1 task(s) · /tasks`."""

import re
from typing import NamedTuple

from foreman.antigravity_native.releases import EFFORTS

IDLE = "? for shortcuts"
BUSY = ("esc to cancel", "Press up to edit queued messages")
_LEFT_TEXTS = (IDLE, *BUSY, "press ctrl+c again to exit")
_MODES = ("accept-edits", "plan", "auto")
_SEPARATOR = " · "
_COUNTER = re.compile(r"\d+ (?:subagent|task)(?:\(s\)|s)?")
_NAME = re.compile(r"[A-Z][^:]*")  # other cells are lower case, counts, commands or `key: value`


class Footer(NamedTuple):
    """The right side is a row of cells, and agy adds new kinds of cell as it pleases."""

    left: str
    cells: tuple[str, ...]

    @property
    def right(self) -> str | None:
        return _SEPARATOR.join(self.cells) or None

    @property
    def mode(self) -> str | None:
        return next((cell for cell in self.cells if cell in _MODES), None)

    @property
    def counters(self) -> tuple[str, ...]:
        return tuple(filter(_COUNTER.fullmatch, self.cells))

    @property
    def label(self) -> str | None:
        """The cells that look like a model's name and effort. It explains; `shows` proves."""
        for position, cell in enumerate(self.cells):
            if _NAME.fullmatch(cell):
                following = self.cells[position + 1 : position + 2]
                return _SEPARATOR.join([cell, *filter(_starts_an_effort, following)])
        return None

    def shows(self, label: str) -> bool:
        """Whether `label` is a run of whole cells."""
        return f"{_SEPARATOR}{label}{_SEPARATOR}" in f"{_SEPARATOR}{self.right}{_SEPARATOR}"


def _starts_an_effort(cell: str) -> bool:
    return any(effort.startswith(cell.rstrip("….")) for effort in EFFORTS)


def read_footer(row: str, width: int) -> Footer | None:
    """Read agy's own footer. None for anything else, a custom status line included."""
    left = next((text for text in _LEFT_TEXTS if row.startswith(text)), "")
    right_aligned = row.startswith("    ") and len(row) >= width - 2
    if not left and (not right_aligned or "↑/↓" in row):
        return None
    cells = re.split(rf"{_SEPARATOR}| {{2,}}", row[len(left) :].strip())
    return Footer(left, tuple(filter(None, cells)))
