"""How tables look: plain for a command that ends at once, and rich's for one that stays live."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from foreman.cli.progress import styled
from foreman.system.text import one_line, printable

if TYPE_CHECKING:
    from rich.table import Table

# A cell that holds exactly one of these words gets its colour.
COLOURS = {
    "delivered": "green",
    "merged": "green",
    "pass": "green",
    "failed": "red",
    "refused": "red",
    "rejected": "red",
    "FAIL": "red",
    "blocked": "yellow",
    "unconfirmed": "yellow",
    "running": "cyan",
}
_MAX_CELL_WIDTH = 400
_MIN_LAST_COLUMN_WIDTH = 20
_GAP = "  "

Rows = Iterable[Sequence[object]]


def live_table(columns: Sequence[str], rows: Rows) -> "Table":
    """Return a rich table whose cells are never markup, and whose last column shrinks to fit."""
    # rich is slow to import, and only a live view needs it.
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold", expand=True)
    for column in columns:
        ratio = 1 if column == columns[-1] else None
        table.add_column(column, no_wrap=True, ratio=ratio)
    for row in rows:
        cells = [Text(cell, style=COLOURS.get(cell, "")) for cell in _format_cells(row)]
        table.add_row(*cells)
    return table


def show_table(columns: Sequence[str], rows: Rows) -> None:
    """Print a table. On a terminal it has colours, and its last column is cut to fit."""
    table = [list(columns)]
    table += [_format_cells(row) for row in rows]
    widths = [_widest(column) for column in zip(*table, strict=True)]
    on_terminal = sys.stdout.isatty()
    last_width = _MAX_CELL_WIDTH
    if on_terminal:
        used = sum(widths[:-1]) + len(_GAP) * len(widths)
        last_width = max(os.get_terminal_size().columns - used, _MIN_LAST_COLUMN_WIDTH)

    for *leading_cells, last_cell in table:
        cells = [cell.ljust(width) for cell, width in zip(leading_cells, widths, strict=False)]
        cells.append(one_line(last_cell, last_width))
        if on_terminal:
            cells = [_add_colour(cell) for cell in cells]
        sys.stdout.write(_GAP.join(cells).rstrip() + "\n")


def _format_cells(row: Sequence[object]) -> list[str]:
    return [printable(one_line(str(cell), _MAX_CELL_WIDTH)) for cell in row]


def _widest(cells: Iterable[str]) -> int:
    return max(len(cell) for cell in cells)


def _add_colour(cell: str) -> str:
    colour = COLOURS.get(cell.strip())
    if not colour:
        return cell
    return styled(fg=colour)(cell)
