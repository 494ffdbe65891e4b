"""agy's rendered screen. It is read from the bottom, since old dialogs and replies stay above."""

import re
import unicodedata
from typing import NamedTuple

from foreman.antigravity_native import dialogs, notices
from foreman.antigravity_native.composer import Layout, find_layout, read_draft
from foreman.antigravity_native.dialogs import GUTTER, Dialog, State, is_spinner
from foreman.antigravity_native.footer import IDLE, Footer, read_footer
from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError

_REPORTED_BLOCK = r"state=blocked:kind=(?P<kind>permission|question)\b"
_PLACEHOLDER = r"\[Pasted text #\d+ (?:\+(?P<lines>\d+) lines|(?P<characters>\d+) chars)\]"
_SCROLLED = r"↑ \d+ more lines?"
_WARNING = r"⚠\ufe0f? Warning\n((?: .*\n)+)"
_MENTIONS_FALLBACK = r"\bmodel\b|--effort|no longer available"
# The banner, a notice, the composer's hint or a spinner.
_OWN_ROW = (
    r"[ ▄▀]+Antigravity CLI [\d.]+|⚠.*|> [\w-]+ mode: .*\(shift\+tab to cycle\)"
    r"|[\u2800-\u28ff] +\w+\.\.\."
)
_API_KEY_BANNER = r"Antigravity CLI \d\S*\n[ ▄▀]*Gemini API key"

_SPINNER_ROWS = 3  # how far over the composer a spinner may be
_REPORTED_DIALOG_ROWS = 8  # how much to quote of a dialog whose shape is unknown
_MAX_GLYPH_LENGTH = 2
_DEEP_INDENT = " " * 20  # as of a footer with no key hint


class Screen(NamedTuple):
    """Rendered rows without trailing spaces."""

    rows: tuple[str, ...]
    finished: bool = True  # false in the middle of a repaint
    reported: str = ""  # agy's latest OSC 7501 report, where the terminal is ours

    @property
    def text(self) -> str:
        return "\n".join(self.rows).strip("\n")


class ScreenReading(NamedTuple):
    """What a screen shows."""

    state: State
    finished: bool
    footer: Footer | None = None
    draft: str | None = None  # None where no composer can be read
    dialog: str = ""
    notice: ForemanError | None = None
    background: tuple[str, ...] = ()  # the tasks and subagents that are running
    fallback: str | None = None  # agy's warning that it runs another model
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
        if not self.footer:
            return None
        return self.footer.label

    @property
    def composer_empty(self) -> bool | None:
        """Whether nothing is typed, or None where no composer can be read."""
        if self.draft is None:
            return None
        return not self.draft

    @property
    def offers_review(self) -> bool:
        """Whether a plan waits beside an idle composer, which still takes a follow-up."""
        is_idle = self.footer is not None and not self.footer.is_busy
        return self.state == "question" and self.draft is not None and is_idle

    @property
    def at_rest(self) -> bool:
        """Whether agy has stopped working, and no dialog holds up the turn."""
        if self.state == "survey":  # it takes the composer's place, and only the footer tells
            return self.footer is None or not self.footer.is_busy
        if not self.finished:
            return False
        return self.state in ("idle", "error") or self.offers_review

    @property
    def ready(self) -> bool:
        """Whether agy is idle, with an empty composer, a model's label and no background work."""
        return (
            self.state == "idle"
            and self.finished
            and self.draft == ""
            and self.label is not None
            and not self.background
        )

    def once_stable(self) -> "ScreenReading":
        """Return what this screen means once it has outlasted any passing frame."""
        if not self.may_be_idle:
            return self
        return self._replace(state="idle", may_be_idle=False)


def only_spinner_moved(before: Screen, after: Screen) -> bool:
    """Return whether two screens are the same, apart from the rows that hold a spinner."""
    if before.reported != after.reported or len(before.rows) != len(after.rows):
        return False
    for old, new in zip(before.rows, after.rows, strict=True):
        if old == new:
            continue
        if not is_spinner(old) or not is_spinner(new):
            return False
    return True


def read_screen(screen: Screen, glyph: str = GLYPH) -> ScreenReading:
    """Work out what a screen shows. `glyph` is what the composer's first row starts with."""
    rows = screen.text.split("\n")
    layout = find_layout(rows, glyph.rstrip())
    if layout is None:
        return _read_without_composer(screen, rows)
    return _read_with_composer(screen, layout)


def _read_with_composer(screen: Screen, layout: Layout) -> ScreenReading:
    footer = _find_footer(layout)
    composer_text = "\n".join(layout.composer).strip()
    draft = read_draft(composer_text, footer)
    notice = _find_last_notice(layout.above)

    dialog = dialogs.find_beside_composer(above=layout.above, tray=layout.tray, below=layout.below)
    if dialog is None:
        dialog = _read_reported_dialog(screen, layout.above)
    if dialog is None:
        dialog = Dialog(_state_of_composer(layout.above, footer, draft, notice))

    state = dialog.state
    may_be_idle = False
    if state == "idle" and footer and footer.left != IDLE and not draft:
        certain_state = _state_without_idle_hint(screen, footer, is_tall=len(layout.composer) > 1)
        may_be_idle = certain_state is None
        state = certain_state or "other"

    history = "\n".join(layout.above) + "\n"
    return ScreenReading(
        state=state,
        finished=screen.finished,
        footer=footer,
        draft=draft,
        dialog=dialog.text,
        drawn_call=dialog.call,
        composer_text=composer_text,
        asks_bypass=dialog.asks_bypass,
        blocked_subagents=dialog.blocked_subagents,
        may_be_idle=may_be_idle,
        notice=notice,
        background=_list_background_work(layout.tray, footer),
        fallback=_find_fallback_warning(history),
        api_key=re.search(_API_KEY_BANNER, history) is not None,
        resume_failed=notices.resume_failed(history),
    )


def _read_without_composer(screen: Screen, rows: list[str]) -> ScreenReading:
    dialog = dialogs.identify(rows)
    if dialog.state in ("menu", "other"):
        reported = _read_reported_dialog(screen, rows)
        if reported:
            dialog = reported

    width = max(len(row) for row in rows)
    footer = read_footer(rows[-1], width)
    text = dialog.text
    if footer:
        text = text.removesuffix(f"\n{footer.right}")
    return ScreenReading(
        state=dialog.state,
        finished=screen.finished,
        footer=footer,
        dialog=text,
        asks_bypass=dialog.asks_bypass,
        background=_list_background_work([], footer),
    )


def _find_footer(layout: Layout) -> Footer | None:
    """Find the footer under the composer, preferring a row that has a key hint."""
    if not layout.below:
        return None
    without_hint = None
    # A stacked status line sits under the footer; a menu or panel sits over it.
    for row in (layout.below[0], layout.below[-1]):
        footer = read_footer(row, layout.width)
        if footer and footer.left:
            return footer
        if without_hint is None:
            without_hint = footer
    return without_hint


def _list_background_work(tray: list[str], footer: Footer | None) -> tuple[str, ...]:
    if tray:
        return tuple(row.strip("> ●") for row in tray)
    if footer:
        return footer.counters
    return ()


def _read_reported_dialog(screen: Screen, rows: list[str]) -> Dialog | None:
    """Return a dialog of a shape that we don't know, which agy itself reports."""
    report = re.match(_REPORTED_BLOCK, screen.reported)
    if not report:
        return None
    text = dialogs.extract_text(rows[-_REPORTED_DIALOG_ROWS:])
    if report["kind"] == "permission":
        return Dialog("permission", text)
    return Dialog("question", text)


def _state_of_composer(
    above: list[str], footer: Footer | None, draft: str | None, notice: ForemanError | None
) -> State:
    """Return the state of a screen that has a composer and no dialog."""
    if footer and footer.is_busy:
        return "working"
    if any(is_spinner(row) for row in above[-_SPINNER_ROWS:]):
        return "working"
    if notice or draft is None:
        return "error"
    return "idle"


def _state_without_idle_hint(screen: Screen, footer: Footer, *, is_tall: bool) -> State | None:
    """Judge an empty composer with no sign of work around it. Return None if only time can tell."""
    if screen.reported.startswith("state=working"):
        return "other"
    if footer.invites_typing:
        return "idle"
    if footer.left:
        return "other"
    if is_tall:
        return "idle"
    return None


def _find_last_notice(above: list[str]) -> ForemanError | None:
    """Find an error in the last paragraph. One counts only while nothing has come after it."""
    text = "\n".join(row for row in above if not row.startswith(GUTTER)).rstrip()
    last_paragraph = "\n" + text.rpartition("\n\n")[2]
    _, sign, block = last_paragraph.rpartition("\n⚠")
    if not sign:
        return None
    message = _unwrap_notice(block.lstrip("\ufe0f"))  # the sign may be drawn as an emoji
    if message.startswith("Warning"):
        return None
    return notices.recognise(message)


def _find_fallback_warning(history: str) -> str | None:
    for block in re.findall(_WARNING, history):
        warning = _unwrap_notice(block)
        if re.search(_MENTIONS_FALLBACK, warning):
            return warning
    return None


def _unwrap_notice(block: str) -> str:
    """Join the rows of a notice into one line."""
    return " ".join(block.replace("⎿", " ").split())


def composer_glyph(screen: Screen) -> str | None:
    """Find the glyph of whatever has a composer's shape: two rules over agy's idle footer."""
    rows = screen.text.split("\n")
    if len(rows) < 4:
        return None
    _top_rule, composer_row, _bottom_rule, footer_row = rows[-4:]
    if not footer_row.startswith(IDLE):
        return None
    glyph = composer_row.partition(" ")[0]
    if not glyph or len(glyph) > _MAX_GLYPH_LENGTH:
        return None
    if find_layout(rows, glyph) is None:
        return None
    return glyph


def is_interface_row(row: str, width: int) -> bool:
    """Return whether a row is agy's own interface, and so holds no text of a task or a reply."""
    is_only_frame = not row.strip("─ >┃")
    if is_only_frame or re.fullmatch(_OWN_ROW, row) or dialogs.is_fixed_wording(row):
        return True
    footer = read_footer(row, width)
    if footer is None:
        return False
    return bool(footer.left) or row.startswith(_DEEP_INDENT)


def shows_draft(draft: str, pasted: str) -> bool:
    """Return whether the composer holds only this paste: whole, scrolled or collapsed."""
    placeholder = re.fullmatch(_PLACEHOLDER, draft)
    if placeholder:
        if placeholder["lines"]:
            return placeholder["lines"] == str(pasted.count("\n") + 1)
        return placeholder["characters"] in (str(len(pasted)), str(len(pasted.encode())))
    first_row, _, later_rows = draft.partition("\n")
    if re.fullmatch(_SCROLLED, first_row):
        ending = _visible_ascii(later_rows)
        return bool(ending) and _visible_ascii(pasted).endswith(ending)
    return _visible_ascii(draft) == _visible_ascii(pasted)


def _visible_ascii(text: str) -> str:
    """Return what survives wrapping, and any terminal's idea of wide and combining characters."""
    return re.sub(r"[^!-~]", "", unicodedata.normalize("NFC", text))
