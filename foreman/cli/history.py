"""`trace` and `cost`."""

import sys
from pathlib import Path

import click

import foreman
from foreman.cli import console, options, output, tables
from foreman.history import trace as tracing
from foreman.history.cost_records import TOKEN_KINDS, CostRow, Grouping
from foreman.jobs.status import conversation_under_way
from foreman.system.text import show

_POLL_SECONDS = 0.2  # a transcript raises no event when it grows
_CONVERSATION_FOLDER = 2  # its place among a transcript's parent folders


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
    if bool(id) == last:
        raise click.UsageError("Give an ID or --last.")
    if follow and (audit or as_json):
        raise click.UsageError("--follow prints steps as they come, so not with --audit or --json.")
    if follow:
        _follow(id, tail)
        return 0
    path = tracing.find_transcript(id)
    if audit and as_json:
        output.emit(tracing.audit(path))
    elif audit:
        show(tracing.describe_audit(tracing.audit(path)))
    elif as_json:
        output.emit(tracing.trace(path, tail))
    else:
        show(tracing.describe_trace(tracing.trace(path, tail)))
    return 0


def _follow(id: str | None, tail: int | None) -> None:
    """Print steps as they are written, until no turn of ours is running in the conversation."""
    cancel = console.cancel_on_signals()
    path = tracing.find_transcript(id)
    follower = tracing.StepFollower(path)
    show(f"# {path}")
    while True:
        # Ask before reading, so that the last steps of a turn that ends meanwhile are printed.
        is_running = conversation_under_way(_conversation_id(path))
        for step in tracing.last_steps(list(follower.new_steps()), tail):
            show(tracing.step_line(step))
        sys.stdout.flush()
        tail = None  # it limits only the steps that were there at the start
        if not is_running or cancel.wait(_POLL_SECONDS):
            return


def _conversation_id(transcript: Path) -> str:
    if len(transcript.parents) <= _CONVERSATION_FOLDER:
        return ""
    return transcript.parents[_CONVERSATION_FOLDER].name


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
    report = foreman.cost(*ids, by=by, claude_logs=claude_log, prices=prices)
    if as_json:
        output.emit(report)
        return 0
    names = (by, "count", *TOKEN_KINDS, "list price")
    columns = [name.upper().replace("_", " ") for name in names]
    rows = [*report["rows"], report["total"]]
    tables.show_table(columns, [_cost_cells(row, by) for row in rows])
    return 0


def _cost_cells(row: CostRow, by: Grouping) -> list[object]:
    token_counts = [f"{row[kind]:,}" for kind in TOKEN_KINDS]
    return [row.get(by, "total"), row["count"], *token_counts, _format_price(row)]


def _format_price(row: CostRow) -> str:
    known = f"${row['known_usd']:.4f}"
    if row["usd"] is not None:
        return known
    if row["known_usd"]:
        return f"{known} + unknown"
    return "unknown"
