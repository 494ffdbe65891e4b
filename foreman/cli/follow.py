"""`wait`, `cancel`, `recover` and `prune`."""

from dataclasses import replace

import click

import foreman
from foreman.cli import console, options, output, tables
from foreman.model.result import Result, joint_exit_status
from foreman.system.text import counted, say, show


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@options.flag("--any", "first", help="Return with the first that ends.")
@click.option("--timeout", metavar="TIME", help="Give up waiting (exit 12). The work goes on.")
@options.as_json
def wait(ids: tuple[str, ...], first: bool, timeout: str | None, as_json: bool) -> int:
    """Collect results, with run's output and exit status.

    ID is a job's or a batch's name, or a turn's id.
    """
    stop = console.cancel_on_signals()
    results = foreman.wait(*ids, any=first, timeout=timeout, cancel=stop)
    if first:
        results = [min(results, key=lambda result: result.pending)]
    code = "cancelled" if stop.cancelled else "timed_out"
    results = [_marked_if_pending(result, code) for result in results]
    is_batch = not first and any("line" in result.details for result in results)
    if len(results) > 1 or is_batch:
        _report_several(results, as_json)
    elif results:
        output.report_result(results[0], as_json)
    return joint_exit_status(results)


def _marked_if_pending(result: Result, code: str) -> Result:
    """Say in a result that is not final why the waiting stopped."""
    if result.status == "queued":
        return replace(result, code=code, message=f"Gave up waiting. {result.message}")
    if result.status == "running":
        return replace(result, code=code, message="Gave up waiting. The work goes on.")
    return result


def _report_several(results: list[Result], as_json: bool) -> None:
    if as_json:
        output.emit_all(results)
        return
    for result in results:
        say(f"── {result.details.get('job') or result.id}")
        output.report_result(result, as_json=False)


@click.command()
@click.argument("id")
@options.as_json
def cancel(id: str, as_json: bool) -> int:
    """Stop a job or a batch, and all its processes."""
    result = foreman.cancel(id)
    if as_json:
        output.emit(result.to_json())
    else:
        output.say_outcome(result)
    return 0


@click.command()
@click.argument("id", required=False)
@options.verbose
@options.as_json
def recover(id: str | None, as_json: bool) -> int:
    """Settle work whose supervisor died. Never resends."""
    results = foreman.recover(id)
    if id:
        return output.report_result(results[0], as_json)
    if as_json:
        output.emit_all(results)
    elif results:
        rows = [(result.id, result.status, result.message) for result in results]
        tables.show_table(("ID", "STATUS", "MESSAGE"), rows)
    else:
        say("Nothing needed recovering.")
    return 0


@click.command()
@click.option("--older-than", metavar="TIME", default="30d", help="Default: 30d.")
@options.flag("--dry-run", help="List what would be removed, and remove nothing.")
@options.as_json
def prune(older_than: str, dry_run: bool, as_json: bool) -> int:
    """Delete old, settled jobs with their default reports."""
    removed = foreman.prune(older_than, dry_run=dry_run)
    count = counted(len(removed), "turn")
    if as_json:
        output.emit({"removed": removed, "dry_run": dry_run})
    elif dry_run:
        show("\n".join([*removed, f"Would remove {count}."]))
    else:
        show(f"Removed {count}.")
    return 0
