"""Reads agy's rendered screen, from the bottom: old dialogs and replies stay on show above."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from foreman.antigravity_native import dialogs, notices
from foreman.antigravity_native.dialogs import Dialog, State, is_spinner
from foreman.antigravity_native.footer import BUSY, IDLE, Footer, read_footer
from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.steps import Call
from foreman.errors import ForemanError

_MODE_HINT = re.compile(r"[\w-]+ mode: .*(?:\(shift\+tab to cycle\)|\.\.\.|…)")
_REPORTED_BLOCK = re.compile(r"state=blocked:kind=(permission|question)\b")
_PLACEHOLDER = re.compile(r"\[Pasted text #\d+ (?:\+(\d+) lines|(\d+) chars)\]")
_SCROLLED = re.compile(r"↑ \d+ more lines?")
_FALLBACK = re.compile(r"⚠\ufe0f? Warning\n((?: .*\n)+)")
_OWN_ROW = re.compile(
    r"[ ▄▀]+Antigravity CLI [\d.]+|⚠.*|> [\w-]+ mode: .*\(shift\+tab to cycle\)"
    r"|[\u2800-\u28ff] +\w+\.\.\."
)
_API_KEY = re.compile(r"Antigravity CLI \d\S*\n[ ▄▀]*Gemini API key")


class Screen(NamedTuple):
    """Rendered rows without trailing spaces."""

    rows: tuple[str, ...]
    finished: bool = True  # false in the middle of a repaint
    reported: str = ""  # agy's latest OSC 7501 report, where the terminal is ours

    @property
    def text(self) -> str:
        return "\n".join(self.rows).strip("\n")


class Reading(NamedTuple):
    """What a screen shows."""

    state: State
    finished: bool
    footer: Footer | None = None
    draft: str | None = None  # None where no composer can be read
    dialog: str = ""
    notice: ForemanError | None = None
    background: tuple[str, ...] = ()
    fallback: str | None = None
    api_key: bool = False
    resume_failed: bool = False
    drawn_call: Call | None = None
    composer_text: str = ""  # a hint included

    @property
    def label(self) -> str | None:
        return self.footer.label if self.footer else None

    @property
    def composer_empty(self) -> bool | None:
        return None if self.draft is None else not self.draft

    @property
    def offers_review(self) -> bool:
        """Whether a plan waits beside an idle composer, which still takes a follow-up."""
        idle = self.footer is not None and self.footer.left not in BUSY
        return self.state == "question" and self.draft is not None and idle

    @property
    def at_rest(self) -> bool:
        if self.state == "survey":  # it takes the composer's place, and only the footer tells
            return not (self.footer and self.footer.left in BUSY)
        return self.finished and (self.state in ("idle", "error") or self.offers_review)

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
    if before.reported != after.reported:
        return False
    return len(before.rows) == len(after.rows) and all(
        old == new or (is_spinner(old) and is_spinner(new))
        for old, new in zip(before.rows, after.rows, strict=True)
    )


def read_screen(screen: Screen, glyph: str = GLYPH) -> Reading:
    rows = screen.text.split("\n")
    glyph = glyph.rstrip()
    if not (box := _find_composer(rows, glyph)):
        return _without_composer(screen, rows)

    top, bottom, last_rule = box
    above, below = rows[:top], rows[last_rule + 1 :]
    # A stacked status line sits under the footer; a menu or panel sits over it.
    footers = filter(None, (read_footer(row, len(rows[top])) for row in below[:1] + below[-1:]))
    footer = min(footers, key=lambda candidate: not candidate.left, default=None)
    composer_text = "\n".join(row[len(glyph) + 1 :] for row in rows[top + 1 : bottom]).rstrip()
    draft = _draft(composer_text, footer)
    notice = _last_notice(above)
    dialog = dialogs.beside_composer(above, below) or _reported_dialog(screen, above)
    dialog = dialog or Dialog(_composer_state(above, footer, draft, notice))
    tray = tuple(row.strip(" ●") for row in rows[bottom + 1 : last_rule] if row)
    history = "\n".join(above) + "\n"
    return Reading(
        state=dialog.state,
        finished=screen.finished,
        footer=footer,
        draft=draft,
        dialog=dialog.words,
        drawn_call=dialog.call,
        composer_text=composer_text,
        notice=notice,
        background=tray or (footer.counters if footer else ()),
        fallback=_fallback_warning(history),
        api_key=_API_KEY.search(history) is not None,
        resume_failed=notices.resume_failed(history),
    )


def _without_composer(screen: Screen, rows: list[str]) -> Reading:
    dialog = dialogs.identify(rows)
    if dialog.state in ("menu", "other"):
        dialog = _reported_dialog(screen, rows) or dialog
    if not (footer := read_footer(rows[-1], max(map(len, rows)))):
        return Reading(dialog.state, screen.finished, dialog=dialog.words)
    words = dialog.words.removesuffix(f"\n{footer.right}")
    return Reading(dialog.state, screen.finished, footer, dialog=words, background=footer.counters)


def _reported_dialog(screen: Screen, rows: list[str]) -> Dialog | None:
    """A dialog of a shape that we don't know, which agy itself reports."""
    if not (block := _REPORTED_BLOCK.match(screen.reported)):
        return None
    state: State = "permission" if block[1] == "permission" else "question"
    return Dialog(state, dialogs.words_of(rows[-8:]))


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


def composer_glyph(screen: Screen) -> str | None:
    """Find the glyph of whatever has a composer's shape: two rules over agy's idle footer."""
    rows = screen.text.split("\n")
    if len(rows) < 4 or not rows[-1].startswith(IDLE):
        return None
    glyph = rows[-3].partition(" ")[0]
    return glyph if 0 < len(glyph) <= 2 and _find_composer(rows, glyph) else None


def _draft(text: str, footer: Footer | None) -> str | None:
    """Tell typing from a hint. Themes colour them alike, but typing blanks the footer's left."""
    if footer and not footer.left:
        return text
    if text.startswith("Unknown command: "):
        return None
    one_row_while_idle = footer is not None and footer.left == IDLE and "\n" not in text
    if one_row_while_idle or _MODE_HINT.fullmatch(" ".join(text.split())):
        return ""
    return text


def _composer_state(
    above: list[str], footer: Footer | None, draft: str | None, notice: ForemanError | None
) -> State:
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


def is_agys_own(row: str, width: int) -> bool:
    """Whether a row is of agy's own drawing, and so holds no word of a task or a reply."""
    if not row.strip("─ >┃") or _OWN_ROW.fullmatch(row) or dialogs.is_fixed_wording(row):
        return True
    footer = read_footer(row, width)
    return footer is not None and (bool(footer.left) or row.startswith(" " * 20))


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
