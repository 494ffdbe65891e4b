"""`demo`, `init`, `doctor`, `selftest` and `bug-report`."""

from pathlib import Path
from typing import Any

import click

from foreman.cli import options
from foreman.system.text import say, show


@click.command()
@options.as_json
def demo(as_json: bool) -> int:
    """See it work on a simulated agy. Needs no account."""
    from foreman.admin.demo import SCENES, stage
    from foreman.cli import console, output, progress
    from foreman.jobs import api, merging, projects

    say("This agy is simulated, in a scratch home. No account or quota is used.")
    cancel, results, bold = console.cancel_on_signals(), [], progress.styled(bold=True)
    with stage() as sandbox:
        for number, scene in enumerate(SCENES, start=1):
            sandbox.configure(script=scene.script)
            flags = scene.assignment.to_dict()
            task = flags.pop("task")
            say(f"\n{number}. {scene.title}", bold)
            say(f'$ agy-foreman run "{task}" {projects.as_flags(flags)}')
            results.append(api.run(scene.assignment, progress=progress.printer(), cancel=cancel))
            if cancel.cancelled:
                return results[-1].exit_status
            output.say_outcome(results[-1])
        say(f"\n{len(SCENES) + 1}. Only the checked work lands", bold)
        say(f"$ agy-foreman merge {' '.join(scene.name for scene in SCENES)}")
        merges = merging.merge(*(scene.name for scene in SCENES), progress=progress.printer())
        for merged in merges:
            say(merged.message, progress.styled(fg="red" if merged.code else "green"))
    if as_json:
        output.emit_all(results, simulated=True, merges=[merged.to_json() for merged in merges])
    say("\nWith the real agy, start with `agy-foreman init`.")
    as_told = [result.code for result in results] == [scene.expected_code for scene in SCENES]
    return 0 if as_told and not merges[0].code else 1


@click.command()
@options.flag("--write", help="Add the profile to the host foreman's config, with a backup.")
@options.flag("--force", help="Replace our own config, with a backup.")
@options.as_json
def init(write: bool, force: bool, as_json: bool) -> int:
    """Set up from the account's real models. Spends no quota."""
    import json

    from foreman.admin import init as setup
    from foreman.cli import console, output
    from foreman.cli.capacity import quota_text

    done = setup.init(write=write, force=force, say=say, cancel=console.cancel_on_signals())
    if as_json:
        output.emit(done)
        return 0
    if done["to_add"]:
        show(f"Add this to worker_kinds in {done['to_add']}, or run `agy-foreman init --write`:")
        show(json.dumps(done["element"], indent=2))
    show(quota_text(done["snapshot"]))
    show(f"\n{done['terms']}")
    show(f"\n`agy-foreman selftest` tries it on your account. Your first job:\n{done['command']}")
    return 0


@click.command()
@options.config
@options.trust
@options.inherit_auth
@options.as_json
def doctor(as_json: bool, **chosen: Any) -> int:
    """Say what is wrong and how to fix it. Spends no quota.

    It starts agy here as `run` would, and types nothing. It also runs the project's saved checks.
    """
    from foreman.admin import doctor as examination
    from foreman.cli import console, output
    from foreman.model.assignment import Assignment

    findings = examination.doctor(Assignment(**options.given(chosen)), console.cancel_on_signals())
    status = next((finding.exit_status for finding in findings if finding.exit_status), 0)
    if as_json:
        output.emit({"ok": not status, "findings": [finding._asdict() for finding in findings]})
    else:
        show("\n".join(map(str, findings)))
    return status


@click.command()
@options.any_model
@options.inherit_auth
@options.as_json
def selftest(as_json: bool, **chosen: Any) -> int:
    """Try each assumption about agy on your account. Spends four short turns."""
    from foreman.admin import selftest as trial
    from foreman.cli import console, output, progress, tables
    from foreman.model.assignment import Assignment
    from foreman.model.events import Controls

    say(trial.SPENDS)
    controls = Controls(progress.printer(as_json), console.cancel_on_signals())
    tried = trial.selftest(Assignment(**options.given(chosen)).checked("run"), controls)
    if as_json:
        rows = [row._asdict() for row in tried.rows]
        output.emit({"agy": tried.agy, "verified": tried.verified, "rows": rows})
        return tried.exit_status
    tables.show_table(("ASSUMPTION", "RESULT", "SEEN"), (row[:3] for row in tried.rows))
    if tried.verified:
        show(f"agy {tried.agy} is now recorded as verified on this machine.")
    else:
        worst = min(tried.rows, key=lambda row: (row.verdict != "FAIL", row.verdict != "not tried"))
        command = " ".join(filter(None, ["agy-foreman bug-report", worst.turn, "--out bug.zip"]))
        show(f"agy {tried.agy} is not verified. To report that: {command}")
    return tried.exit_status


@click.command("bug-report")
@click.argument("id", required=False)
@click.option("--out", type=options.FILE, required=True, help="A new .zip file.")
@options.as_json
def bug_report(id: str | None, out: str, as_json: bool) -> int:
    """Write a redacted bundle about a turn. Sends nothing.

    ID is a job's name or a turn's id. Default: the latest turn.
    """
    from foreman.admin import bug_report as bundling
    from foreman.cli import output, tables
    from foreman.system.paths import absolute

    parts = bundling.bug_report(id, Path(absolute(out)))
    if as_json:
        output.emit({"out": absolute(out), "files": {part.name: part.holds for part in parts}})
        return 0
    tables.show_table(("FILE", "HOLDS"), ((part.name, part.holds) for part in parts))
    say(f"Wrote {out}, without e-mail addresses, links, your home's path, or task and reply text.")
    say("Nothing was sent. Look through it before you share it.")
    return 0
