"""Rendering a pty's bytes as a screen.

pyte's own parser prints parts of sequences that agy sends, so this module splits the stream, and
`grid` applies the pieces. Colours are dropped: they vary by theme and prove nothing.
"""

import codecs
import re

from foreman.antigravity_native.screen import Screen
from foreman.panes.grid import Grid

_CSI_BODY = r"\[(?P<private>[<=>?]?)(?P<numbers>[0-9;:]{0,200})(?P<middle>[ -/]{0,4})"
_STRING_BODY = r"[\]P_^X][^\x07\x1b]*"
# The last group that matched names the kind of token.
_TOKEN = (
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|(?P<control>[^\x1b])"
    # A control sequence, such as a cursor movement.
    rf"|\x1b{_CSI_BODY}(?P<final>[@-~])"
    # A string, such as a window title or a status report. It has no group.
    rf"|\x1b{_STRING_BODY}(?:\x07|\x1b\\|(?=\x1b[^\\]))"
    # A sequence or a string that the end of the data has cut short.
    r"|(?P<unfinished>\x1b(?:\[[<=>?]?[0-9;:]{0,200}[ -/]{0,4}|[ -/]{0,4})\Z)"
    rf"|(?P<unfinished_string>\x1b{_STRING_BODY}\x1b?\Z)"
    # A short escape sequence, or a stray ESC.
    r"|\x1b(?P<escape>[ -/]{0,4}[0-~])?"
)
_ESC = "\x1b"
_STATUS_REPORT = "\x1b]7501;"
_STRING_TERMINATORS = "\x07\x1b\\"
_MAX_STRING_LENGTH = 64
_SET_COLOURS = "m"
_SET_MODE = "h"
_RESET_MODE = "l"

# Private modes.
_AUTOWRAP = 7
_CURSOR_VISIBLE = 25
_ALTERNATE_SCREEN = {47, 1047, 1049}
_SYNCHRONISED_OUTPUT = 2026


class Terminal:
    """A terminal emulator. The bytes may be fed to it in pieces of any size."""

    def __init__(self, columns: int, rows: int) -> None:
        self._grid = Grid(columns, rows)
        self._token = re.compile(_TOKEN)  # not at import, which comes before agy starts
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished = ""
        self._cursor_visible = True
        self._synchronising = False
        self._status_report = ""

    def feed(self, data: bytes) -> None:
        """Apply a program's output."""
        text = self._unfinished + self._decoder.decode(data)
        self._unfinished = ""
        for token in self._token.finditer(text):
            kind = token.lastgroup
            if kind == "text":
                self._grid.draw(token[0])
            elif kind == "final":
                if token["final"] != _SET_COLOURS and not token["middle"]:
                    self._apply_control_sequence(token)
            elif kind == "control":
                self._grid.apply_control(token[0])
            elif kind == "escape":
                self._grid.apply_escape(token["escape"])
            elif kind == "unfinished":
                self._unfinished = token[0]
            elif kind == "unfinished_string":
                self._unfinished = _shorten(token[0])
            elif token[0].startswith(_STATUS_REPORT):
                report = token[0][:_MAX_STRING_LENGTH].removeprefix(_STATUS_REPORT)
                self._status_report = report.rstrip(_STRING_TERMINATORS)

    def screen(self) -> Screen:
        """Return what the terminal shows now."""
        # agy hides the cursor while it repaints.
        finished = self._cursor_visible and not self._synchronising
        return Screen(self._grid.rows(), finished, self._status_report)

    def _apply_control_sequence(self, token: re.Match[str]) -> None:
        final = token["final"]
        numbers = _parse_numbers(token["numbers"])
        if not token["private"]:
            self._grid.apply_control_sequence(final, numbers)
        elif token["private"] == "?" and final in (_SET_MODE, _RESET_MODE):
            for mode in numbers:
                self._set_mode(mode, on=final == _SET_MODE)

    def _set_mode(self, mode: int, on: bool) -> None:
        if mode == _CURSOR_VISIBLE:
            self._cursor_visible = on
        elif mode == _SYNCHRONISED_OUTPUT:
            self._synchronising = on
        elif mode == _AUTOWRAP:
            self._grid.set_autowrap(on)
        elif mode in _ALTERNATE_SCREEN:
            self._grid.set_alternate_screen(on)


def _parse_numbers(parameters: str) -> list[int]:
    """Return a control sequence's numbers. One that is missing, or has sub-parameters, is 0."""
    numbers = []
    for parameter in parameters.split(";"):
        if parameter.isdigit():
            numbers.append(int(parameter))
        else:
            numbers.append(0)
    return numbers


def _shorten(unfinished_string: str) -> str:
    """Keep only the start of an unfinished string. It is never shown, and may be endless."""
    start = unfinished_string.removesuffix(_ESC)[:_MAX_STRING_LENGTH]
    if unfinished_string.endswith(_ESC):  # it may be the first half of the terminator
        return start + _ESC
    return start
