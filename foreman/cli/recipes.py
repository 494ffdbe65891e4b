"""`media`, `cloud-debug`, `prose` and `migrate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from foreman.cli import options
from foreman.system.text import say, show

if TYPE_CHECKING:
    from foreman.recipes.prose.profiles import Scope
    from foreman.recipes.prose.writing import Commission, Prose

_asking = options.together(
    click.option("--tier", metavar="TIER", help="flash, flash-lo or pro."),
    click.option("--model", metavar="ID", help="A model id or label, in place of a tier."),
    click.option("--timeout", metavar="TIME", help="Like 90, 5m or 1h30m."),
    options.inherit_auth,
    options.as_json,
)
_commissioning = options.together(
    click.option("--context", default="", help="What the writer should know."),
    click.option("--source", "sources", metavar="FILE", multiple=True, help="A file of facts."),
    click.option("--reader", default="", help="The audience, or `auto` to have one chosen first."),
    options.flag("--as-tool", help="For a model's call: files must be here, and long text is cut."),
    _asking,
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("focus", nargs=-1)
@click.option("--out", type=click.Path(path_type=Path), help="A new file for the transcript.")
@options.flag("--convert", help="Have ffmpeg convert m4a, aiff and the like first.")
@_asking
def media(file: Path, focus: tuple[str, ...], as_json: bool, **chosen: Any) -> int:
    """Digest a recording or image, and write its transcript beside it.

    The default tier is pro, and the default timeout 15m.
    """
    from foreman.cli import console, output
    from foreman.recipes.media import digest

    found = digest(file, " ".join(focus), cancel=console.cancel_on_signals(), **chosen)
    if as_json:
        output.emit(
            {"digest": found.text, "transcript": str(found.transcript), "id": found.result.id}
        )
    else:
        show(found.text)
        say(f"transcript: {found.transcript}")
    return 0


@click.command("cloud-debug")
@click.option("--service", metavar="NAME", help="The service whose logs gcloud reads.")
@click.option("--file", type=click.Path(path_type=Path), help="Read a saved JSON export instead.")
@click.option("--region", help="Only this region.")
@click.option("--project", help="Default: gcloud's.")
@click.option("--since", metavar="TIME", help="How far back gcloud reads. Default: 1h.")
@click.option("--limit", type=int, metavar="N", help="The most that gcloud reads. Default: 200.")
@click.option("--severity", metavar="LEVEL", help="The lowest to count. Default: ERROR.")
@click.option("--resource-type", metavar="TYPE", help="Default: cloud_run_revision.")
@_asking
def cloud_debug(file: Path | None, as_json: bool, **chosen: Any) -> int:
    """Count and cluster a Cloud Run service's errors, and have them explained."""
    from foreman.cli import console, output
    from foreman.recipes.cloud_debug.digest import digest
    from foreman.recipes.cloud_debug.sources import Query

    given = options.given(chosen)
    if file and given.keys() & {"since", "limit", "project"}:
        raise click.UsageError("--since, --limit and --project are for gcloud, not for --file.")
    query = Query(**{name: given.pop(name) for name in Query._fields if name in given})
    text, entries, result = digest(query, file, cancel=console.cancel_on_signals(), **given)
    if as_json:
        output.emit({"digest": text, "entries": entries, "result": result and result.to_json()})
    else:
        show(text)
        if result and not result.delivered:
            output.say_outcome(result)
    return result.exit_status if result else 0


@click.group()
def prose() -> None:
    """Draft or edit prose in your own voice."""


def _commission(chosen: dict[str, Any]) -> Commission:
    from foreman.recipes.prose.writing import Commission

    own = [chosen.pop(name) for name in ("context", "sources", "reader")]
    confined = chosen.pop("as_tool")
    model_options: Any = chosen
    return Commission(own[0], own[1], own[2], model_options, confined)


def _show_prose(written: Prose, commission: Commission, as_json: bool) -> int:
    from foreman.cli import output

    if commission.confined:
        written = written.for_a_model()
    if as_json:
        output.emit({"prose": written.text, "details": written.details})
        return 0
    show(written.text)
    for kind in ("warning", "assumption"):
        for text in written.details[f"{kind}s"]:
            say(f"{kind}: {text}")
    return 0


@prose.command()
@click.argument("brief", nargs=-1)
@_commissioning
def draft(brief: tuple[str, ...], as_json: bool, **chosen: Any) -> int:
    """Print a new piece. BRIEF says what to write; a - stands for stdin."""
    from foreman.cli import console
    from foreman.recipes.prose import writing

    text, commission = options.task_from(brief) or "", _commission(chosen)
    return _show_prose(
        writing.draft(text, commission, console.cancel_on_signals()), commission, as_json
    )


@prose.command()
@click.argument("file")
@click.option("--instruction", default="", help="What to change. Default: voice and clarity.")
@_commissioning
def edit(file: str, instruction: str, as_json: bool, **chosen: Any) -> int:
    """Print an edit of FILE, or of stdin for -, and flag what it lost. FILE is not changed."""
    from foreman import files
    from foreman.cli import console
    from foreman.recipes.prose import writing

    text, path = (files.read_stdin(), "") if file == "-" else ("", file)
    commission = _commission(chosen)
    written = writing.edit(text, path, instruction, commission, console.cancel_on_signals())
    return _show_prose(written, commission, as_json)


@prose.command()
@click.argument("scope", type=click.Choice(["global", "local"]), default="global")
@options.as_json
def init(scope: Scope, as_json: bool) -> int:
    """Start a voice profile, for you or for this project. Overwrites nothing."""
    from foreman.cli import output
    from foreman.recipes.prose import profiles

    done = profiles.init(scope)
    if as_json:
        output.emit(done)
    else:
        show("\n".join(f"{outcome}: {path}" for outcome in done for path in done[outcome]))
    return 0


@click.command()
@options.flag("--apply", help="Make the changes, after a backup. Default: only list them.")
@options.flag("--undo", help="Restore what earlier migrations changed; needs --apply too.")
@click.option(
    "--only",
    metavar="UNIT",
    multiple=True,
    help="plugins, skills, claudemd, memory, mcp or settings.",
)
@click.option("--skip", metavar="UNIT", multiple=True, help="Leave this unit out.")
@click.option("--roots", metavar="DIR", multiple=True, help="Only the projects in this folder.")
@options.flag("--include-repos", help="Also write in your projects.")
@options.flag("--include-orphan-memory", help="Make notes that fit no project global.")
@options.flag("--no-register-projects", help="Don't tell agy of the projects that get rules.")
@options.flag("--apply-permissions", help="Give agy the grants and trust that are proposed.")
@options.as_json
def migrate(
    apply: bool, undo: bool, no_register_projects: bool, as_json: bool, **chosen: Any
) -> int:
    """Bring Claude Code's skills, memory, servers, settings and plugins to agy."""
    from foreman.cli import output
    from foreman.hosts.shims.translator import comma_separated
    from foreman.recipes.migrate import run
    from foreman.recipes.migrate.places import Choices

    chosen |= {name: comma_separated(chosen[name]) for name in ("only", "skip", "roots")}
    choices = Choices(register_projects=not no_register_projects, **chosen)
    done = run.undo(apply=apply) if undo else run.migrate(choices, apply=apply)
    if as_json:
        output.emit({"applied": done.applied, "steps": [step._asdict() for step in done.steps]})
    else:
        show("\n".join(done.lines()))
    return output.report_error(done.failure, False) if done.failure else 0
