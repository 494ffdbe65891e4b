"""agy's native footer: `? for shortcuts    auto · Gemini 4 Neon · high · 1 task(s) · /tasks`."""

import re
from itertools import zip_longest
from typing import NamedTuple

from foreman.antigravity_native.releases import EFFORTS

IDLE = "? for shortcuts"
_QUEUED = "Press up to edit queued messages"
_LEAVING = "press ctrl+c again to exit"
_KNOWN_HINTS = (IDLE, "esc to cancel", _QUEUED, _LEAVING)
# Any other key hint, such as a later release may word it.
_KEY_HINT = r"(?:\?|esc|[a-z]+\+\w+) (?:for|to) [a-z]+(?: [a-z]+)*(?= {4})"
_MODES = ("accept-edits", "plan", "auto")
_SEPARATOR = " · "
_BETWEEN_CELLS = rf"{_SEPARATOR}| {{2,}}"
_COUNTER = r"\d+ (?:subagent|task)(?:\(s\)|s)?"
_MODEL_NAME = r"[A-Z][^:]*"  # other cells are lower case, counts, commands or `key: value`
_RIGHT_MARGIN = 2


class Footer(NamedTuple):
    """A key hint on the left and a row of cells on the right. agy often adds new kinds of cell."""

    left: str
    cells: tuple[str, ...]

    @property
    def is_busy(self) -> bool:
        return self.left.startswith("esc ") or self.left == _QUEUED

    @property
    def invites_typing(self) -> bool:
        """Whether the key hint is that of an agy that waits for a prompt."""
        return bool(self.left) and not self.is_busy and self.left != _LEAVING

    @property
    def right(self) -> str | None:
        return _SEPARATOR.join(self.cells) or None

    @property
    def mode(self) -> str | None:
        for cell in self.cells:
            if cell in _MODES:
                return cell
        return None

    @property
    def counters(self) -> tuple[str, ...]:
        """The cells that count running tasks and subagents."""
        return tuple(cell for cell in self.cells if re.fullmatch(_COUNTER, cell))

    @property
    def label(self) -> str | None:
        """The cells that look like a model's name and effort. Use `shows` to prove a label."""
        for cell, next_cell in zip_longest(self.cells, self.cells[1:]):
            if not re.fullmatch(_MODEL_NAME, cell):
                continue
            if next_cell is not None and _is_effort(next_cell):
                return f"{cell}{_SEPARATOR}{next_cell}"
            return cell
        return None

    def shows(self, label: str) -> bool:
        """Return whether `label` is a run of whole cells."""
        return f"{_SEPARATOR}{label}{_SEPARATOR}" in f"{_SEPARATOR}{self.right}{_SEPARATOR}"


def _is_effort(cell: str) -> bool:
    """Return whether a cell is an effort, which a narrow screen may have clipped."""
    visible = cell.rstrip("….")
    return any(effort.startswith(visible) for effort in EFFORTS)


def read_footer(row: str, width: int) -> Footer | None:
    """Read agy's own footer. Return None for anything else, a custom status line included."""
    hint = _read_key_hint(row)
    if not hint:
        is_right_aligned = row.startswith("    ") and len(row) >= width - _RIGHT_MARGIN
        if not is_right_aligned or "↑/↓" in row:
            return None
    cells = re.split(_BETWEEN_CELLS, row.removeprefix(hint).strip())
    return Footer(hint, tuple(cell for cell in cells if cell))


def _read_key_hint(row: str) -> str:
    for hint in _KNOWN_HINTS:
        if row.startswith(hint):
            return hint
    match = re.match(_KEY_HINT, row)
    if not match:
        return ""
    return match[0]
