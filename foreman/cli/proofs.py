"""The proofs on their own, and the models that they admit."""

from pathlib import Path
from typing import Any

import click

from foreman.cli import options
from foreman.text import say, show


@click.command()
@click.option("--conversation", metavar="UUID", help="The conversation to check.")
@click.option("--pane", metavar="ID", help="A Herdr pane; it must be idle in that conversation.")
@click.option(
    "--request-file", type=options.FILE, required=True, help="The exact request that was sent."
)
@click.option(
    "--report", metavar="PATH", required=True, help="The report that the marker must name."
)
@options.required_model
@options.flag("--probe", help="Print the host foreman's probe shape.")
@options.as_json
def verify(request_file: str, probe: bool, as_json: bool, **chosen: Any) -> int:
    """Prove the delivery of work that something else sent."""
    from foreman import files
    from foreman.cli import output
    from foreman.work import foreign

    result = foreign.verify(request=files.read_text(Path(request_file)), **chosen)
    if probe or as_json:
        output.emit(foreign.as_probe(result) if probe else result.to_json())
    else:
        show(result.status)
        output.say_outcome(result)
    return result.exit_status


@click.command()
@click.option("--pane", metavar="ID", required=True, help="The Herdr pane.")
@options.required_model
@click.option("--timeout", metavar="TIME", default="10s", help="How long it may take to be ready.")
@options.as_json
def prove(as_json: bool, **chosen: Any) -> int:
    """Prove a Herdr pane that something else launched. Sends nothing."""
    from foreman.cli import output
    from foreman.work import foreign

    proof = foreign.prove(**chosen)
    output.emit(proof) if as_json else show(
        f"proven: idle and empty, on {proof['model']['footer']}"
    )
    return 0


@click.command()
@options.as_json
def models(as_json: bool) -> int:
    """List the account's models, and which are admitted."""
    from foreman.agy import labels
    from foreman.agy.binary import Agy
    from foreman.cli import output

    listed, admitted = Agy.find().models(fresh=True), labels.admitted()
    rows = [{"id": id, "label": label, "admitted": id in admitted} for id, label in listed.items()]
    if as_json:
        output.emit({"models": rows})
        return 0
    output.show_table(
        ("ID", "LABEL", "ADMITTED"), [(id, listed[id], "yes" * (id in admitted)) for id in listed]
    )
    say("`ask` takes any of these. For `run`, admit one with `agy-foreman capture --model ID`.")
    return 0


@click.command()
@options.required_model
@options.as_json
def capture(model: str, effort: str | None, as_json: bool) -> int:
    """Admit a model by launching it. Spends no quota."""
    from foreman.cli import console, output
    from foreman.work import capture as capturing

    entry = capturing.capture(model, effort, cancel=console.cancel_on_signals())
    text = f'Admitted {model}: footer "{entry["footer"]}", transcript "{entry["transcript"]}".'
    output.emit(entry) if as_json else show(text)
    return 0
