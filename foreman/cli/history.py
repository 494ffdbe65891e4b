"""`trace` and `cost`."""

from pathlib import Path
from typing import Any

import click

from foreman.cli import options
from foreman.text import show


@click.command()
@click.argument("id", required=False)
@options.flag("--last", help="The work that was sent most recently.")
@options.flag("--audit", help="Count the steps, and list failed commands.")
@options.as_json
def trace(id: str | None, last: bool, audit: bool, as_json: bool) -> int:
    """Show what a conversation did.

    ID is an assignment, a conversation's UUID or the path of a transcript.
    """
    from foreman.cli import output
    from foreman.work import trace as tracing

    if bool(id) == last:
        raise click.UsageError("Give an ID or --last.")
    path = tracing.locate(id)
    found: dict[str, Any] = tracing.audit(path) if audit else {"steps": tracing.steps(path)}
    if as_json:
        output.emit({"transcript": str(path), **found})
    else:
        show(tracing.describe(path, found))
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
    ids: tuple[str, ...], by: str, claude_log: tuple[str, ...], prices: str | None, as_json: bool
) -> int:
    """Show tokens and their list-price equivalent."""
    from foreman.cli import output
    from foreman.work import cost as costing

    spends = costing.claude_logs(map(Path, claude_log)) if claude_log else costing.recorded(ids)
    priced = costing.cost(spends, by, Path(prices) if prices else None)
    if as_json:
        output.emit(priced)
        return 0

    def cells(row: dict[str, Any]) -> list[object]:
        dollars = f"${row['known_usd']:.4f}"
        if row["usd"] is None:
            dollars = f"{dollars} + unknown" if row["known_usd"] else "unknown"
        return [
            row.get(by, "total"),
            row["count"],
            *(f"{row[kind]:,}" for kind in costing.KINDS),
            dollars,
        ]

    columns = [
        name.upper().replace("_", " ") for name in (by, "count", *costing.KINDS, "list price")
    ]
    output.show_table(columns, map(cells, [*priced["rows"], priced["total"]]))
    return 0
