"""`trace` and `cost`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from foreman.cli import options
from foreman.system.text import show

if TYPE_CHECKING:
    from foreman.history.cost_records import CostRow, Grouping

_FOLLOW_EVERY = 0.2  # a transcript raises no event


@click.command()
@click.argument("id", required=False)
@options.flag("--last", help="The work that was sent most recently.")
@options.flag("--audit", help="Count the steps, and list failed commands.")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Only the last N steps.")
@options.flag("--follow", help="Go on printing steps until the job ends.")
@options.as_json
def trace(
    id: str | None, last: bool, audit: bool, tail: int | None, follow: bool, as_json: bool
) -> int:
    """Show what a conversation did.

    ID is a job's name, a turn's id, a conversation's UUID or the path of a transcript.
    """
    from foreman.cli import output
    from foreman.history import trace as tracing

    if bool(id) == last:
        raise click.UsageError("Give an ID or --last.")
    if follow and (audit or as_json):
        raise click.UsageError("--follow prints steps as they come, so not with --audit or --json.")
    if follow:
        return _follow(id, tail)
    path = tracing.locate(id)
    if as_json:
        output.emit(tracing.audit(path) if audit else tracing.trace(path, tail))
    elif audit:
        show(tracing.describe_audit(tracing.audit(path)))
    else:
        show(tracing.describe_trace(tracing.trace(path, tail)))
    return 0


def _follow(id: str | None, tail: int | None) -> int:
    import sys

    from foreman.cli import console
    from foreman.history.trace import Follower, locate, step_line
    from foreman.jobs.status import conversation_under_way

    stop = console.cancel_on_signals()
    path = locate(id)
    follower = Follower(path)
    show(f"# {path}")
    while True:
        goes_on = conversation_under_way(path.parents[2].name if len(path.parents) > 2 else "")
        steps = list(follower.new_steps())
        for step in steps if tail is None else steps[max(len(steps) - tail, 0) :]:
            show(step_line(step))
        sys.stdout.flush()
        tail = None
        if not goes_on or stop.wait(_FOLLOW_EVERY):
            return 0


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--by",
    type=click.Choice(["assignment", "model", "day"]),
    default="model",
    help="Default: model.",
)
@click.option(
    "--claude-log", type=options.FILE, multiple=True, help="Price a Claude Code log instead."
)
@click.option("--prices", type=options.FILE, help="A price table that overrides the others.")
@options.as_json
def cost(
    ids: tuple[str, ...],
    by: Grouping,
    claude_log: tuple[str, ...],
    prices: str | None,
    as_json: bool,
) -> int:
    """Show tokens and their list-price equivalent."""
    from foreman.cli import output, tables
    from foreman.history import cost as costing
    from foreman.history.cost_records import KINDS

    priced = costing.cost(*ids, by=by, claude_logs=claude_log, prices=prices)
    if as_json:
        output.emit(priced)
        return 0

    def cells(row: CostRow) -> list[object]:
        tokens = (f"{row[kind]:,}" for kind in KINDS)
        return [row.get(by, "total"), row["count"], *tokens, _dollars(row)]

    names = (by, "count", *KINDS, "list price")
    columns = [name.upper().replace("_", " ") for name in names]
    tables.show_table(columns, map(cells, [*priced["rows"], priced["total"]]))
    return 0


def _dollars(row: CostRow) -> str:
    known = f"${row['known_usd']:.4f}"
    if row["usd"] is not None:
        return known
    return f"{known} + unknown" if row["known_usd"] else "unknown"
