"""`diff`, `merge` and `discard`."""

import sys

import click

from foreman.cli import options
from foreman.system.text import say, show


@click.command()
@click.argument("name")
@options.flag("--stat", help="Print a line for each file.")
@options.as_json
def diff(name: str, stat: bool, as_json: bool) -> int:
    """Show all of a job's change, new files included."""
    import subprocess

    from foreman.jobs import landing
    from foreman.system.spawning import GIT_LOCATION, environment_without

    if as_json:
        from foreman.cli.output import emit

        emit({"diff": landing.diff(name, stat=stat)})
        return 0
    git, arguments = landing.diff_command(name, stat=stat)
    if not sys.stdout.isatty():
        arguments.insert(1, "--no-color")
        return subprocess.call(git.argv(*arguments), env=environment_without(GIT_LOCATION))
    from foreman.cli.paging import page

    return page(git, arguments)


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.flag("--force", help="Also merge a job that is not delivered. Its checks must still pass.")
@options.as_json
def merge(names: tuple[str, ...], force: bool, as_json: bool) -> int:
    """Land jobs on the current branch, if their checks pass there.

    They are taken in order. A batch's name stands for its accepted jobs. Nothing is pushed.
    """
    from foreman.cli import console, output, progress
    from foreman.jobs import landing
    from foreman.model.result import joint_exit_status

    listener, cancel = progress.printer(as_json), console.cancel_on_signals()
    results = landing.merge(*names, force=force, progress=listener, cancel=cancel)
    if as_json:
        output.emit_all(results)
    elif not results:
        say("No accepted job is left to merge.")
    for result in () if as_json else results:
        if not result.code:
            show(result.message)
            continue
        failed = (outcome for outcome in result.details.get("checks", ()) if outcome["exit"] != 0)
        say("\n".join(line for outcome in failed for line in output.check_lines(outcome)) + "\n")
        say(f"{output.headline(result)}: {result.message}", progress.styled(fg="red"))
    return joint_exit_status(results)


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.as_json
def discard(names: tuple[str, ...], as_json: bool) -> int:
    """Remove jobs' worktrees, keeping their work under a backup ref."""
    from foreman.cli import output
    from foreman.jobs import landing

    results = landing.discard(*names)
    if as_json:
        output.emit_all(results)
    else:
        show("\n".join(result.message for result in results))
    return 0
