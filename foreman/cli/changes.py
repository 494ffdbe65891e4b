"""`diff`, `merge` and `discard`."""

import os
import sys

import click

import foreman
from foreman.cli import console, options, output, paging, progress
from foreman.jobs import diffs
from foreman.model.result import MergeResult, joint_exit_status
from foreman.system.text import say, show


@click.command()
@click.argument("name")
@options.flag("--stat", help="Print a line for each file.")
@options.as_json
def diff(name: str, stat: bool, as_json: bool) -> int:
    """Show all of a job's change, new files included."""
    if as_json:
        output.emit({"diff": diffs.diff(name, stat=stat)})
        return 0
    if sys.stdout.isatty():
        found = diffs.find_diff(name)
        return paging.page(found.git, found.arguments(stat=stat))
    sys.stdout.buffer.write(os.fsencode(diffs.diff(name, stat=stat)))
    return 0


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.flag("--force", help="Also merge a job that is not delivered. Its checks must still pass.")
@options.verbose
@options.as_json
def merge(names: tuple[str, ...], force: bool, as_json: bool) -> int:
    """Land jobs on the current branch, if their checks pass there.

    They are taken in order. A batch's name stands for its accepted jobs. Nothing is pushed.
    """
    results = foreman.merge(
        *names, force=force, progress=progress.printer(as_json), cancel=console.cancel_on_signals()
    )
    if as_json:
        output.emit_all(results)
    elif results:
        for result in results:
            _report_merge(result)
    else:
        say("No accepted job is left to merge.")
    return joint_exit_status(results)


def _report_merge(result: MergeResult) -> None:
    if result.merged:
        show(result.message)
        return
    lines: list[str] = []
    for outcome in result.details.get("checks", ()):
        if outcome["exit"] != 0:
            lines += output.check_lines(outcome)
    say("\n".join(lines) + "\n")
    say(f"{output.headline(result)}: {result.message}", progress.styled(fg="red"))


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.as_json
def discard(names: tuple[str, ...], as_json: bool) -> int:
    """Remove jobs' worktrees, keeping their work under a backup ref."""
    results = foreman.discard(*names)
    if as_json:
        output.emit_all(results)
    else:
        show("\n".join(result.message for result in results))
    return 0
