"""The proofs on their own, and the models that they admit."""

from pathlib import Path
from typing import Any

import click

from foreman.cli import options
from foreman.system.text import say, show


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
    from foreman.errors import EXIT_UNCONFIRMED
    from foreman.proof import standalone

    request = files.read_text(Path(request_file))
    result = standalone.verify(request=request, **chosen)
    if probe:
        from foreman.proof.host_probe import as_probe

        output.emit(found := as_probe(result, request))
        return 0 if found["found"] else result.exit_status or EXIT_UNCONFIRMED
    if as_json:
        output.emit(result.to_json())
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
    from foreman.proof import standalone

    proof = standalone.prove(**chosen)
    if as_json:
        output.emit(proof)
    else:
        show(f"proven: idle and empty, on {proof['model']['footer']}")
    return 0


@click.command()
@options.inherit_auth
@options.as_json
def models(inherit_auth: bool | None, as_json: bool) -> int:
    """List the account's models, which are admitted, and which each tier takes."""
    from foreman.agy import catalog
    from foreman.cli import output, tables

    found = catalog.models(inherit_auth=bool(inherit_auth))
    if as_json:
        output.emit(found)
        return 0

    def cells(model: catalog.ListedModel) -> tuple[str, ...]:
        purposes = [purpose for purpose, id in found["tiers"].items() if id == model["id"]]
        return model["id"], model["label"], "yes" if model["admitted"] else "", ", ".join(purposes)

    tables.show_table(("ID", "LABEL", "ADMITTED", "CHOSEN FOR"), map(cells, found["models"]))
    say("`ask` takes any of these. For `run`, admit one with `agy-foreman capture --model ID`.")
    return 0


@click.command()
@options.required_model
@options.inherit_auth
@options.as_json
def capture(model: str, effort: str | None, inherit_auth: bool | None, as_json: bool) -> int:
    """Admit a model by launching it. Spends no quota."""
    from foreman.cli import console, output
    from foreman.jobs import capture as capturing

    cancel = console.cancel_on_signals()
    entry = capturing.capture(model, effort, inherit_auth=bool(inherit_auth), cancel=cancel)
    if as_json:
        output.emit(entry)
    else:
        show(f'Admitted {model}: footer "{entry["footer"]}", transcript "{entry["transcript"]}".')
    return 0
