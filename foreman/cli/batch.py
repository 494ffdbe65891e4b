"""`batch`."""

from __future__ import annotations

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foreman.cli import options
from foreman.text import one_line, printable, say, show

if TYPE_CHECKING:
    from foreman.work.assignment import Event
    from foreman.work.batch_file import Line
    from foreman.work.result import Result


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    default=4,
    metavar="N",
    help="How many at once. Default: 4.",
)
@options.flag("--wait-for-quota", help="When the quota is spent, sleep until it resets.")
@options.flag("--follow-up", help="Continue lines that were interrupted in an earlier run.")
@options.flag("--detach", help="Validate, then go on in the background.")
@options.pane_work
@options.as_json
def batch(
    file: str,
    as_json: bool,
    detach: bool,
    jobs: int,
    wait_for_quota: bool,
    follow_up: bool,
    **defaults: Any,
) -> int:
    """Run many assignments, and print one JSON result a line.

    FILE (or - for stdin) has one JSON object a line: "task", and any of run's options by name.
    Run's options given here are the lines' defaults. Running the file again picks up only what
    was never sent.
    """
    from foreman import files, paths
    from foreman.cli import console, output
    from foreman.work import batch as batches
    from foreman.work.batch_file import read_lines
    from foreman.work.result import joint_exit_status

    source = "stdin" if file == "-" else os.path.realpath(paths.absolute(file))
    text = files.read_stdin() if file == "-" else files.read_text(Path(source))
    lines = read_lines(text, source, options.given(defaults))
    settings: dict[str, Any] = {
        "jobs": jobs,
        "wait_for_quota": wait_for_quota,
        "follow_up": follow_up,
    }
    if detach:
        return _detach(lines, settings, as_json)
    board = _Board(lines)
    with board.shown():
        for result in batches.Batch(
            lines, console.cancel_on_signals(), board.advance, **settings
        ).results():
            board.finish(result)
            if not as_json:
                with board.paused():
                    output.emit(result.to_json())
    if as_json:
        ordered = sorted(board.results, key=lambda result: result.details["line"])
        output.emit(
            {"assignments": [result.to_json() for result in ordered], "counts": board.counts}
        )
    say(board.summary())
    return joint_exit_status(board.results)


def _detach(lines: list[Line], settings: dict[str, Any], as_json: bool) -> int:
    from foreman.cli import output
    from foreman.work.detach import hand_over_batch

    started = hand_over_batch([(line.number, line.assignment.options) for line in lines], settings)
    output.emit(started) if as_json else show(started["results"])
    say(f"Follow it with `agy-foreman status`; cancel it with `kill {started['pid']}`.")
    return 0


class _Board:
    """Progress: a live table on a terminal, and a line an outcome elsewhere."""

    def __init__(self, lines: list[Line]) -> None:
        self._tasks = {line.number: line.assignment.task or "" for line in lines}
        self._active: dict[int, Event] = {}
        self._warned = False
        self._live: Any = None
        self.results: list[Result] = []
        self.counts: Counter[str] = Counter()

    def summary(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.counts.most_common())
        return f"{len(self.results)} of {len(self._tasks)} ended" + (
            f": {counts}" if counts else ""
        )

    def advance(self, number: int, event: Event) -> None:
        self._active[number] = event
        if event.stage == "warning" and not self._warned:
            self._warned = True
            self._say(f"warning: {event.text}")

    def finish(self, result: Result) -> None:
        from foreman.cli.output import headline

        number = result.details["line"]
        self._active.pop(number, None)
        self.results.append(result)
        self.counts[result.status] += 1
        when = " in an earlier run" if result.details.get("earlier") else ""
        self._say(f"line {number}: {headline(result)}{when}")

    def _say(self, text: str) -> None:
        self._live.console.out(printable(text), highlight=False) if self._live else say(text)

    def _table(self) -> Any:
        from foreman.cli.output import table

        active = sorted(self._active.copy().items())[:20]
        rows = [
            (n, event.id, one_line(self._tasks[n], 30), event.stage, event.text)
            for n, event in active
        ]
        built = table(("LINE", "ID", "TASK", "STAGE", "LATEST"), rows, flexible="LATEST")
        built.caption, built.caption_justify = self.summary(), "left"
        return built

    @contextmanager
    def shown(self) -> Iterator[None]:
        # The reader of a pipe may write to the terminal at any moment, across the table.
        if not (sys.stderr and sys.stderr.isatty()) or stat.S_ISFIFO(os.fstat(1).st_mode):
            yield
            return
        from rich.console import Console
        from rich.live import Live

        self._live = Live(
            get_renderable=self._table,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with self._live:
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Results and the table may share one terminal."""
        shared = self._live and sys.stdout.isatty()
        if shared:
            self._live.stop()
        yield
        if shared:
            self._live.start(refresh=True)
