"""`run`."""

from typing import Any

import click

from foreman.cli import options


@click.command()
@click.argument("task", nargs=-1)
@click.option(
    "--brief", type=options.FILE, help="Take the task from a file; its REPORT: line sets --report."
)
@options.pane_work
@click.option("--round", metavar="ROUND", help="The role's round, if not its default.")
@options.rounds
@click.option(
    "--report", type=options.FILE, help="A new file for the report. Default: in the state folder."
)
@click.option(
    "--grace",
    metavar="TIME",
    help="How long to wait on tasks that outlast the reply. Default: 30s.",
)
@click.option(
    "--pane", type=click.Choice(["pty", "herdr"]), help="Default: herdr inside Herdr, else pty."
)
@options.dispatching
@options.as_json
def run(task: tuple[str, ...], as_json: bool, **chosen: Any) -> int:
    """Run one proven assignment, and print its report.

    TASK is the text. A - alone, or as the last word, stands for stdin.
    """
    from foreman.cli import console, output
    from foreman.work import dispatch

    text = options.task_from(task, has_brief=bool(chosen["brief"]))
    progress, cancel = output.progress_printer(quiet=as_json), console.cancel_on_signals()
    result = dispatch.run(text, progress=progress, cancel=cancel, **options.given(chosen))
    return output.report_result(result, as_json, chosen["detach"])
