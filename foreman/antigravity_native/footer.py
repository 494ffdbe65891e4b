"""agy's native footer: `? for shortcuts    auto · Gemini 4 Neon · high · 1 task(s) · /tasks`."""

import re
from typing import NamedTuple

from foreman.antigravity_native.releases import EFFORTS

IDLE = "? for shortcuts"
_QUEUED = "Press up to edit queued messages"
_LEAVING = "press ctrl+c again to exit"
_LEFT_TEXTS = (IDLE, "esc to cancel", _QUEUED, _LEAVING)
# Any other key hint, such as a later release may word it.
_KEY_HINT = re.compile(r"(?:\?|esc|[a-z]+\+\w+) (?:for|to) [a-z]+(?: [a-z]+)*(?= {4})")
_MODES = ("accept-edits", "plan", "auto")
_SEPARATOR = " · "
_COUNTER = re.compile(r"\d+ (?:subagent|task)(?:\(s\)|s)?")
_NAME = re.compile(r"[A-Z][^:]*")  # other cells are lower case, counts, commands or `key: value`


class Footer(NamedTuple):
    """The right side is a row of cells, and agy adds new kinds of cell as it pleases."""

    left: str
    cells: tuple[str, ...]

    @property
    def is_busy(self) -> bool:
        return self.left.startswith("esc ") or self.left == _QUEUED

    @property
    def invites_typing(self) -> bool:
        return bool(self.left) and not self.is_busy and self.left != _LEAVING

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
    if not left and (hint := _KEY_HINT.match(row)):
        left = hint[0]
    right_aligned = row.startswith("    ") and len(row) >= width - 2
    if not left and (not right_aligned or "↑/↓" in row):
        return None
    cells = re.split(rf"{_SEPARATOR}| {{2,}}", row[len(left) :].strip())
    return Footer(left, tuple(filter(None, cells)))
