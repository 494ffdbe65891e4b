"""Reads agy's rendered screen, from the bottom: old dialogs and replies stay on show above."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from foreman.antigravity_native import dialogs, notices
from foreman.antigravity_native.dialogs import is_spinner
from foreman.antigravity_native.footer import BUSY, IDLE, Footer, read_footer
from foreman.errors import ForemanError

GLYPH = "> "

_MODE_HINT = re.compile(r"[\w-]+ mode: .* \(shift\+tab to cycle\)")
_PLACEHOLDER = re.compile(r"\[Pasted text #\d+ (?:\+(\d+) lines|(\d+) chars)\]")
_SCROLLED = re.compile(r"↑ \d+ more lines?")
_FALLBACK = re.compile(r"⚠\ufe0f? Warning\n((?: .*\n)+)")
_API_KEY = re.compile(r"Antigravity CLI \d\S*\n[ ▄▀]*Gemini API key")


class Screen(NamedTuple):
    """Rendered rows without trailing spaces. `finished` is false in the middle of a repaint."""

    rows: tuple[str, ...]
    finished: bool = True

    @property
    def text(self) -> str:
        return "\n".join(self.rows).strip("\n")


class Reading(NamedTuple):
    """`state` is starting, idle, working, error, other, or the kind of an open dialog."""

    state: str
    finished: bool
    footer: Footer | None = None
    draft: str | None = None  # None where no composer can be read
    dialog: str = ""
    notice: ForemanError | None = None
    background: tuple[str, ...] = ()
    fallback: str | None = None
    api_key: bool = False
    resume_failed: bool = False

    @property
    def label(self) -> str | None:
        return self.footer.label if self.footer else None

    @property
    def composer_empty(self) -> bool | None:
        return None if self.draft is None else not self.draft

    @property
    def at_rest(self) -> bool:
        if self.state == "survey":  # it takes the composer's place, and only the footer tells
            return not (self.footer and self.footer.left in BUSY)
        return self.finished and self.state in ("idle", "error")

    @property
    def ready(self) -> bool:
        return (
            self.state == "idle"
            and self.finished
            and self.draft == ""
            and self.footer is not None
            and self.footer.left == IDLE
            and self.footer.label is not None
            and not self.background
        )


def only_spinner_moved(before: Screen, after: Screen) -> bool:
    return len(before.rows) == len(after.rows) and all(
        old == new or (is_spinner(old) and is_spinner(new))
        for old, new in zip(before.rows, after.rows, strict=True)
    )


def read_screen(screen: Screen, glyph: str = GLYPH) -> Reading:
    rows = screen.text.split("\n")
    glyph = glyph.rstrip()
    if not (box := _find_composer(rows, glyph)):
        state, dialog = dialogs.identify(rows)
        if not (footer := read_footer(rows[-1], max(map(len, rows)))):
            return Reading(state, screen.finished, dialog=dialog)
        dialog = dialog.removesuffix(f"\n{footer.right}")
        return Reading(state, screen.finished, footer, dialog=dialog, background=footer.counters)

    top, bottom, last_rule = box
    above, below = rows[:top], rows[last_rule + 1 :]
    # A stacked status line sits under the footer; a menu or panel sits over it.
    footers = filter(None, (read_footer(row, len(rows[top])) for row in below[:1] + below[-1:]))
    footer = min(footers, key=lambda candidate: not candidate.left, default=None)
    draft = _draft(rows[top + 1 : bottom], glyph, footer)
    notice = _last_notice(above)
    state, dialog = dialogs.beside_composer(above, below) or (
        _composer_state(above, footer, draft, notice),
        "",
    )
    tray = tuple(row.strip(" ●") for row in rows[bottom + 1 : last_rule] if row)
    history = "\n".join(above) + "\n"
    return Reading(
        state=state,
        finished=screen.finished,
        footer=footer,
        draft=draft,
        dialog=dialog,
        notice=notice,
        background=tray or (footer.counters if footer else ()),
        fallback=_fallback_warning(history),
        api_key=_API_KEY.search(history) is not None,
        resume_failed=notices.resume_failed(history),
    )


def _find_composer(rows: list[str], glyph: str) -> tuple[int, int, int] | None:
    """The rules over and under the composer, and the last rule, which may close a task tray."""
    rules = [at for at, row in enumerate(rows) if len(row) > 9 and not row.strip("─")][-3:]
    for top, bottom in reversed(list(pairwise(rules))):
        first = rows[top + 1]
        if (
            rows[top] == rows[bottom] == rows[rules[-1]]
            and (first == glyph or first.startswith(glyph + " "))
            and all(row[:2].isspace() for row in rows[top + 2 : bottom] if row)
            and all(row.startswith(" ") for row in rows[bottom + 1 : rules[-1]] if row)
        ):
            return top, bottom, rules[-1]
    return None


def _draft(rows: list[str], glyph: str, footer: Footer | None) -> str | None:
    text = "\n".join(row[len(glyph) + 1 :] for row in rows).rstrip()
    # Themes can colour a hint like typed text, but typing always blanks the footer's left side.
    if footer is None or footer.left:
        if _MODE_HINT.fullmatch(" ".join(text.split())):
            return ""
        if text.startswith("Unknown command: "):
            return None
    return text


def _composer_state(
    above: list[str], footer: Footer | None, draft: str | None, notice: ForemanError | None
) -> str:
    if (footer and footer.left in BUSY) or any(map(is_spinner, above[-3:])):
        return "working"
    if notice or draft is None:
        return "error"
    if footer and footer.left != IDLE and not draft:
        return "other"  # the frame just after Enter
    return "idle"


def _last_notice(above: list[str]) -> ForemanError | None:
    """An error counts only while nothing has been said after it."""
    text = "\n".join(row for row in above if not row.startswith(" ┃")).rstrip()
    paragraph = "\n" + text.rpartition("\n\n")[2]
    _, found, block = paragraph.rpartition("\n⚠")
    block = " ".join(block.replace("⎿", " ").lstrip("\ufe0f").split())
    if not found or block.startswith("Warning"):
        return None
    return notices.recognise(block)


def _fallback_warning(history: str) -> str | None:
    for block in _FALLBACK.findall(history):
        warning = " ".join(block.replace("⎿", " ").split())
        if re.search(r"\bmodel\b|--effort|no longer available", warning):
            return warning
    return None


def shows_draft(draft: str, pasted: str) -> bool:
    """Whether the composer holds this paste and nothing else: whole, scrolled or collapsed."""
    if placeholder := _PLACEHOLDER.fullmatch(draft):
        if placeholder[1]:
            return placeholder[1] == str(pasted.count("\n") + 1)
        return placeholder[2] in (str(len(pasted)), str(len(pasted.encode())))
    first, _, rest = draft.partition("\n")
    if _SCROLLED.fullmatch(first):
        return bool(_ink(rest)) and _ink(pasted).endswith(_ink(rest))
    return _ink(draft) == _ink(pasted)


def _ink(text: str) -> str:
    """What survives wrapping, and any terminal's idea of wide and combining characters."""
    return re.sub(r"[^!-~]", "", unicodedata.normalize("NFC", text))
