"""`ask`."""

from typing import TYPE_CHECKING, Any

import click

from foreman.cli import options
from foreman.text import say, show

if TYPE_CHECKING:
    from foreman.work.assignment import Event


@click.command()
@click.argument("prompt", nargs=-1)
@click.option("--tier", metavar="TIER", help="flash (default), flash-lo or pro.")
@click.option("--model", metavar="ID", help="A model id or label, in place of a tier.")
@options.effort
@click.option(
    "--type",
    metavar="TYPE",
    help="search, code, review, analysis or implement: a tier and its grants.",
)
@click.option(
    "--dir",
    "dirs",
    type=options.FOLDER,
    multiple=True,
    help="A folder that agy may read. Default: here.",
)
@click.option("--file", "files", type=options.FILE, multiple=True, help="Attach a read-only copy.")
@options.flag("--force", help="Allow / or your home as --dir.")
@options.flag("--digest", help="Ask for a few short bullets.")
@click.option("--schema", type=options.FILE, help="A JSON Schema that the result must fit.")
@click.option("--timeout", metavar="TIME", help="Like 90, 5m or 1h30m. Default: 5m.")
@options.flag("--read-only", help="Deny writes and commands, unless --allow names that action.")
@options.grants
@options.flag("--sandbox", help="Pass agy's --sandbox. It does not contain --yolo.")
@options.flag("--inherit-auth", help="Keep API-key and project variables; this may bill them.")
@options.dispatching
@options.flag("--dry-run", help="Print the command instead of running it.")
@options.as_json
def ask(prompt: tuple[str, ...], as_json: bool, dry_run: bool, **chosen: Any) -> int:
    """Ask one headless question, and print the proven reply.

    PROMPT is the text. A - alone, or as the last word, stands for stdin.
    """
    from foreman.cli import console
    from foreman.work import headless
    from foreman.work.assignment import Assignment

    asked = Assignment(task=options.task_from(prompt), **options.given(chosen))
    if dry_run:
        return _describe(headless.dry_run(asked), as_json)
    result = headless.ask(asked, progress=_note_repeat, cancel=console.cancel_on_signals())
    from foreman.cli.output import report_result

    return report_result(result, as_json, asked.detach)


def _note_repeat(event: "Event") -> None:
    if event.stage == "repeated":
        say(f"note: {event.text}")


def _describe(launch: dict[str, Any], as_json: bool) -> int:
    import json
    import shlex

    show(json.dumps(launch) if as_json else shlex.join(launch["argv"]))
    if launch["settings"] and not as_json:
        say(f"settings: {json.dumps(launch['settings'])}")
    return 0
