"""Reads agy's rendered screen, from the bottom: old dialogs and replies stay on show above."""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from foreman.antigravity_native import dialogs, notices
from foreman.antigravity_native.dialogs import Dialog, State, is_spinner
from foreman.antigravity_native.footer import IDLE, Footer, read_footer
from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError

_MODE_HINT = re.compile(r"[\w-]+ mode: .*(?:\(shift\+tab to cycle\)|\.\.\.|…)")
_REPORTED_BLOCK = re.compile(r"state=blocked:kind=(permission|question)\b")
_PLACEHOLDER = re.compile(r"\[Pasted text #\d+ (?:\+(\d+) lines|(\d+) chars)\]")
_SELECTED_IN_TRAY = re.compile(r"\S ● ")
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
    drawn_call: ToolCall | None = None
    composer_text: str = ""  # a hint included
    asks_bypass: bool = False
    blocked_subagents: int = 0
    # The frame just after Enter looks like an idle screen with no key hint. Only time tells.
    may_be_idle: bool = False

    @property
    def label(self) -> str | None:
        return self.footer.label if self.footer else None

    @property
    def composer_empty(self) -> bool | None:
        return None if self.draft is None else not self.draft

    @property
    def offers_review(self) -> bool:
        """Whether a plan waits beside an idle composer, which still takes a follow-up."""
        idle = self.footer is not None and not self.footer.is_busy
        return self.state == "question" and self.draft is not None and idle

    @property
    def at_rest(self) -> bool:
        if self.state == "survey":  # it takes the composer's place, and only the footer tells
            return not (self.footer and self.footer.is_busy)
        return self.finished and (self.state in ("idle", "error") or self.offers_review)

    @property
    def ready(self) -> bool:
        return (
            self.state == "idle"
            and self.finished
            and self.draft == ""
            and self.footer is not None
            and self.footer.label is not None
            and not self.background
        )

    def after_standing_still(self) -> "Reading":
        """Return what this screen means once it has outlasted any passing frame."""
        return self._replace(state="idle", may_be_idle=False) if self.may_be_idle else self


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
    composer = [row[len(glyph) + 1 :] for row in rows[top + 1 : bottom]]
    composer_text = "\n".join(composer).strip()
    draft = _draft(composer_text, footer)
    notice = _last_notice(above)
    tray_rows = [row for row in rows[bottom + 1 : last_rule] if row]
    dialog = dialogs.beside_composer(above, tray_rows, below) or _reported_dialog(screen, above)
    dialog = dialog or Dialog(_composer_state(above, footer, draft, notice))
    may_be_idle = False
    if dialog.state == "idle" and footer and footer.left != IDLE and not draft:
        state = _state_without_usual_hint(screen, footer, is_tall=len(composer) > 1)
        may_be_idle = state is None
        dialog = Dialog(state or "other")
    tray = tuple(row.strip("> ●") for row in tray_rows)
    history = "\n".join(above) + "\n"
    return Reading(
        state=dialog.state,
        finished=screen.finished,
        footer=footer,
        draft=draft,
        dialog=dialog.words,
        drawn_call=dialog.call,
        composer_text=composer_text,
        asks_bypass=dialog.asks_bypass,
        blocked_subagents=dialog.blocked_subagents,
        may_be_idle=may_be_idle,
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
    reading = Reading(dialog.state, screen.finished, asks_bypass=dialog.asks_bypass)
    if not (footer := read_footer(rows[-1], max(map(len, rows)))):
        return reading._replace(dialog=dialog.words)
    words = dialog.words.removesuffix(f"\n{footer.right}")
    return reading._replace(footer=footer, dialog=words, background=footer.counters)


def _reported_dialog(screen: Screen, rows: list[str]) -> Dialog | None:
    """A dialog of a shape that we don't know, which agy itself reports."""
    if not (block := _REPORTED_BLOCK.match(screen.reported)):
        return None
    state: State = "permission" if block[1] == "permission" else "question"
    return Dialog(state, dialogs.words_of(rows[-8:]))


def _is_rule(row: str) -> bool:
    """A seasonal theme draws small motifs into the composer's rules. Replies are indented."""
    return len(row) > 9 and not row.startswith((" ", "> ")) and row.count("─") > len(row) * 2 / 3


def _are_alike(rule: str, other: str) -> bool:
    if not (rule + other).strip("─"):
        return rule == other
    return abs(len(rule) - len(other)) <= len(rule) / 10  # a motif may hold wide characters


def _find_composer(rows: list[str], glyph: str) -> tuple[int, int, int] | None:
    """The rules over and under the composer, and the last rule, which may close a task tray."""
    rules = [at for at, row in enumerate(rows) if _is_rule(row)][-3:]
    pairs = list(pairwise(rules))
    # A selected row of the tray starts with the composer's glyph.
    if not (pairs and _SELECTED_IN_TRAY.match(rows[pairs[-1][0] + 1])):
        pairs.reverse()
    for top, bottom in pairs:
        first = rows[top + 1]
        tray = filter(None, rows[bottom + 1 : rules[-1]])
        if (
            _are_alike(rows[top], rows[bottom])
            and _are_alike(rows[bottom], rows[rules[-1]])
            and (first == glyph or first.startswith(glyph + " "))
            and all(row[:2].isspace() for row in rows[top + 2 : bottom] if row)
            and all(row.startswith(" ") or _SELECTED_IN_TRAY.match(row) for row in tray)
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
        # After a turn with tools the left can be blank too, under the hint of the footer's mode.
        is_hint = _MODE_HINT.fullmatch(text) and text.lower().startswith(f"{footer.mode} mode: ")
        return "" if is_hint else text
    if text.startswith("Unknown command: "):
        return None
    one_row_while_idle = footer is not None and footer.left == IDLE and "\n" not in text
    if one_row_while_idle or _MODE_HINT.fullmatch(" ".join(text.split())):
        return ""
    return text


def _composer_state(
    above: list[str], footer: Footer | None, draft: str | None, notice: ForemanError | None
) -> State:
    if (footer and footer.is_busy) or any(map(is_spinner, above[-3:])):
        return "working"
    if notice or draft is None:
        return "error"
    return "idle"


def _state_without_usual_hint(screen: Screen, footer: Footer, *, is_tall: bool) -> State | None:
    """Judge an empty composer with no sign of work around it. None if only time can tell."""
    if screen.reported.startswith("state=working"):
        return "other"
    if footer.left:
        return "idle" if footer.invites_typing else "other"
    return "idle" if is_tall else None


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
