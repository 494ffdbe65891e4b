"""`steer` and `approve`."""

import click

from foreman.cli import console, options, output, progress
from foreman.jobs import steering
from foreman.model.events import Controls


@click.command()
@click.argument("name")
@click.argument("text", nargs=-1)
@options.verbose
@options.as_json
def steer(name: str, text: tuple[str, ...], as_json: bool) -> int:
    """Stop a job's running turn, and send it a new instruction.

    It returns once agy has accepted TEXT. The job keeps its conversation, grants and checks.
    """
    instruction = options.task_from(text) or ""
    with steering.steering(name, instruction, _controls()) as result:
        return output.report_result(result, as_json, detached=True)


@click.command()
@click.argument("name")
@options.verbose
@options.as_json
def approve(name: str, as_json: bool) -> int:
    """Continue a blocked job with the narrow grant that it asked for."""
    with steering.approving(name, _controls()) as result:
        return output.report_result(result, as_json, detached=True)


def _controls() -> Controls:
    return Controls(progress.printer(quiet=True), console.cancel_on_signals())
