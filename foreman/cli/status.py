"""`status`."""

import os
import sys
import time

import click

from foreman import files
from foreman.cli import console, options, output, tables
from foreman.jobs import batch_summary, listing
from foreman.jobs.listing import JobRow
from foreman.jobs.status import status as status_of
from foreman.ledger.store import Ledger
from foreman.model.job import IdleLine
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.system.durations import format_seconds
from foreman.system.text import printable, say, show, some_of
from foreman.turns import leases

_JOB_COLUMNS = ("NAME", "ID", "STATE", "TURNS", "TIME", "FILES", "LAST ACTION")
_TURN_COLUMNS = ("TURN", "STATUS", "TIME", "MODEL", "CODE", "REQUEST")
_QUIET_SECONDS = 60
_LABEL_WIDTH = 14

Cells = tuple[object, ...]


@click.command()
@click.argument("name", required=False)
@options.flag("--all", "everything", help="List every job, and not just this repository's newest.")
@options.flag("--watch", help="Keep the table live until Ctrl-C.")
@options.flag("--verbose", help="With a job's NAME: print its turns' diagnostic logs on stderr.")
@options.as_json
def status(name: str | None, everything: bool, watch: bool, verbose: bool, as_json: bool) -> int:
    """List this repository's jobs, or one job's turns, or a batch's lines.

    NAME is a job's or a batch's name, or a turn's id or a unique start of one. With --json and no
    NAME, every turn is listed.
    """
    can_watch = not name and not as_json and sys.stdout.isatty()
    if watch and not can_watch:
        raise click.UsageError("--watch shows the table on a terminal. For one job, use `wait`.")
    if verbose and not name:
        raise click.UsageError("--verbose shows one job's logs. Give its NAME.")
    with Ledger() as ledger:
        if name and verbose:
            _say_logs(name, ledger)
        if as_json:
            _print_json(name, ledger)
        elif name:
            _show_named(name, ledger)
        elif watch:
            _watch(everything, ledger)
        else:
            _show_jobs(everything, ledger)
    return 0


def _say_logs(name: str, ledger: Ledger) -> None:
    turns = ledger.turns_called(name)
    if not turns:
        say(f"{name} has had no turn, and so has no log.")
    for turn in turns:
        try:
            say(files.read_leniently(leases.log_path(turn.id)).rstrip("\n"))
        except FileNotFoundError:
            say(f"Turn {turn.id} has no log.")


def _print_json(name: str | None, ledger: Ledger) -> None:
    if not name:
        output.emit_all(status_of())
        return
    result = status_of(name)
    batch = ledger.find_batch(name)
    if batch:
        output.emit_all(batch_summary.line_results(batch, ledger), **result.to_json())
    else:
        output.emit(result.to_json())


def _show_jobs(everything: bool, ledger: Ledger) -> None:
    rows, batch_lines = _overview(everything, ledger)
    if not rows and not batch_lines:
        advice = 'Start one with `agy-foreman run "TASK"`; --all lists those elsewhere.'
        say(f"No job here yet. {advice}")
    if rows:
        tables.show_table(_JOB_COLUMNS, rows)
    for line in batch_lines:
        show(line)


def _watch(everything: bool, ledger: Ledger) -> None:
    from rich.live import Live  # rich is slow to import, and only a live table needs it
    from rich.text import Text

    stop = console.cancel_on_signals()
    with Live(auto_refresh=False) as live:
        while not stop.cancelled:
            rows, batch_lines = _overview(everything, ledger)
            table = tables.live_table(_JOB_COLUMNS, rows)
            table.caption = Text(printable("\n".join(batch_lines)))
            table.caption_justify = "left"
            live.update(table, refresh=True)
            stop.wait(1)  # the TIME column ticks in seconds


def _overview(everything: bool, ledger: Ledger) -> tuple[list[Cells], list[str]]:
    """Return the table's rows, and a sentence for each batch that has more to start."""
    folder = None
    limit = None
    if not everything:
        folder = paths.project_of(os.path.realpath(paths.absolute()))
        limit = listing.NEWEST
    rows = [_job_cells(row) for row in listing.job_rows(ledger, folder, limit)]
    batch_lines = []
    for batch in listing.batch_rows(ledger, folder):
        batch_lines.append(
            f"Batch {batch.name} has {batch.queued} queued, and is {batch.activity}."
        )
    return rows, batch_lines


def _job_cells(row: JobRow) -> Cells:
    if isinstance(row.current, IdleLine):
        turn = row.current.earlier_turn
        last_action = row.job.code or row.job.summary
    else:
        turn = row.current
        last_action = _last_action(turn)
    file_count = ""
    if turn and "changed" in turn.details:
        file_count = str(len(turn.details["changed"]))
    duration = format_seconds(round(row.seconds))
    return row.job.name, row.current.id, row.state, row.turns, duration, file_count, last_action


def _last_action(turn: TurnRecord) -> str:
    action = turn.activity["last_action"] or turn.summary
    if turn.status != "running":
        return turn.code or action
    quiet = time.time() - turn.activity["at"]
    if quiet > _QUIET_SECONDS:
        return f"(quiet for {format_seconds(round(quiet))}) {action}"
    return action


def _show_named(name: str, ledger: Ledger) -> None:
    result = status_of(name)
    batch = ledger.find_batch(name)
    if batch:
        rows = [listing.row_of(job, ledger) for job in ledger.jobs.of_batch(batch.id)]
        tables.show_table(_JOB_COLUMNS, [_job_cells(row) for row in rows])
        show(f"Batch {batch.name}: {result.message}")
        return
    turns = ledger.turns.of_job(ledger.find_job(name).id)
    if turns:
        tables.show_table(_TURN_COLUMNS, [_turn_cells(turn) for turn in turns])
        show("")
    _show_fields(result)


def _turn_cells(turn: TurnRecord) -> Cells:
    end = turn.updated if turn.settled else time.time()
    duration = format_seconds(round(max(end - turn.created, 0)))
    request = turn.summary
    if turn.side:
        request = f"(side question) {request}"
    return turn.id, turn.status, duration, turn.model or "", turn.code or "", request


def _show_fields(result: Result) -> None:
    details = result.details
    worktree = details.get("worktree", {})
    tokens = None
    if result.usage:
        tokens = f"{result.usage.input:,} in, {result.usage.output:,} out"
    fields = {
        "job": details.get("job"),
        "id": result.id,
        "status": result.status,
        "fate": details.get("fate"),
        "code": result.code,
        "message": result.message,
        "sent": result.sent,
        "conversation": result.conversation_id,
        "model": result.model.transcript or result.model.requested,
        "level": details.get("level"),
        "report": result.report,
        "tokens": tokens,
        "worktree": worktree.get("path"),
        "branch": worktree.get("branch"),
        "changed": worktree.get("diffstat") or some_of(details.get("changed", []), 10),
        **details.get("progress", {}),
    }
    for label, value in fields.items():
        if value not in (None, ""):
            line = printable(f"{label:{_LABEL_WIDTH}}{value}")
            show(line.replace("\n", "\n" + " " * _LABEL_WIDTH))
