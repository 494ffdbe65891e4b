"""`verify` and `prove`, which run a proof on its own, and `models` and `capture`."""

from pathlib import Path
from typing import Any

import click

import foreman
from foreman import files
from foreman.cli import console, options, output, tables
from foreman.errors import EXIT_UNCONFIRMED
from foreman.proof.host_probe import as_probe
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
def verify(request_file: str, probe: bool, as_json: bool, **arguments: Any) -> int:
    """Prove the delivery of work that something else sent."""
    request = files.read_text(Path(request_file))
    result = foreman.verify(request=request, **arguments)
    if probe:
        probe_result = as_probe(result, request)
        output.emit(probe_result)
        if probe_result["found"]:
            return 0
        # The host's rules are stricter, so it may not find what we call delivered.
        return result.exit_status or EXIT_UNCONFIRMED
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
def prove(as_json: bool, **arguments: Any) -> int:
    """Prove a Herdr pane that something else launched. Sends nothing."""
    proof = foreman.prove(**arguments)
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
    catalog = foreman.models(inherit_auth=bool(inherit_auth))
    if as_json:
        output.emit(catalog)
        return 0
    rows = []
    for model in catalog["models"]:
        admitted = "yes" if model["admitted"] else ""
        tiers = [tier for tier, model_id in catalog["tiers"].items() if model_id == model["id"]]
        rows.append((model["id"], model["label"], admitted, ", ".join(tiers)))
    tables.show_table(("ID", "LABEL", "ADMITTED", "CHOSEN FOR"), rows)
    say("`ask` takes any of these. For `run`, admit one with `agy-foreman capture --model ID`.")
    return 0


@click.command()
@options.required_model
@options.inherit_auth
@options.as_json
def capture(model: str, effort: str | None, inherit_auth: bool | None, as_json: bool) -> int:
    """Admit a model by launching it. Spends no quota."""
    cancel = console.cancel_on_signals()
    entry = foreman.capture(model, effort, inherit_auth=bool(inherit_auth), cancel=cancel)
    if as_json:
        output.emit(entry)
    else:
        show(f'Admitted {model}: footer "{entry["footer"]}", transcript "{entry["transcript"]}".')
    return 0
