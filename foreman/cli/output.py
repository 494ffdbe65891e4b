"""How results look. Results go to stdout, and all else to stderr."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from foreman.cli.progress import styled
from foreman.cli.tables import COLOURS
from foreman.errors import ForemanError
from foreman.history.trace import subagent_line
from foreman.history.usage_log import usage_line
from foreman.ledger.store import Ledger
from foreman.model.details import CheckOutcome, Details, describe_leftovers
from foreman.model.result import DryRun, Result
from foreman.system import logs
from foreman.system.text import counted, one_line, say, show, some_of

_LONG_REPLY_CHARACTERS = 8000
_TAIL_LINES = 15
_MOST_LISTED = 10
_CHECK_PLACES: dict[str | None, str] = {
    "place": " in place",
    "clean checkout": " in a clean checkout",
    None: "",
}


def emit(value: object) -> None:
    """Print one JSON value."""
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def emit_all(results: Sequence[Result], **more: object) -> None:
    """Print several results as one JSON object."""
    emit({"assignments": [result.to_json() for result in results], **more})


def report_error(exception: Exception, as_json: bool) -> int:
    """Print what stopped a command, and return its exit status."""
    error = logs.to_error(exception)
    if as_json:
        emit(Result.refusal(error).to_json())
    else:
        say(f"error ({error.code}): {error}", styled(fg="red"))
    return error.exit_status


def report_dry_run(launch: DryRun, as_json: bool) -> int:
    if as_json:
        emit(launch)
        return 0
    show(shlex.join(launch["argv"]))
    say(f"in {launch['cwd']}, at level {launch['level']}; the request is {launch['prompt']}")
    say(f"settings: {json.dumps(launch['settings'])}")
    return 0


def report_result(result: Result, as_json: bool, *, detached: bool = False) -> int:
    """Print how one turn ended, and return the exit status. `run`, `ask` and `wait` end here."""
    if as_json:
        emit(result.to_json())
    elif result.pending or (detached and result.sent):
        _show_id(result)  # also where the work has ended already: scripts read the id
        return result.exit_status
    else:
        _show_work(result)
        _say_ending(result)
    if result.kind == "ask" and "turns" in result.details:
        _say_usage(result)
    return result.exit_status


def _show_id(result: Result) -> None:
    show(result.id or "")
    if result.code:
        say(result.message)
        return
    say(f"{result.status}; collect it with `agy-foreman wait {_reference_to(result)}`")


def _reference_to(result: Result) -> str:
    """Return a job's name for a command, or the turn's id where the name would lead elsewhere."""
    id = result.id or ""
    try:
        with Ledger() as ledger:
            job = ledger.find_job(id)
            reference = ledger.reference_to(job)
    except ForemanError:  # advice is no reason to lose a result
        return id
    if reference != job.name:
        return id
    return shlex.quote(reference)


def _show_work(result: Result) -> None:
    """Print the report, or else the reply. The outcome that follows says what it is worth."""
    text = result.response
    was_proven = result.status in ("delivered", "rejected") or result.code == "worker_blocked"
    if was_proven and result.report:
        try:
            text = result.read_report()
        except OSError:
            say(f"warning: {result.report} is gone; this is the reply")
    if text:
        show(text)
        sys.stdout.flush()


def _say_ending(result: Result) -> None:
    is_answer = result.delivered and result.kind == "ask"
    if not is_answer:
        say_outcome(result)
    elif result.details.get("changed"):
        say(f"changed: {some_of(result.details['changed'], _MOST_LISTED)}", styled(dim=True))


def _say_usage(result: Result) -> None:
    length = len(result.response or "")
    if length > _LONG_REPLY_CHARACTERS and "structured" not in result.details:
        say(f"note: {length:,} characters; --digest asks for fewer")
    say(usage_line(result), styled(dim=True))


def headline(result: Result) -> str:
    """Return the status, with its code where that says more."""
    if result.code in (None, result.status):
        return result.status
    return f"{result.status} ({result.code})"


def can_be_merged(result: Result) -> bool:
    return result.delivered and "worktree" in result.details and "fate" not in result.details


def say_outcome(result: Result) -> None:
    """Print the evidence, the ending and the next step on stderr."""
    for line in _evidence_lines(result):
        say(line, styled(dim=True))
    say(_ending_text(result), styled(fg=COLOURS.get(result.status, "yellow")))
    if can_be_merged(result) and result.details.get("changed"):
        name = _reference_to(result)
        say(f"Next: `agy-foreman diff {name}`, then `agy-foreman merge {name}`.")


def _ending_text(result: Result) -> str:
    if result.delivered and result.kind:
        return _delivery_text(result)
    text = headline(result)
    if result.message:
        text += f": {result.message}"
    if not result.sent and not result.pending:
        text += "\nNothing was sent."
    return text


def _delivery_text(result: Result) -> str:
    text = f"delivered: proven from the transcript, on {result.model.transcript}"
    checks = result.details.get("checks")
    if checks:
        text += f", and {counted(len(checks), 'check')} passed"
    return f"{text}.{describe_leftovers(result.details)}"


def _evidence_lines(result: Result) -> Iterator[str]:
    details = result.details
    if result.sent and _has_content(result.report):
        yield f"report: {result.report}"
    if result.sent and "level" in details:
        account = ", on the inherited account" if details.get("inherited_auth") else ""
        yield f"level: {details['level']}{account}"
    for subagent in details.get("subagents", ()):
        yield subagent_line(subagent)
    for failed in details.get("failed_commands", ())[:_MOST_LISTED]:
        yield f"the worker's `{one_line(failed['command'], 80)}` last exited {failed['exit']}"
    yield from _change_lines(details)
    if details.get("outside"):
        yield f"wrote outside its folder: {some_of(details['outside'], _MOST_LISTED)}"
    for outcome in details.get("checks", ()):
        yield from check_lines(outcome, details.get("checked_in"))
    if "confinement" in details:
        yield confinement_line(details["confinement"], details.get("left_open", ()))


def _has_content(path: str | None) -> bool:
    try:
        return os.path.getsize(path or "") > 0
    except OSError:
        return False


def confinement_line(mechanism: str, left_open: Sequence[str]) -> str:
    if not left_open:
        return f"confinement: {mechanism}"
    return f"confinement: {mechanism}, which leaves open {'; '.join(left_open)}"


def _change_lines(details: Details) -> Iterator[str]:
    worktree = details.get("worktree")
    if "fate" in details:
        yield f"this job has been {details['fate']}"
    elif worktree and not worktree.get("removed"):
        yield f"worktree: {worktree['path']} on branch {worktree['branch']}"
        yield worktree.get("diffstat") or " no changes"
    elif "changed" in details:
        yield f"changed: {some_of(details['changed'], _MOST_LISTED) or 'nothing'}"


def check_lines(outcome: CheckOutcome, checked_in: str | None = None) -> Iterator[str]:
    """Yield a line about one check, and the end of its output if it failed."""
    passed = outcome["exit"] == 0
    ending = "passed" if passed else "failed"
    place = _CHECK_PLACES[checked_in]
    yield f"check: `{outcome['command']}` {ending}{place} after {outcome['seconds']:.1f}s"
    if passed:
        return
    for line in outcome["tail"].splitlines()[-_TAIL_LINES:]:
        yield f"    {line}"
