"""`demo`, `init`, `doctor`, `selftest` and `bug-report`."""

import json
from pathlib import Path
from typing import Any

import click

import foreman
from foreman.admin import bug_report as bug_reporting
from foreman.admin import doctor as diagnostics
from foreman.admin import selftest as selftesting
from foreman.admin.demo import SCENES, Scene, scratch_home
from foreman.admin.selftest_rows import SelftestRow
from foreman.cli import console, options, output, progress, tables
from foreman.cli.quota_view import describe_quota
from foreman.jobs import projects
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.system.paths import absolute
from foreman.system.text import say, show


@click.command()
@options.as_json
def demo(as_json: bool) -> int:
    """See it work on a simulated agy. Needs no account."""
    say("This agy is simulated, in a scratch home. No account or quota is used.")
    cancel = console.cancel_on_signals()
    names = [scene.name for scene in SCENES]
    results = []
    with scratch_home() as sandbox:
        for number, scene in enumerate(SCENES, start=1):
            sandbox.configure(script=scene.script)
            _announce_step(number, scene.title, _run_command(scene))
            result = foreman.run(scene.assignment, progress=progress.printer(), cancel=cancel)
            if cancel.cancelled:
                return result.exit_status
            output.say_outcome(result)
            results.append(result)

        merge_command = f"agy-foreman merge {' '.join(names)}"
        _announce_step(len(SCENES) + 1, "Only the checked work lands", merge_command)
        merges = foreman.merge(*names, progress=progress.printer())
        for merge in merges:
            colour = "red" if merge.code else "green"
            say(merge.message, progress.styled(fg=colour))
    if as_json:
        output.emit_all(results, simulated=True, merges=[merge.to_json() for merge in merges])
    say("\nWith the real agy, start with `agy-foreman init`.")

    codes = [result.code for result in results]
    expected_codes = [scene.expected_code for scene in SCENES]
    if codes != expected_codes or merges[0].code:
        return 1
    return 0


def _announce_step(number: int, title: str, command: str) -> None:
    say(f"\n{number}. {title}", progress.styled(bold=True))
    say(f"$ {command}")


def _run_command(scene: Scene) -> str:
    """Return the command that a user would type for this scene."""
    flags = scene.assignment.to_dict()
    task = flags.pop("task")
    return f'agy-foreman run "{task}" {projects.as_flags(flags)}'


@click.command()
@options.flag("--write", help="Add the profile to the host foreman's config, with a backup.")
@options.flag("--force", help="Replace our own config, with a backup.")
@options.as_json
def init(write: bool, force: bool, as_json: bool) -> int:
    """Set up from the account's real models. Spends no quota."""
    from foreman.admin.init import init as set_up  # loads pydantic

    setup = set_up(write=write, force=force, say=say, cancel=console.cancel_on_signals())
    if as_json:
        output.emit(setup)
        return 0
    if setup["to_add"]:
        show(f"Add this to worker_kinds in {setup['to_add']}, or run `agy-foreman init --write`:")
        show(json.dumps(setup["element"], indent=2))
    show(describe_quota(setup["snapshot"]))
    show(f"\n{setup['terms']}")
    show(f"\n`agy-foreman selftest` tries it on your account. Your first job:\n{setup['command']}")
    return 0


@click.command()
@options.config
@options.trust
@options.inherit_auth
@options.as_json
def doctor(as_json: bool, **arguments: Any) -> int:
    """Say what is wrong and how to fix it. Spends no quota.

    It starts agy here as `run` would, and types nothing. It also runs the project's saved checks.
    """
    assignment = Assignment(**options.given(arguments))
    findings = diagnostics.doctor(assignment, console.cancel_on_signals())
    failures = [finding for finding in findings if finding.exit_status]
    if as_json:
        output.emit({"ok": not failures, "findings": [finding._asdict() for finding in findings]})
    else:
        show("\n".join(str(finding) for finding in findings))
    if failures:
        return failures[0].exit_status
    return 0


@click.command()
@options.any_model
@options.inherit_auth
@options.as_json
def selftest(as_json: bool, **arguments: Any) -> int:
    """Try each assumption about agy on your account. Spends four short turns."""
    say(selftesting.QUOTA_NOTICE)
    controls = Controls(progress.printer(quiet=as_json), console.cancel_on_signals())
    assignment = Assignment(**options.given(arguments)).checked("run")
    report = selftesting.selftest(assignment, controls)
    if as_json:
        rows = [row._asdict() for row in report.rows]
        output.emit({"agy": report.agy, "verified": report.verified, "rows": rows})
        return report.exit_status
    table = [(row.assumption, row.verdict, row.seen) for row in report.rows]
    tables.show_table(("ASSUMPTION", "RESULT", "SEEN"), table)
    if report.verified:
        show(f"agy {report.agy} is now recorded as verified on this machine.")
    else:
        command = _bug_report_command(report.rows)
        show(f"agy {report.agy} is not verified. To report that: {command}")
    return report.exit_status


def _bug_report_command(rows: list[SelftestRow]) -> str:
    """Return the command that reports the first failed row, or else the first untried one."""
    problems = [row for row in rows if row.verdict == "FAIL"]
    problems += [row for row in rows if row.verdict == "not tried"]
    turn = problems[0].turn
    if turn:
        return f"agy-foreman bug-report {turn} --out bug.zip"
    return "agy-foreman bug-report --out bug.zip"


@click.command("bug-report")
@click.argument("id", required=False)
@click.option("--out", type=options.FILE, required=True, help="A new .zip file.")
@options.as_json
def bug_report(id: str | None, out: str, as_json: bool) -> int:
    """Write a redacted bundle about a turn. Sends nothing.

    ID is a job's name or a turn's id. Default: the latest turn.
    """
    path = absolute(out)
    parts = bug_reporting.bug_report(id, Path(path))
    if as_json:
        output.emit({"out": path, "files": {part.name: part.holds for part in parts}})
        return 0
    tables.show_table(("FILE", "HOLDS"), [(part.name, part.holds) for part in parts])
    say(f"Wrote {out}, without e-mail addresses, links, your home's path, or task and reply text.")
    say("Nothing was sent. Look through it before you share it.")
    return 0
