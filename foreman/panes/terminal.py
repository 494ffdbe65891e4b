"""A pty's bytes, rendered.

pyte keeps the grid. Its own parser prints parts of sequences that agy sends, so this module splits
the stream. Colours are dropped: they vary by theme and prove nothing.
"""

import codecs
import re
from collections import defaultdict
from functools import lru_cache

import pyte
from pyte.screens import Char, StaticDefaultDict, wcwidth

from foreman.antigravity_native.screen import Screen

_CSI_BODY = r"\[(?P<private>[<=>?]?)(?P<numbers>[0-9;:]{0,200})(?P<middle>[ -/]{0,4})"
_STRING_BODY = r"[\]P_^X][^\x07\x1b]*"
_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|(?P<control>[^\x1b])"
    rf"|\x1b{_CSI_BODY}(?P<final>[@-~])"
    rf"|\x1b{_STRING_BODY}(?:\x07|\x1b\\|(?=\x1b[^\\]))"
    r"|(?P<open>\x1b(?:\[[<=>?]?[0-9;:]{0,200}[ -/]{0,4}|[ -/]{0,4})\Z)"
    rf"|(?P<open_string>\x1b{_STRING_BODY}\x1b?\Z)"
    r"|\x1b(?P<escape>[ -/]{0,4}[0-~])?"
)
_ONE_NUMBER = {
    **{final: pyte.Stream.csi[final] for final in "@ABCDEFGJKLMPXade"},
    "`": "cursor_to_column",
    "S": "scroll_up",
    "T": "scroll_down",
    "I": "tab_forward",
    "Z": "tab_back",
    "b": "repeat",
}
_TWO_NUMBERS = {"H": "cursor_position", "f": "cursor_position", "r": "set_margins"}
_NO_NUMBER = {"s": "save_cursor", "u": "restore_cursor"}
_CONTROLS = {code: pyte.Stream.basic[code] for code in "\b\t\n\v\f\r"}
_STATUS_REPORT = "\x1b]7501;"
_STRING_KEPT = 64
_ALTERNATE_SCREEN = {47, 1047, 1049}
_CURSOR_VISIBLE, _AUTOWRAP, _SYNCHRONISED = 25, 7, 2026


@lru_cache(maxsize=4096)
def _cell(character: str) -> tuple[Char, int]:
    return Char(character), wcwidth(character)


class _Grid(pyte.Screen):
    _last_drawn = " "

    def draw(self, data: str) -> None:
        """Unlike pyte's, this goes on after a variation selector or joiner, and shares cells."""
        cursor = self.cursor
        self.dirty.add(cursor.y)
        for character in data:
            cell, width = _cell(character)
            if width < 1:
                self._combine(character)
                continue
            if cursor.x + width > self.columns:
                self._wrap(width)
            line = self.buffer[cursor.y]
            line[cursor.x] = cell
            if width == 2:
                line[cursor.x + 1] = _STUB
            cursor.x += width
        self._last_drawn = data[-1]

    def _wrap(self, width: int) -> None:
        if pyte.modes.DECAWM in self.mode:
            self.carriage_return()
            self.index()
            self.dirty.add(self.cursor.y)
        else:
            self.cursor.x = self.columns - width

    def _combine(self, mark: str) -> None:
        line, x = self.buffer[self.cursor.y], max(self.cursor.x - 1, 0)
        line[x] = Char((line[x].data + mark)[:8])

    def delete_lines(self, count: int | None = None) -> None:
        """pyte leaves a row in place when the one that should replace it was never written."""
        for y in range(self.lines):
            self.buffer[y]
        super().delete_lines(count)

    def repeat(self, count: int) -> None:
        self.draw(self._last_drawn * min(count or 1, self.columns))

    def tab_forward(self, count: int) -> None:
        self.cursor.x = min((self.cursor.x // 8 + (count or 1)) * 8, self.columns - 1)

    def tab_back(self, count: int) -> None:
        self.cursor.x = max((-(-self.cursor.x // 8) - (count or 1)) * 8, 0)

    def scroll_up(self, count: int) -> None:
        self._scroll(count, upwards=True)

    def scroll_down(self, count: int) -> None:
        self._scroll(count, upwards=False)

    def _scroll(self, count: int, upwards: bool) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        row, self.cursor.y = self.cursor.y, bottom if upwards else top
        for _ in range(min(count or 1, self.lines)):
            self.index() if upwards else self.reverse_index()
        self.cursor.y = row

    def row_text(self, y: int) -> str:
        line = self.buffer[y]
        return "".join(
            [line[x].data for x in range(min(max(line, default=0) + 1, self.columns))]
        ).rstrip()


_STUB = Char("")


def _shortened(open_string: str) -> str:
    """Keep only the start of an unfinished string. It is never shown, and may be endless."""
    if open_string.endswith("\x1b"):
        return open_string[:-1][:_STRING_KEPT] + "\x1b"
    return open_string[:_STRING_KEPT]


class Terminal:
    def __init__(self, columns: int, rows: int) -> None:
        self._grid = _Grid(columns, rows)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._pending = ""
        self._rows = [""] * rows
        self._main_buffer: dict[int, StaticDefaultDict[int, Char]] | None = None
        self._cursor_visible = True
        self._synchronising = False
        self._reported = ""

    def feed(self, data: bytes) -> None:
        text, self._pending = self._pending + self._decoder.decode(data), ""
        for token in _TOKEN.finditer(text):
            kind = token.lastgroup
            if kind == "text":
                self._grid.draw(token[0])
            elif kind == "final":
                if token["final"] != "m" and not token["middle"]:
                    self._control_sequence(token["private"], token["numbers"], token["final"])
            elif kind == "control":
                if action := _CONTROLS.get(token[0]):
                    getattr(self._grid, action)()
            elif kind == "escape":
                if action := pyte.Stream.escape.get(token["escape"]):
                    getattr(self._grid, action)()
            elif kind == "open":
                self._pending = token[0]
            elif kind == "open_string":
                self._pending = _shortened(token[0])
            elif token[0].startswith(_STATUS_REPORT):
                self._reported = token[0][len(_STATUS_REPORT) : _STRING_KEPT].rstrip("\x07\x1b\\")

    def _control_sequence(self, private: str, digits: str, final: str) -> None:
        numbers = [int(part) if part.isdigit() else 0 for part in digits.split(";")]
        if private:
            if private == "?" and final in "hl":
                for mode in numbers:
                    self._set_mode(mode, on=final == "h")
        elif action := _ONE_NUMBER.get(final):
            if final not in "JK" or numbers[0] < 3:
                getattr(self._grid, action)(min(numbers[0], 9999))
        elif action := _TWO_NUMBERS.get(final):
            getattr(self._grid, action)(*numbers[:2])
        elif action := _NO_NUMBER.get(final):
            getattr(self._grid, action)()

    def _set_mode(self, mode: int, on: bool) -> None:
        grid = self._grid
        if mode == _CURSOR_VISIBLE:
            self._cursor_visible = on
        elif mode == _SYNCHRONISED:
            self._synchronising = on
        elif mode == _AUTOWRAP:
            (grid.mode.add if on else grid.mode.discard)(pyte.modes.DECAWM)
        elif mode in _ALTERNATE_SCREEN:
            if on and self._main_buffer is None:
                grid.save_cursor()
                self._main_buffer = grid.buffer
                grid.buffer = defaultdict(lambda: StaticDefaultDict(grid.default_char))
            elif not on and self._main_buffer is not None:
                grid.buffer, self._main_buffer = self._main_buffer, None
                grid.restore_cursor()
            grid.dirty.update(range(grid.lines))

    def screen(self) -> Screen:
        for y in self._grid.dirty:
            if y < len(self._rows):
                self._rows[y] = self._grid.row_text(y)
        self._grid.dirty.clear()
        # agy hides the cursor while it repaints.
        finished = self._cursor_visible and not self._synchronising
        return Screen(tuple(self._rows), finished, self._reported)
