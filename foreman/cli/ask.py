"""`ask`."""

from typing import Any

import click

import foreman
from foreman.cli import console, options, output, progress
from foreman.model.assignment import Assignment
from foreman.system import piped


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
    help="A folder that agy may use. Default: here.",
)
@click.option("--file", "files", type=options.FILE, multiple=True, help="Attach a read-only copy.")
@options.switch("force", "Allow / or your home as --dir.")
@options.switch("digest", "Ask for a few short bullets.")
@click.option("--schema", type=options.FILE, help="A JSON Schema that the result must fit.")
@click.option("--timeout", metavar="TIME", help="Like 90, 5m or 1h30m. Default: 5m.")
@options.switch("read-only", "Change no file, which is the default; drops a follow-up's grants.")
@options.flag("--no-tools", help="Deny every tool, as for text that you don't trust.")
@options.flag("--isolated", help="Start in an empty folder, so that agy sees only --file.")
@options.grants
@options.switch("sandbox", "Pass agy's --sandbox. It does not contain --yolo.")
@options.dispatching
@options.verbose
@options.as_json
def ask(prompt: tuple[str, ...], as_json: bool, dry_run: bool, **chosen: Any) -> int:
    """Ask one headless question, and print the proven reply.

    PROMPT is the text, and piped input is added to it. A last - waits for stdin however long.
    """
    text = options.task_from(prompt)
    if prompt and prompt[-1] != "-":
        piped_text = piped.read_piped()
        if piped_text.strip():
            text = f"{text}\n\n{piped_text}"
    requested = Assignment(task=text, **options.given(chosen))
    if dry_run:
        return output.report_dry_run(foreman.dry_run("ask", requested), as_json)
    listener = progress.printer(quiet=True)
    result = foreman.ask(requested, progress=listener, cancel=console.cancel_on_signals())
    return output.report_result(result, as_json, detached=bool(requested.detach))
