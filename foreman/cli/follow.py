"""Commands that follow, collect, look at, stop and settle work."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foreman.cli import options
from foreman.text import say, show

if TYPE_CHECKING:
    from foreman.ledger import Record

_NEWEST = 20
_COLUMNS = ("ID", "STATUS", "AGE", "MODEL", "CODE", "TASK")


def _rows(records: list[Record]) -> list[tuple[str, ...]]:
    from foreman.durations import spoken
    from foreman.work.result import Result

    now = time.time()
    return [
        (
            r.id,
            Result.of(r).status,
            spoken(round(max(now - r.created, 0))),
            r.model or "",
            r.code or "",
            r.summary,
        )
        for r in records
    ]


@click.command()
@click.argument("id", required=False)
@options.flag(
    "--all", "everything", help=f"List all, not just unsettled work and the newest {_NEWEST}."
)
@options.flag("--watch", help="Keep the table live until Ctrl-C.")
@options.as_json
def status(id: str | None, everything: bool, watch: bool, as_json: bool) -> int:
    """List assignments, or show one.

    ID is an id, a unique start of one, or a --name.
    """
    from foreman.cli import output
    from foreman.work import follow

    if watch and (id or as_json or not sys.stdout.isatty()):
        raise click.UsageError(
            "--watch shows the table on a terminal. For one assignment, use `wait`."
        )
    if id:
        result = follow.status(id)
        output.emit(result.to_json()) if as_json else _describe(result.to_json())
    elif as_json:
        output.emit({"assignments": [result.to_json() for result in follow.status()]})
    elif watch:
        _watch(-1 if everything else _NEWEST)
    elif records := follow.listing(-1 if everything else _NEWEST):
        output.show_table(_COLUMNS, _rows(records), flexible="TASK")
    else:
        say('No assignments yet. Start one with `agy-foreman run "TASK"`.')
    return 0


def _describe(facts: dict[str, Any]) -> None:
    nested = {
        f"{group} {key}": value
        for group in ("model", "usage")
        for key, value in (facts.pop(group) or {}).items()
    }
    tree = facts.pop("details").get("worktree") or {}
    facts.pop("response")
    for key, value in (
        facts
        | nested
        | {f"worktree {key}": tree.get(key) for key in ("path", "branch", "diffstat")}
    ).items():
        if value not in (None, ""):
            show(f"{key:18}{value}".replace("\n", "\n" + " " * 18))


def _watch(newest: int) -> None:
    from rich.live import Live

    from foreman.cli import console, output
    from foreman.work import follow

    stop = console.cancel_on_signals()
    with Live(auto_refresh=False) as live:
        while not stop.cancelled:
            live.update(output.table(_COLUMNS, _rows(follow.listing(newest)), "TASK"), refresh=True)
            stop.wait(1)  # the AGE column ticks in seconds


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.flag("--any", "first", help="Return with the first that ends.")
@click.option("--timeout", metavar="TIME", help="Give up waiting (exit 12). The work goes on.")
@options.as_json
def wait(ids: tuple[str, ...], first: bool, timeout: str | None, as_json: bool) -> int:
    """Collect results, with run's output and exit status."""
    from dataclasses import replace

    from foreman.cli import console, output
    from foreman.work import follow
    from foreman.work.result import joint_exit_status

    stop = console.cancel_on_signals()
    results = follow.wait(*ids, any=first, timeout=timeout, cancel=stop)
    if first:
        results = [min(results, key=lambda result: result.status == "running")]
    code, message = (
        "cancelled" if stop.cancelled else "timed_out",
        "Gave up waiting; the work goes on.",
    )
    results = [
        replace(r, code=code, message=message) if r.status == "running" else r for r in results
    ]
    if as_json and len(results) > 1:
        output.emit({"assignments": [result.to_json() for result in results]})
    else:
        for result in results:
            if len(ids) > 1 and not as_json:
                say(f"── {result.id}")
            output.report_result(result, as_json)
    return joint_exit_status(results)


@click.command()
@click.argument("id", required=False)
@click.option("--file", type=options.FILE, help="Read a saved screen instead.")
@click.option("--cols", type=click.IntRange(1, 2000), default=200, metavar="C", help="Its width.")
@click.option("--rows", type=click.IntRange(1, 2000), default=60, metavar="R", help="Its height.")
@options.flag("--raw", help="The file holds a pty's bytes, not rendered rows.")
@options.as_json
def peek(id: str | None, file: str | None, cols: int, rows: int, raw: bool, as_json: bool) -> int:
    """Show a worker's screen, or read a saved one."""
    from foreman import files
    from foreman.antigravity_native.screen import read_screen
    from foreman.cli import output
    from foreman.panes import saved

    if bool(id) == bool(file):
        raise click.UsageError("Give an ID or --file.")
    if id:
        from foreman.work import follow

        screen = saved.from_rows(follow.peek(id))
    elif raw:
        screen = saved.from_stream(files.read_bytes(Path(file or "")), cols, rows)
    else:
        screen = saved.from_rows(files.read_text(Path(file or "")))
    reading = read_screen(screen)
    facts = {
        "state": reading.state,
        "ready": reading.ready,
        "footer_label": reading.label,
        "composer_empty": reading.composer_empty,
    }
    if as_json:
        sides = {
            f"footer_{side}": getattr(reading.footer, side, None) for side in ("left", "right")
        }
        output.emit(facts | sides | {"screen": screen.text})
    else:
        show(screen.text if id else "\n".join(f"{key}: {value}" for key, value in facts.items()))
    return 0


@click.command()
@click.argument("id")
@options.as_json
def cancel(id: str, as_json: bool) -> int:
    """Stop an assignment and all its processes."""
    from foreman.cli import output
    from foreman.work import follow

    result = follow.cancel(id)
    output.emit(result.to_json()) if as_json else output.say_outcome(result)
    return 0


@click.command()
@click.argument("id", required=False)
@options.as_json
def recover(id: str | None, as_json: bool) -> int:
    """Settle work whose supervisor died. Never resends."""
    from foreman.cli import output
    from foreman.work import recover as recovery

    results = recovery.recover(id)
    if id:
        return output.report_result(results[0], as_json)
    if as_json:
        output.emit({"assignments": [result.to_json() for result in results]})
    elif results:
        output.show_table(
            ("ID", "STATUS", "MESSAGE"), [(r.id, r.status, r.message) for r in results], "MESSAGE"
        )
    else:
        say("Nothing needed recovering.")
    return 0


@click.command()
@click.option("--older-than", metavar="TIME", default="30d", help="Default: 30d.")
@options.as_json
def prune(older_than: str, as_json: bool) -> int:
    """Delete old, settled records with their default reports."""
    from foreman.cli import output
    from foreman.work import prune as pruning

    removed = pruning.prune(older_than)
    output.emit({"removed": removed}) if as_json else show(f"Removed {len(removed)} record(s).")
    return 0
