"""How results, progress and tables look. Results go to stdout, all else to stderr."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from foreman.errors import ForemanError
from foreman.text import one_line, printable, say, show

if TYPE_CHECKING:
    from rich.table import Table

    from foreman.work.assignment import Event
    from foreman.work.result import Result

COLOURS = {
    "delivered": "green",
    "running": "cyan",
    "failed": "red",
    "refused": "red",
    "ok": "green",
    "fail": "red",
}
_DUMP_CHARACTERS = 8000


def styled(**style: Any) -> Callable[[str], str]:
    return str if os.environ.get("NO_COLOR") else lambda text: click.style(text, **style)


def emit(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def report_error(error: ForemanError, as_json: bool) -> int:
    if as_json:
        from foreman.work.result import Result

        emit(Result.refusal(error).to_json())
    else:
        say(f"error ({error.code}): {error}", styled(fg="red"))
    return error.exit_status or 1


def progress_printer(quiet: bool = False) -> Callable[[Event], None]:
    began = time.monotonic()

    def print_event(event: Event) -> None:
        if event.stage == "warning":
            say(f"warning: {event.text}", styled(fg="yellow"))
        elif not quiet and event.stage != "waiting":
            say(f"{time.monotonic() - began:6.1f}s  {event.stage:9} {event.text}", styled(dim=True))

    return print_event


def report_result(result: Result, as_json: bool, detached: bool = False) -> int:
    """`run`, `ask` and `wait` all end here."""
    if as_json:
        emit(result.to_json())
    elif result.status == "running" or (detached and result.sent):
        show(result.id or "")  # also where the work has ended already: scripts read the id
        advice = f"{result.status}; collect it with `agy-foreman wait {result.id}`"
        say(result.message if result.code else advice)
        return result.exit_status
    else:
        _show_work(result)
        if not (result.delivered and result.kind == "ask"):
            say_outcome(result)
    if result.kind == "ask" and "turns" in result.details:
        from foreman.work.usage_log import usage_line

        if len(result.response or "") > _DUMP_CHARACTERS and "structured" not in result.details:
            say(f"note: {len(result.response or ''):,} characters; --digest asks for fewer")
        say(usage_line(result), styled(dim=True))
    return result.exit_status


def _show_work(result: Result) -> None:
    """Unproven text is shown too; the outcome that follows says what it is worth."""
    text = result.response or ""
    if result.delivered and result.report:
        try:
            text = result.read_report()
        except OSError:
            say(f"warning: {result.report} is gone; this is the reply")
    if text:
        show(text)
        sys.stdout.flush()


def headline(result: Result) -> str:
    """The status, with its code where that says more."""
    says_more = result.code not in (None, result.status)
    return f"{result.status} ({result.code})" if says_more else result.status


def say_outcome(result: Result) -> None:
    colour = styled(fg=COLOURS.get(result.status, "yellow"))
    if result.delivered:
        extra = result.message.removeprefix("Delivered.")
        say(f"delivered: proven from the transcript, on {result.model.transcript}.{extra}", colour)
    else:
        unsent = "\nNothing was sent." if not result.sent and result.status != "running" else ""
        say(f"{headline(result)}: {result.message}{unsent}".removesuffix(": "), colour)
    with suppress(OSError):
        if result.report and result.sent and os.path.getsize(result.report):
            say(f"report: {result.report}", styled(dim=True))
    if (tree := result.details.get("worktree")) and not tree.get("removed"):
        say(
            f"worktree: {tree['path']} on branch {tree['branch']}\n"
            + {None: " no diffstat", "": " no changes"}.get(stat := tree.get("diffstat"), stat)
        )


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], flexible: str = "") -> Table:
    """Cells are never markup. Only the `flexible` column gives way to a narrow terminal."""
    from rich.table import Table
    from rich.text import Text

    built = Table(box=None, pad_edge=False, header_style="bold", expand=bool(flexible))
    for column in columns:
        built.add_column(column, no_wrap=True, ratio=1 if column == flexible else None)
    for row in rows:
        cells = (printable(one_line(str(cell), 400)) for cell in row)
        built.add_row(*(Text(cell, style=COLOURS.get(cell, "")) for cell in cells))
    return built


def show_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], flexible: str = ""
) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(table(columns, rows, flexible))
        return
    lines = [list(columns), *([one_line(str(cell), 400) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
