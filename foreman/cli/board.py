"""A batch's progress: a live table on a terminal, and JSON Lines for a pipe or a file."""

from __future__ import annotations

import os
import shlex
import stat
import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from foreman.batches.api import LeasedBatch, reference_to
from foreman.batches.run import results_path
from foreman.cli import output, tables
from foreman.jobs.batch_summary import format_counts
from foreman.model.events import Event
from foreman.model.result import Result
from foreman.system import logs
from foreman.system.text import printable, say

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

_MOST_ROWS = 20
_ANNOUNCED = ("warning", "sleeping", "note")
_RESUMED = ("quota_exhausted", "cancelled", "not_signed_in")


class Board:
    """Shows a batch as it runs. Whoever reads it may go away, which ends no work."""

    def __init__(self, leased: LeasedBatch, json_lines: bool) -> None:
        self._batch = leased.batch
        self._names = leased.names
        self._json_lines = json_lines and not sys.stdout.isatty()
        self._active: dict[int, Event] = {}
        self._said = set(leased.notes)
        self._live: Live | None = None
        self.results: list[Result] = []
        self.counts: Counter[str] = Counter()

    def __enter__(self) -> Self:
        if _can_show_table():
            from rich.console import Console  # rich is slow to import
            from rich.live import Live

            self._live = Live(
                get_renderable=self._table,
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            if self._live:
                self._live.stop()

    def advance(self, line: int | None, event: Event) -> None:
        """Show an event of one line, or with None of the whole batch."""
        if line is not None and event.id:
            self._active[line] = event
        elif line is not None:
            self._active.pop(line, None)
        if event.stage in _ANNOUNCED and event.text not in self._said:
            self._said.add(event.text)
            self._say(f"{event.stage}: {event.text}")

    def finish(self, result: Result) -> None:
        """Show how a line ended."""
        line = result.details["line"]
        self._active.pop(line, None)
        self.results.append(result)
        self.counts[result.status] += 1
        when = " in an earlier run" if result.details.get("earlier") else ""
        self._say(f"line {line}: {output.headline(result)}{when}: {self._names[line]}")
        if self._json_lines:
            try:
                output.emit(result.to_json())
            except OSError:
                self._json_lines = False
                say(f"stdout is closed; the results go on to {results_path(self._batch)}")

    def conclude(self) -> None:
        """Say how it ended, and what to do next."""
        name = reference_to(self._batch)
        say(f"Batch {shlex.quote(self._batch.name)}: {self._summary()}")
        ended_now = [result for result in self.results if not result.details.get("earlier")]
        if not ended_now:
            say("Nothing was sent: every line had ended before. --fresh starts a new batch.")
        if any(output.can_be_merged(result) for result in self.results):
            say(f"  agy-foreman merge {name}    lands the accepted jobs")
        if not all(result.delivered for result in self.results):
            purpose = "lists the lines; `status JOB` says why one stopped"
            say(f"  agy-foreman status {name}    {purpose}")
        if any(not result.sent or result.code in _RESUMED for result in ended_now):
            say(f"  agy-foreman batch --resume {name}    goes on")
        elif any("resume" in result.details for result in self.results):
            say(f"  agy-foreman batch --resume {name} --follow-up    continues the rest")

    def _summary(self) -> str:
        summary = f"{len(self.results)} of {len(self._names)} ended"
        if self.counts:
            summary += f": {format_counts(self.counts)}"
        return summary

    def _say(self, text: str) -> None:
        if not self._live:
            say(text)
            return
        with suppress(OSError):
            self._live.console.out(printable(text), highlight=False)

    def _table(self) -> Table:
        active = sorted(self._active.copy().items())[:_MOST_ROWS]
        rows = [(line, self._names[line], event.stage, event.text) for line, event in active]
        table = tables.live_table(("LINE", "NAME", "STAGE", "LATEST"), rows)
        table.caption = self._summary()
        table.caption_justify = "left"
        return table


def _can_show_table() -> bool:
    if not sys.stderr or not sys.stderr.isatty():
        return False
    # The log, or the reader of a pipe, may write to the terminal at any moment, across the table.
    return not logs.is_echoed() and not stat.S_ISFIFO(os.fstat(1).st_mode)
