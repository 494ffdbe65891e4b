"""agy's native footer: `? for shortcuts    auto · Gemini 4 Neon · high · 1 task(s) · /tasks`."""

import re
from typing import NamedTuple

IDLE = "? for shortcuts"
BUSY = ("esc to cancel", "Press up to edit queued messages")
_LEFT_TEXTS = (IDLE, *BUSY, "press ctrl+c again to exit")
_MODES = ("accept-edits", "plan", "auto")
_COUNTER = re.compile(r"\d+ (?:subagent|task)(?:\(s\)|s)?")


class Footer(NamedTuple):
    left: str
    right: str | None
    mode: str | None
    label: str | None
    counters: tuple[str, ...]


def read_footer(row: str, width: int) -> Footer | None:
    """None for anything else, a custom status line included."""
    left = next((text for text in _LEFT_TEXTS if row.startswith(text)), "")
    right_aligned = row.startswith("    ") and len(row) >= width - 2
    if not left and (not right_aligned or "↑/↓" in row):
        return None
    right = row[len(left) :].strip()
    parts = right.split(" · ")
    mode = parts.pop(0) if parts[0] in _MODES else None
    counters = tuple(filter(_COUNTER.fullmatch, parts))
    words = [part for part in parts if part not in counters and not part.startswith(("/", "AI:"))]
    return Footer(left, right or None, mode, " · ".join(words) or None, counters)
