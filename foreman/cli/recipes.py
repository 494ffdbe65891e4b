"""`media`, `cloud-debug`, `prose` and `migrate`."""

from pathlib import Path
from typing import Any, cast

import click

from foreman import files
from foreman.cli import console, options, output
from foreman.hosts.shims.grammar import comma_separated
from foreman.recipes.cloud_debug.digest import digest as digest_logs
from foreman.recipes.cloud_debug.sources import Query
from foreman.recipes.common import ModelOptions
from foreman.recipes.media import digest as digest_media
from foreman.recipes.migrate import run as migration
from foreman.recipes.migrate.places import Choices
from foreman.recipes.prose import profiles, writing
from foreman.recipes.prose.profiles import Scope
from foreman.recipes.prose.writing import Prose, ProseOptions
from foreman.system.text import say, show

_GCLOUD_ONLY_OPTIONS = {"since", "limit", "project"}

_model_options = options.together(
    click.option("--tier", metavar="TIER", help="flash, flash-lo or pro."),
    click.option("--model", metavar="ID", help="A model id or label, in place of a tier."),
    click.option("--timeout", metavar="TIME", help="Like 90, 5m or 1h30m."),
    options.inherit_auth,
    options.as_json,
)
_prose_options = options.together(
    click.option("--context", default="", help="What the writer should know."),
    click.option("--source", "sources", metavar="FILE", multiple=True, help="A file of facts."),
    click.option("--reader", default="", help="The audience, or `auto` to have one chosen first."),
    options.flag("--as-tool", help="For a model's call: files must be here, and long text is cut."),
    _model_options,
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("focus", nargs=-1)
@click.option("--out", type=click.Path(path_type=Path), help="A new file for the transcript.")
@options.flag("--convert", help="Have ffmpeg convert m4a, aiff and the like first.")
@_model_options
def media(file: Path, focus: tuple[str, ...], as_json: bool, **arguments: Any) -> int:
    """Digest a recording or image, and write its transcript beside it.

    The default tier is pro, and the default timeout 15m.
    """
    cancel = console.cancel_on_signals()
    digest = digest_media(file, " ".join(focus), cancel=cancel, **arguments)
    if as_json:
        output.emit(
            {"digest": digest.text, "transcript": str(digest.transcript), "id": digest.result.id}
        )
    else:
        show(digest.text)
        say(f"transcript: {digest.transcript}")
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
@_model_options
def cloud_debug(file: Path | None, as_json: bool, **arguments: Any) -> int:
    """Count and cluster a Cloud Run service's errors, and have them explained."""
    given = options.given(arguments)
    if file and given.keys() & _GCLOUD_ONLY_OPTIONS:
        raise click.UsageError("--since, --limit and --project are for gcloud, not for --file.")
    query = Query(**{name: value for name, value in given.items() if name in Query._fields})
    model_options = {name: value for name, value in given.items() if name not in Query._fields}
    cancel = console.cancel_on_signals()
    text, entries, result = digest_logs(query, file, cancel=cancel, **model_options)
    if as_json:
        result_json = result.to_json() if result else None
        output.emit({"digest": text, "entries": entries, "result": result_json})
    else:
        show(text)
        if result and not result.delivered:
            output.say_outcome(result)
    if result is None:  # there was nothing to ask the model about
        return 0
    return result.exit_status


@click.group()
def prose() -> None:
    """Draft or edit prose in your own voice."""


@prose.command()
@click.argument("brief", nargs=-1)
@_prose_options
def draft(brief: tuple[str, ...], as_json: bool, **arguments: Any) -> int:
    """Print a new piece. BRIEF says what to write; a - stands for stdin."""
    text = options.task_from(brief) or ""
    commission = _make_commission(**arguments)
    written = writing.draft(text, commission, console.cancel_on_signals())
    _show_prose(written, commission, as_json)
    return 0


@prose.command()
@click.argument("file")
@click.option("--instruction", default="", help="What to change. Default: voice and clarity.")
@_prose_options
def edit(file: str, instruction: str, as_json: bool, **arguments: Any) -> int:
    """Print an edit of FILE, or of stdin for -, and flag what it lost. FILE is not changed."""
    if file == "-":
        text = files.read_stdin()
        path = ""
    else:
        text = ""
        path = file
    commission = _make_commission(**arguments)
    written = writing.edit(text, path, instruction, commission, console.cancel_on_signals())
    _show_prose(written, commission, as_json)
    return 0


def _make_commission(
    context: str, sources: tuple[str, ...], reader: str, as_tool: bool, **model_options: Any
) -> ProseOptions:
    return ProseOptions(
        context=context,
        sources=sources,
        reader=reader,
        options=cast(ModelOptions, model_options),
        confined=as_tool,
    )


def _show_prose(written: Prose, commission: ProseOptions, as_json: bool) -> None:
    if commission.confined:
        written = written.fit_for_context()
    if as_json:
        output.emit({"prose": written.text, "details": written.details})
        return
    show(written.text)
    for warning in written.details["warnings"]:
        say(f"warning: {warning}")
    for assumption in written.details["assumptions"]:
        say(f"assumption: {assumption}")


@prose.command()
@click.argument("scope", type=click.Choice(["global", "local"]), default="global")
@options.as_json
def init(scope: Scope, as_json: bool) -> int:
    """Start a voice profile, for you or for this project. Overwrites nothing."""
    paths_by_outcome = profiles.init(scope)
    if as_json:
        output.emit(paths_by_outcome)
        return 0
    lines = []
    for outcome, paths in paths_by_outcome.items():
        lines += [f"{outcome}: {path}" for path in paths]
    show("\n".join(lines))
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
    apply: bool, undo: bool, no_register_projects: bool, as_json: bool, **arguments: Any
) -> int:
    """Bring Claude Code's skills, memory, servers, settings and plugins to agy."""
    for name in ("only", "skip", "roots"):
        arguments[name] = comma_separated(arguments[name])
    choices = Choices(register_projects=not no_register_projects, **arguments)
    report = migration.undo(apply=apply) if undo else migration.migrate(choices, apply=apply)
    if as_json:
        output.emit({"applied": report.applied, "steps": [step._asdict() for step in report.steps]})
    else:
        show("\n".join(report.lines()))
    if report.failure:
        return output.report_error(report.failure, as_json=False)
    return 0
