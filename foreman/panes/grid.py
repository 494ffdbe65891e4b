"""A terminal's rows and cursor, kept by pyte, with the operations that pyte lacks or gets wrong.

`Grid` wraps pyte's screen and does not subclass it, so that importing this does not load pyte.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from foreman.system.lazy import pyte

_TAB_WIDTH = 8
_MAX_CELL_LENGTH = 8  # a character with its combining marks
_MAX_COUNT = 9999
_ERASE_COMMANDS = "JK"
_ERASE_SCROLLBACK = 3  # there is no scrollback, and pyte would erase the screen


@lru_cache(maxsize=4096)
def _cell_and_width(character: str) -> tuple[pyte.screens.Char, int]:
    return pyte.screens.Char(character), pyte.screens.wcwidth(character)


class Grid:
    """The cells of a terminal. An operation that is in none of the tables is ignored."""

    def __init__(self, columns: int, rows: int) -> None:
        screen = pyte.Screen(columns, rows)
        self._screen = screen
        self._rows = [""] * rows
        self._last_drawn = " "
        self._second_half = pyte.screens.Char("")  # of a wide character
        # Set aside while the alternate screen shows.
        self._main_buffer: dict[int, pyte.screens.StaticDefaultDict[int, pyte.screens.Char]] | None
        self._main_buffer = None

        self._controls: dict[str, Callable[[], None]] = {
            "\b": screen.backspace,
            "\t": screen.tab,
            "\n": screen.linefeed,
            "\v": screen.linefeed,
            "\f": screen.linefeed,
            "\r": screen.carriage_return,
        }
        self._escapes: dict[str, Callable[[], None]] = {
            "c": screen.reset,
            "D": screen.index,
            "E": screen.linefeed,
            "H": screen.set_tab_stop,
            "M": screen.reverse_index,
            "7": screen.save_cursor,
            "8": screen.restore_cursor,
        }
        # Control sequences by their final character, and by how many numbers they take.
        self._without_number: dict[str, Callable[[], None]] = {
            "s": screen.save_cursor,
            "u": screen.restore_cursor,
        }
        self._with_one_number: dict[str, Callable[[int], None]] = {
            "@": screen.insert_characters,
            "A": screen.cursor_up,
            "B": screen.cursor_down,
            "C": screen.cursor_forward,
            "D": screen.cursor_back,
            "E": screen.cursor_down1,
            "F": screen.cursor_up1,
            "G": screen.cursor_to_column,
            "I": self._tab_forward,
            "J": screen.erase_in_display,
            "K": screen.erase_in_line,
            "L": screen.insert_lines,
            "M": self._delete_lines,
            "P": screen.delete_characters,
            "S": self._scroll_up,
            "T": self._scroll_down,
            "X": screen.erase_characters,
            "Z": self._tab_back,
            "`": screen.cursor_to_column,
            "a": screen.cursor_forward,
            "b": self._repeat,
            "d": screen.cursor_to_line,
            "e": screen.cursor_down,
        }
        self._with_two_numbers: dict[str, Callable[..., None]] = {
            "H": screen.cursor_position,
            "f": screen.cursor_position,
            "r": screen.set_margins,
        }

    def rows(self) -> tuple[str, ...]:
        """Return the text of each row, without trailing spaces."""
        for y in self._screen.dirty:
            if y < len(self._rows):
                self._rows[y] = self._row_text(y)
        self._screen.dirty.clear()
        return tuple(self._rows)

    def draw(self, text: str) -> None:
        """Write text at the cursor.

        pyte's own method stops at a variation selector or a joiner, and allocates every cell anew.
        """
        screen = self._screen
        cursor = screen.cursor
        screen.dirty.add(cursor.y)
        for character in text:
            cell, width = _cell_and_width(character)
            if width < 1:
                self._combine(character)
                continue
            if cursor.x + width > screen.columns:
                self._wrap(width)
            line = screen.buffer[cursor.y]
            line[cursor.x] = cell
            if width == 2:
                line[cursor.x + 1] = self._second_half
            cursor.x += width
        self._last_drawn = text[-1]

    def apply_control(self, character: str) -> None:
        """Apply a control character, such as a line feed."""
        if character in self._controls:
            self._controls[character]()

    def apply_escape(self, sequence: str) -> None:
        """Apply what follows ESC in a short escape sequence."""
        if sequence in self._escapes:
            self._escapes[sequence]()

    def apply_control_sequence(self, final: str, numbers: list[int]) -> None:
        """Apply `ESC [ numbers final`. `numbers` is never empty; a missing number is 0."""
        if final in _ERASE_COMMANDS and numbers[0] >= _ERASE_SCROLLBACK:
            return
        if final in self._with_one_number:
            self._with_one_number[final](min(numbers[0], _MAX_COUNT))
        elif final in self._with_two_numbers:
            self._with_two_numbers[final](*numbers[:2])
        elif final in self._without_number:
            self._without_number[final]()

    def set_autowrap(self, on: bool) -> None:
        if on:
            self._screen.mode.add(pyte.modes.DECAWM)
        else:
            self._screen.mode.discard(pyte.modes.DECAWM)

    def set_alternate_screen(self, on: bool) -> None:
        """Switch to an empty alternate screen, or back to the main one as it was left."""
        screen = self._screen
        if on and self._main_buffer is None:
            screen.save_cursor()
            self._main_buffer = screen.buffer
            screen.buffer = defaultdict(self._blank_line)
        elif not on and self._main_buffer is not None:
            screen.buffer = self._main_buffer
            self._main_buffer = None
            screen.restore_cursor()
        screen.dirty.update(range(screen.lines))

    def _blank_line(self) -> pyte.screens.StaticDefaultDict[int, pyte.screens.Char]:
        return pyte.screens.StaticDefaultDict(self._screen.default_char)

    def _row_text(self, y: int) -> str:
        line = self._screen.buffer[y]
        length = min(max(line, default=0) + 1, self._screen.columns)
        return "".join([line[x].data for x in range(length)]).rstrip()

    def _wrap(self, width: int) -> None:
        """Make room for a character that does not fit on the cursor's row."""
        screen = self._screen
        if pyte.modes.DECAWM in screen.mode:
            screen.carriage_return()
            screen.index()
            screen.dirty.add(screen.cursor.y)
        else:
            screen.cursor.x = screen.columns - width

    def _combine(self, mark: str) -> None:
        """Add a zero-width character to the cell before the cursor."""
        cursor = self._screen.cursor
        line = self._screen.buffer[cursor.y]
        x = max(cursor.x - 1, 0)
        combined = line[x].data + mark
        line[x] = pyte.screens.Char(combined[:_MAX_CELL_LENGTH])

    def _delete_lines(self, count: int) -> None:
        # pyte leaves a row in place when the one that should replace it was never written.
        screen = self._screen
        for y in range(screen.lines):
            if y not in screen.buffer:
                screen.buffer[y] = self._blank_line()
        screen.delete_lines(count)

    def _repeat(self, count: int) -> None:
        times = min(count or 1, self._screen.columns)
        self.draw(self._last_drawn * times)

    def _tab_forward(self, count: int) -> None:
        cursor = self._screen.cursor
        stop_at_or_before = cursor.x // _TAB_WIDTH
        stop = stop_at_or_before + (count or 1)
        cursor.x = min(stop * _TAB_WIDTH, self._screen.columns - 1)

    def _tab_back(self, count: int) -> None:
        cursor = self._screen.cursor
        stop_at_or_after = (cursor.x + _TAB_WIDTH - 1) // _TAB_WIDTH
        stop = stop_at_or_after - (count or 1)
        cursor.x = max(stop * _TAB_WIDTH, 0)

    def _scroll_up(self, count: int) -> None:
        self._scroll(count, edge=self._margins().bottom, step=self._screen.index)

    def _scroll_down(self, count: int) -> None:
        self._scroll(count, edge=self._margins().top, step=self._screen.reverse_index)

    def _scroll(self, count: int, edge: int, step: Callable[[], None]) -> None:
        """Scroll by stepping the cursor over a margin, then put the cursor back."""
        cursor = self._screen.cursor
        original_y = cursor.y
        cursor.y = edge
        for _ in range(min(count or 1, self._screen.lines)):
            step()
        cursor.y = original_y

    def _margins(self) -> pyte.screens.Margins:
        return self._screen.margins or pyte.screens.Margins(0, self._screen.lines - 1)
