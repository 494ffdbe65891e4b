"""How results look. Results go to stdout, and all else to stderr."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from foreman.cli.progress import styled
from foreman.cli.tables import COLOURS
from foreman.errors import ForemanError
from foreman.model.details import describe_leftovers
from foreman.model.result import Result
from foreman.system.text import counted, one_line, say, show, some_of

if TYPE_CHECKING:
    from foreman.jobs.api import DryRun
    from foreman.model.details import CheckOutcome, Details

_DUMP_CHARACTERS = 8000
_TAIL_LINES = 15


def emit(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def emit_all(results: Sequence[Result], **more: object) -> None:
    emit({"assignments": [result.to_json() for result in results], **more})


def report_error(error: ForemanError, as_json: bool) -> int:
    if as_json:
        emit(Result.refusal(error).to_json())
    else:
        say(f"error ({error.code}): {error}", styled(fg="red"))
    return error.exit_status or 1


def report_dry_run(launch: DryRun, as_json: bool) -> int:
    show(json.dumps(launch) if as_json else shlex.join(launch["argv"]))
    if not as_json:
        say(f"in {launch['cwd']}, at level {launch['level']}; the request is {launch['prompt']}")
        say(f"settings: {json.dumps(launch['settings'])}")
    return 0


def report_result(result: Result, as_json: bool, detached: bool = False) -> int:
    """Print how one turn ended. `run`, `ask` and `wait` all end here."""
    if as_json:
        emit(result.to_json())
    elif result.pending or (detached and result.sent):
        show(result.id or "")  # also where the work has ended already: scripts read the id
        name = shlex.quote(result.details.get("job") or result.id or "")
        advice = f"{result.status}; collect it with `agy-foreman wait {name}`"
        say(result.message if result.code else advice)
        return result.exit_status
    else:
        _show_work(result)
        if not (result.delivered and result.kind == "ask"):
            say_outcome(result)
        elif changed := result.details.get("changed"):
            say(f"changed: {some_of(changed, 10)}", styled(dim=True))
    if result.kind == "ask" and "turns" in result.details:
        from foreman.history.usage_log import usage_line

        if len(result.response or "") > _DUMP_CHARACTERS and "structured" not in result.details:
            say(f"note: {len(result.response or ''):,} characters; --digest asks for fewer")
        say(usage_line(result), styled(dim=True))
    return result.exit_status


def _show_work(result: Result) -> None:
    """Print the report, or else the reply. The outcome that follows says what it is worth."""
    text = result.response or ""
    was_proven = result.status in ("delivered", "rejected") or result.code == "worker_blocked"
    if was_proven and result.report:
        try:
            text = result.read_report()
        except OSError:
            say(f"warning: {result.report} is gone; this is the reply")
    if text:
        show(text)
        sys.stdout.flush()


def headline(result: Result) -> str:
    """Give the status, with its code where that says more."""
    says_more = result.code not in (None, result.status)
    return f"{result.status} ({result.code})" if says_more else result.status


def say_outcome(result: Result) -> None:
    for line in _facts(result):
        say(line, styled(dim=True))
    say(_verdict(result), styled(fg=COLOURS.get(result.status, "yellow")))
    details = result.details
    if (
        result.delivered
        and details.get("changed")
        and "worktree" in details
        and "fate" not in details
    ):
        name = shlex.quote(details.get("job", ""))
        say(f"Next: `agy-foreman diff {name}`, then `agy-foreman merge {name}`.")


def _verdict(result: Result) -> str:
    if result.delivered and result.kind:
        checks = len(result.details.get("checks", ()))
        passed = f", and {counted(checks, 'check')} passed" if checks else ""
        extra = describe_leftovers(result.details)
        return (
            f"delivered: proven from the transcript, on {result.model.transcript}{passed}.{extra}"
        )
    text = f"{headline(result)}: {result.message}".removesuffix(": ")
    return text if result.sent or result.pending else f"{text}\nNothing was sent."


def _facts(result: Result) -> Iterator[str]:
    details = result.details
    with suppress(OSError):
        if result.report and result.sent and os.path.getsize(result.report):
            yield f"report: {result.report}"
    if level := result.sent and details.get("level"):
        account = ", on the inherited account" if details.get("inherited_auth") else ""
        yield f"level: {level}{account}"
    if subagents := details.get("subagents"):
        from foreman.history.trace import subagent_line

        yield from map(subagent_line, subagents)
    for failed in details.get("failed_commands", ())[:10]:
        yield f"the worker's `{one_line(failed['command'], 80)}` last exited {failed['exit']}"
    yield from _changes(details)
    if outside := details.get("outside"):
        yield f"wrote outside its folder: {some_of(outside, 10)}"
    for outcome in details.get("checks", ()):
        yield from check_lines(outcome, details.get("checked_in"))
    if "confinement" in details:
        yield confinement_line(details["confinement"], details.get("left_open", ()))


def confinement_line(mechanism: str, left_open: Sequence[str]) -> str:
    if not left_open:
        return f"confinement: {mechanism}"
    return f"confinement: {mechanism}, which leaves open {'; '.join(left_open)}"


def _changes(details: Details) -> Iterator[str]:
    tree = details.get("worktree")
    if fate := details.get("fate"):
        yield f"this job has been {fate}"
    elif tree and not tree.get("removed"):
        yield f"worktree: {tree['path']} on branch {tree['branch']}"
        yield tree.get("diffstat") or " no changes"
    elif "changed" in details:
        yield f"changed: {some_of(details['changed'], 10) or 'nothing'}"


def check_lines(outcome: CheckOutcome, where: str | None = None) -> Iterator[str]:
    place = {"place": " in place", "clean checkout": " in a clean checkout"}.get(where or "", "")
    ending = "passed" if outcome["exit"] == 0 else "failed"
    yield f"check: `{outcome['command']}` {ending}{place} after {outcome['seconds']:.1f}s"
    if outcome["exit"] != 0:
        yield from (f"    {line}" for line in outcome["tail"].splitlines()[-_TAIL_LINES:])
