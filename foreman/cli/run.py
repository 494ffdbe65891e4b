"""`run`, and `project`, which saves its options."""

from dataclasses import replace
from typing import Any

import click

import foreman
from foreman.cli import console, options, output, progress
from foreman.jobs import projects
from foreman.model.assignment import Assignment
from foreman.system import paths, piped
from foreman.system.text import say, show


@click.command()
@click.argument("task", nargs=-1)
@click.option(
    "--brief", type=options.FILE, help="Take the task from a file; its REPORT: line sets --report."
)
@options.pane_work
@options.placing
@click.option("--round", metavar="ROUND", help="The role's round, if not its default.")
@options.rounds
@click.option(
    "--report", type=options.FILE, help="A new file for the report. Default: in the state folder."
)
@click.option("--after", metavar="NAME", multiple=True, help="Start from this job's changes too.")
@options.dispatching
@options.flag("--handover", help="With --resume: go on in a new conversation, as on another model.")
@options.flag("--rebase", help="With --resume: first move the job's change onto the current tip.")
@options.verbose
@options.as_json
def run(task: tuple[str, ...], as_json: bool, dry_run: bool, **chosen: Any) -> int:
    """Run one task, prove its delivery, check it, and print its report.

    TASK is the text. A - alone, or as the last word, stands for stdin.
    """
    requested = Assignment(**options.given(chosen))
    needs_no_task = bool(requested.brief or requested.handover or requested.rebase)
    requested = replace(requested, task=options.task_from(task, optional=needs_no_task))
    if requested.brief != "/dev/stdin" and piped.has_unread_data():
        say("note: stdin has data, which `run` leaves alone; a final - adds it to the task")
    if dry_run:
        return output.report_dry_run(foreman.dry_run("run", requested), as_json)
    listener = progress.printer(quiet=as_json)
    result = foreman.run(requested, progress=listener, cancel=console.cancel_on_signals())
    return output.report_result(result, as_json, detached=bool(requested.detach))


@click.command()
@options.pane_work
@options.notify
@options.flag("--clear", help="Forget what was saved.")
@options.as_json
def project(clear: bool, as_json: bool, **chosen: Any) -> int:
    """Save, show or clear this repository's defaults for `run` and `batch`.

    Flags outrank them, except that --allow, --pass-env, --check-allow and --protect add to them.
    """
    defaults = projects.project(clear=clear, **options.given(chosen))
    root = paths.root_of(paths.absolute())
    if as_json:
        output.emit({"project": root, "defaults": defaults})
    elif defaults:
        say(f"The defaults for {root}, in {projects.store_path()}:")
        show(projects.as_flags(defaults))
    else:
        say(f"{root} has no defaults.")
    return 0
