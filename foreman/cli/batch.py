"""`batch`."""

from typing import Any

import click

from foreman import files
from foreman.batches import api
from foreman.batches.api import LeasedBatch
from foreman.batches.run import results_path
from foreman.cli import console, options, output
from foreman.cli.board import Board
from foreman.model.result import joint_exit_status
from foreman.system.text import say, show


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), required=False)
@click.option("--name", help="Name the batch, for `status`, `wait`, `cancel` and `merge`.")
@click.option("--resume", metavar="NAME", help="Go on with a stored batch; FILE may be left out.")
@options.flag("--fresh", help="Start a new batch, though these lines have been sent before.")
@click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="How many at once. Default: 4."
)
@options.switch("shared-folder", "Let lines edit one folder at the same time.")
@options.switch("wait-for-quota", "When the quota is spent, sleep until it resets and go on.")
@click.option(
    "--reserve",
    type=click.FloatRange(0, 100),
    metavar="PCT",
    help="Start no line while its model's quota is below this.",
)
@options.ignore_quota
@options.flag("--follow-up", help="Continue lines that did not finish in an earlier run.")
@options.notify
@options.flag("--detach", help="Validate, then go on in the background.")
@options.pane_work
@options.placing
@options.verbose
@options.as_json
def batch(file: str | None, as_json: bool, detach: bool, **chosen: Any) -> int:
    """Run many jobs from one file.

    FILE (or - for stdin) is Markdown with a `- [ ]` item for each task, or has one JSON object a
    line: "task", and any of run's options by name. Run's options given here are the lines'
    defaults. Running the file again picks up only what was never sent.
    """
    work: str | api.Piped | None = file
    if file == "-":
        work = api.Piped(files.read_stdin())
    leased = api.enqueue(work, options.given(chosen))
    for note in leased.notes:
        say(f"note: {note}")
    if detach:
        return _detach(leased, as_json)
    with Board(leased, json_lines=not as_json) as board:
        for result in leased.results(board.advance, console.cancel_on_signals()):
            board.finish(result)
    if as_json:
        ordered = sorted(board.results, key=lambda result: result.details["line"])
        output.emit_all(ordered, counts=board.counts, id=leased.batch.id, name=leased.batch.name)
    board.conclude()
    return joint_exit_status(board.results)


def _detach(leased: LeasedBatch, as_json: bool) -> int:
    batch = leased.batch
    pid = leased.detach()
    results = str(results_path(batch))
    if as_json:
        output.emit({"id": batch.id, "name": batch.name, "pid": pid, "results": results})
    else:
        show(results)
    reference = api.reference_to(batch)
    say(f"Batch {reference} has begun. `agy-foreman status`, `wait` and `cancel` take that name.")
    return 0
