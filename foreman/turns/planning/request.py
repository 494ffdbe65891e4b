"""The words that are sent: the task, or a pointer to it, and the worker protocol."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.antigravity_native import marker, prompt, rules
from foreman.errors import usage_error
from foreman.model.assignment import Assignment
from foreman.model.turn import TurnRecord
from foreman.system import paths

CONTINUE = "Continue where you stopped."
_OPENING = "\n\nWhen the work is done, write your report in Markdown to "
_RULES = (
    "Nobody is watching, so ask no question. If you can't go on, say why under `## BLOCKED` in "
    "the report, and finish. Let background tasks and subagents end first."
)
_ENDING = (
    "End this reply, and any later one, with a blank line and then this bare line, unformatted:"
)
_POINTER = "Read {brief} in full, to its last line, and do exactly what it says."
_MAX_INLINE_BYTES = 3000
_MAX_ADVICE_BYTES = 600


class Request(NamedTuple):
    """The words to send. `brief` is where the task must be written, if they only point to it."""

    text: str
    brief: str | None = None


def _is_sent_unaltered(phrase: str) -> bool:
    """Whether agy records a phrase exactly, when it stands inside a line."""
    return "\n" not in phrase and prompt.round_trips(f"- {phrase} -")


def where_to_work(folder: str) -> str:
    """Tell the model where it is. Its file tools refuse a relative path, and nothing else does."""
    place = folder if _is_sent_unaltered(folder) else "the current directory"
    return f"The project is {place} (use absolute paths)."


def protocol_for(report: str, folder: str, advice: Sequence[str] = ()) -> str:
    """Write the worker protocol. Advice that agy would alter, or that is long, is left out."""
    terms = [where_to_work(folder), "Work only there.", _RULES]
    for sentence in advice:
        if _is_sent_unaltered(sentence) and len(sentence) < _MAX_ADVICE_BYTES:
            terms.append(sentence)
    return f"{_OPENING}{report}\n{' '.join(terms)}\n{_ENDING}\n\n{marker.PREFIX}{report}"


def compose(task: str, protocol: str, brief: Path, *, inline: bool = True) -> Request:
    """Join a task and its protocol. A task that agy would alter, cut or misread goes as a brief."""
    text = task.rstrip()
    if protocol:
        text = task.rstrip("\n") + protocol
    if inline and len(task) <= _MAX_INLINE_BYTES and prompt.round_trips(text):
        return Request(text)
    pointer = _POINTER.format(brief=brief) + protocol
    if not prompt.round_trips(pointer):
        raise usage_error(f"agy would alter the path {str(brief)!r}.", "Move XDG_STATE_HOME.")
    return Request(pointer, str(brief))


def write_brief(task: str, brief: str) -> str:
    """Write a task byte for byte, read-only, and return its SHA-256."""
    data = task.encode()
    Path(brief).unlink(missing_ok=True)
    descriptor = os.open(brief, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o400)
    with open(descriptor, "wb") as stream:
        stream.write(data)
    return files.sha256(data)


def task_of(turn: TurnRecord) -> str:
    """Return the task of a `run` turn that was sent."""
    if turn.expectation.brief:
        return files.read_text(Path(turn.expectation.brief))
    return turn.task or ""


def report_for(options: Assignment) -> str | None:
    """Return the report's path if one was asked for: by --report, or else by the brief itself."""
    report = None
    if options.report:
        report = str(options.report)
    elif options.brief:
        report = _report_named_in(options.task or "")
    if report:
        validate_report(report)
    return report


def _report_named_in(brief: str) -> str | None:
    """Return the report that a brief's REPORT line names. It is the one grant that text makes."""
    named = marker.reports_named_in(brief)
    if not named:
        return None
    if len(named) > 1:
        detail = f"The brief names the report as {' and as '.join(named[:3])}."
        raise usage_error(detail, "Keep one, or give --report.")
    report = named[0]
    if not _may_be_named(os.path.realpath(report)):
        detail = (
            f"The brief names {report} as its report. By itself it may name only a Markdown "
            "file, outside the hidden folders of your home."
        )
        raise usage_error(detail, "If you mean it, give it as --report.")
    return report


def _may_be_named(report: str) -> bool:
    if not report.lower().endswith((".md", ".markdown")):
        return False
    home = os.path.realpath(Path.home())
    if not paths.is_within(report, home):
        return True
    for harmless in (paths.state_home(), paths.cache_home()):
        if paths.is_within(report, os.path.realpath(harmless)):
            return True
    return not os.path.relpath(report, home).startswith(".")


def validate_report(report: str) -> None:
    """Raise unless a path is new, and both a request and a rule can name it."""
    fits_request = _is_sent_unaltered(report) and prompt.round_trips(
        _POINTER + protocol_for(report, "/")
    )
    if not fits_request:
        raise usage_error(f"agy would alter the report path {report!r}.", "Choose a plainer one.")
    if not rules.can_be_in_rule(report):
        raise usage_error(f"No rule of agy's can name {report!r}.", "Choose a path without a *.")
    if os.path.lexists(report):
        raise usage_error(f"{report} exists already.", "Each attempt needs a new report path.")
