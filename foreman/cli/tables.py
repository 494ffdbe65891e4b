"""How tables look: plain for a command that ends at once, and rich's for one that stays live."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from foreman.cli.progress import styled
from foreman.system.text import one_line, printable

if TYPE_CHECKING:
    from rich.table import Table

COLOURS = {
    **dict.fromkeys(("delivered", "merged", "pass"), "green"),
    **dict.fromkeys(("failed", "refused", "rejected", "FAIL"), "red"),
    **dict.fromkeys(("blocked", "unconfirmed"), "yellow"),
    "running": "cyan",
}
Rows = Iterable[Sequence[object]]


def _cells(row: Sequence[object]) -> list[str]:
    return [printable(one_line(str(cell), 400)) for cell in row]


def live_table(columns: Sequence[str], rows: Rows) -> Table:
    """Make a table whose cells are never markup, and whose last column gives way."""
    from rich.table import Table
    from rich.text import Text

    built = Table(box=None, pad_edge=False, header_style="bold", expand=True)
    for column in columns:
        built.add_column(column, no_wrap=True, ratio=1 if column == columns[-1] else None)
    for row in rows:
        built.add_row(*(Text(cell, style=COLOURS.get(cell, "")) for cell in _cells(row)))
    return built


def show_table(columns: Sequence[str], rows: Rows) -> None:
    """Print a table. On a terminal it has colours, and its last column is cut to fit."""
    lines = [list(columns), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    on_terminal = sys.stdout.isatty()
    room = (
        os.get_terminal_size().columns - sum(widths[:-1]) - 2 * len(widths) if on_terminal else 400
    )
    for *first, last in lines:
        cells = [*map(str.ljust, first, widths), one_line(last, max(room, 20))]
        if on_terminal:
            cells = list(map(_coloured, cells))
        sys.stdout.write("  ".join(cells).rstrip() + "\n")


def _coloured(cell: str) -> str:
    colour = COLOURS.get(cell.strip())
    return styled(fg=colour)(cell) if colour else cell
