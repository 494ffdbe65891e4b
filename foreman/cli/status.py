"""`status`."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

import click

from foreman.cli import options
from foreman.system.text import say, show

if TYPE_CHECKING:
    from foreman.jobs.overview import JobRow
    from foreman.ledger.store import Ledger
    from foreman.model.result import Result
    from foreman.model.turn import TurnRecord

_JOBS = ("NAME", "ID", "STATE", "TURNS", "TIME", "FILES", "LAST ACTION")
_TURNS = ("TURN", "STATUS", "TIME", "MODEL", "CODE", "REQUEST")
_QUIET_SECONDS = 60


@click.command()
@click.argument("name", required=False)
@options.flag("--all", "everything", help="List every job, and not just this repository's newest.")
@options.flag("--watch", help="Keep the table live until Ctrl-C.")
@options.as_json
def status(name: str | None, everything: bool, watch: bool, as_json: bool) -> int:
    """List this repository's jobs, or one job's turns, or a batch's lines.

    NAME is a job's or a batch's name, or a turn's id or a unique start of one. With --json and no
    NAME, every turn is listed.
    """
    from foreman.ledger.store import Ledger

    if watch and (name or as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch shows the table on a terminal. For one job, use `wait`.")
    with Ledger() as ledger:
        if as_json:
            _emit(name, ledger)
        elif name:
            _show_one(name, ledger)
        elif watch:
            _watch(everything, ledger)
        else:
            _show_jobs(everything, ledger)
    return 0


def _emit(name: str | None, ledger: Ledger) -> None:
    from foreman.cli import output
    from foreman.jobs import batch_status, follow

    if not name:
        output.emit_all(follow.status())
    elif batch := batch_status.find(ledger, name):
        summary = follow.status(name).to_json()
        output.emit_all(batch_status.results(batch, ledger), **summary)
    else:
        output.emit(follow.status(name).to_json())


def _last_action(turn: TurnRecord) -> str:
    from foreman.system.durations import format_seconds

    activity = turn.details.get("activity")
    action = activity["last_action"] if activity else None
    if turn.settled or turn.state in ("queued", "waiting"):
        return turn.code or action or turn.summary
    quiet = time.time() - (activity["at"] if activity else turn.updated)
    action = action or turn.summary
    return (
        f"(quiet for {format_seconds(round(quiet))}) {action}" if quiet > _QUIET_SECONDS else action
    )


def _job_cells(row: JobRow) -> tuple[object, ...]:
    from foreman.model.result import status_of
    from foreman.system.durations import format_seconds

    job, latest, turns, seconds = row
    changed = latest.details.get("changed")
    state = job.fate or status_of(latest)
    files = "" if changed is None else len(changed)
    return (
        job.name,
        latest.id,
        state,
        turns,
        format_seconds(round(seconds)),
        files,
        _last_action(latest),
    )


def _overview(everything: bool, ledger: Ledger) -> tuple[list[tuple[object, ...]], list[str]]:
    """Give the table's rows, and a line for each batch that has more to start."""
    import os

    from foreman.jobs import overview
    from foreman.system import paths

    folder = None if everything else paths.project_of(os.path.realpath(paths.absolute()))
    rows = overview.job_rows(ledger, folder, -1 if everything else overview.NEWEST)
    batches = overview.batch_rows(ledger, folder)
    lines = [
        f"Batch {one.batch.name} has {one.queued} queued, and is {one.doing}." for one in batches
    ]
    return list(map(_job_cells, rows)), lines


def _show_jobs(everything: bool, ledger: Ledger) -> None:
    from foreman.cli.tables import show_table

    rows, batches = _overview(everything, ledger)
    if rows:
        show_table(_JOBS, rows)
    for line in batches:
        show(line)
    if not (rows or batches):
        say(
            'No job here yet. Start one with `agy-foreman run "TASK"`; --all lists those elsewhere.'
        )


def _watch(everything: bool, ledger: Ledger) -> None:
    from rich.live import Live
    from rich.text import Text

    from foreman.cli import console
    from foreman.cli.tables import live_table
    from foreman.system.text import printable

    stop = console.cancel_on_signals()
    with Live(auto_refresh=False) as live:
        while not stop.cancelled:
            rows, batches = _overview(everything, ledger)
            table = live_table(_JOBS, rows)
            table.caption, table.caption_justify = Text(printable("\n".join(batches))), "left"
            live.update(table, refresh=True)
            stop.wait(1)  # the TIME column ticks in seconds


def _show_one(name: str, ledger: Ledger) -> None:
    from foreman.cli.tables import show_table
    from foreman.jobs import batch_status, follow, overview

    result = follow.status(name)
    if batch := batch_status.find(ledger, name):
        rows = (overview.row_of(job, ledger) for job in ledger.jobs.of_batch(batch.id))
        show_table(_JOBS, map(_job_cells, rows))
        show(f"Batch {batch.name}: {result.message}")
        return
    if turns := ledger.turns.of_job(ledger.find(name).job):
        show_table(_TURNS, map(_turn_cells, turns))
        show("")
    _describe(result)


def _turn_cells(turn: TurnRecord) -> tuple[object, ...]:
    from foreman.model.result import status_of
    from foreman.system.durations import format_seconds

    seconds = (turn.updated if turn.settled else time.time()) - turn.created
    request = f"(side question) {turn.summary}" if turn.side else turn.summary
    return (
        turn.id,
        status_of(turn),
        format_seconds(round(seconds)),
        turn.model or "",
        turn.code or "",
        request,
    )


def _describe(result: Result) -> None:
    from foreman.system.text import printable, some_of

    details = result.details
    tree = details.get("worktree", {})
    facts = {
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
        "tokens": result.usage and f"{result.usage.input:,} in, {result.usage.output:,} out",
        "worktree": tree.get("path"),
        "branch": tree.get("branch"),
        "changed": tree.get("diffstat") or some_of(details.get("changed", []), 10),
        **details.get("progress", {}),
    }
    for key, value in facts.items():
        if value not in (None, ""):
            show(printable(f"{key:14}{value}").replace("\n", "\n" + " " * 14))
