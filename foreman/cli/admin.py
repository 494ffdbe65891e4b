"""`demo`, `init` and `doctor`."""

from pathlib import Path

import click

from foreman.cli import options
from foreman.text import say, show


@click.command()
@options.as_json
def demo(as_json: bool) -> int:
    """See it work on a simulated agy. Needs no account."""
    from foreman.admin.demo import scenes
    from foreman.cli import console, output
    from foreman.work.dispatch import run

    say("This agy is simulated, in a scratch home. No account or quota is used.")
    cancel, results, as_told = console.cancel_on_signals(), [], True
    for number, scene in enumerate(scenes(), start=1):
        say(f"\n{number}. {scene.title}", output.styled(bold=True))
        say(f'$ agy-foreman run "{scene.assignment.task}" --model {scene.assignment.model}')
        result = run(scene.assignment, progress=output.progress_printer(), cancel=cancel)
        if cancel.cancelled:
            return result.exit_status
        if not as_json:
            output.report_result(result, as_json=False)
        received = f"{len(scene.sandbox.prompts)} request(s), {len(scene.sandbox.received)} bytes"
        say(f"exit {result.exit_status}; agy received {received}", output.styled(dim=True))
        results.append(result.to_json())
        as_told &= result.code == scene.expected_code
    if as_json:
        output.emit({"simulated": True, "assignments": results})
    say("\nWith the real agy, start with `agy-foreman init`.")
    return 0 if as_told else 1


@click.command()
@options.flag("--write", help="Add the profile to the host foreman's config, with a backup.")
@options.flag("--force", help="Replace our own config, with a backup.")
@options.as_json
def init(write: bool, force: bool, as_json: bool) -> int:
    """Set up from the account's real models. Spends no quota."""
    import json

    from foreman.admin import init as setup
    from foreman.cli import console, output
    from foreman.cli.capacity import show_quota

    done = setup.init(write=write, force=force, say=say, cancel=console.cancel_on_signals())
    if as_json:
        output.emit(done)
        return 0
    if done["to_add"]:
        show(f"Add this to worker_kinds in {done['to_add']}, or run `agy-foreman init --write`:")
        show(json.dumps(done["element"], indent=2))
    else:
        output.show_table(
            ("ROUND", "MODEL"),
            [(name, row["model"]) for name, row in done["element"]["tiers"].items()],
        )
    show_quota(done["snapshot"])
    show(f"\nYour first assignment:\n{done['command']}")
    return 0


@click.command()
@options.config
@options.as_json
def doctor(config: str | None, as_json: bool) -> int:
    """Say what is wrong and how to mend it. Spends no quota."""
    from foreman.admin import doctor as examination
    from foreman.cli import output

    findings = examination.doctor(Path(config) if config else None)
    status = next((finding.exit_status for finding in findings if finding.exit_status), 0)
    if as_json:
        output.emit({"ok": not status, "findings": [finding._asdict() for finding in findings]})
    else:
        show("\n".join(map(str, findings)))
    return status
