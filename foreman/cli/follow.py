"""Commands that collect, look at, stop and settle work."""

from pathlib import Path

import click

from foreman.cli import options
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
    from dataclasses import replace

    from foreman.cli import console, output
    from foreman.jobs import follow
    from foreman.model.result import joint_exit_status

    stop = console.cancel_on_signals()
    results = follow.wait(*ids, any=first, timeout=timeout, cancel=stop)
    if first:
        results = [min(results, key=lambda result: result.pending)]
    code = "cancelled" if stop.cancelled else "timed_out"
    for position, result in enumerate(results):
        if result.pending:
            why = result.message if result.status == "queued" else "The work goes on."
            results[position] = replace(result, code=code, message=f"Gave up waiting. {why}")
    several = len(results) > 1 or (not first and any("line" in one.details for one in results))
    if as_json and several:
        output.emit_all(results)
    else:
        for result in results:
            if several:
                say(f"── {result.details.get('job') or result.id}")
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
        from foreman.jobs import follow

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
    """Stop a job or a batch, and all its processes."""
    from foreman.cli import output
    from foreman.jobs import follow

    result = follow.cancel(id)
    if as_json:
        output.emit(result.to_json())
    else:
        output.say_outcome(result)
    return 0


@click.command()
@click.argument("id", required=False)
@options.as_json
def recover(id: str | None, as_json: bool) -> int:
    """Settle work whose supervisor died. Never resends."""
    from foreman.cli import output, tables
    from foreman.jobs import recover as recovery

    results = recovery.recover(id)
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
    from foreman.cli import output
    from foreman.jobs import prune as pruning

    removed = pruning.prune(older_than, dry_run=dry_run)
    if as_json:
        output.emit({"removed": removed, "dry_run": dry_run})
    elif dry_run:
        show("\n".join([*removed, f"Would remove {counted(len(removed), 'turn')}."]))
    else:
        show(f"Removed {counted(len(removed), 'turn')}.")
    return 0
