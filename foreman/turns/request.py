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
    """`brief` is where the task must be frozen, if `text` only points to it."""

    text: str
    brief: str | None = None


def _survives(text: str) -> bool:
    return "\n" not in text and prompt.round_trips(f"- {text} -")


def where_to_work(folder: str) -> str:
    # The file tools refuse a relative path, and nothing else tells the model where it is.
    place = folder if _survives(folder) else "the current directory"
    return f"The project is {place} (use absolute paths)."


def protocol_for(report: str, folder: str, advice: Sequence[str] = ()) -> str:
    """Write the worker protocol. Advice that agy would alter, or that is long, is left out."""
    fitting = [line for line in advice if _survives(line) and len(line) < _MAX_ADVICE_BYTES]
    terms = " ".join([where_to_work(folder), "Work only there.", _RULES, *fitting])
    return f"{_OPENING}{report}\n{terms}\n{_ENDING}\n\n{marker.PREFIX}{report}"


def compose(task: str, protocol: str, brief: Path, *, inline: bool = True) -> Request:
    """Join a task and its protocol. A task that agy would alter, cut or misread goes as a brief."""
    text = task.rstrip("\n") + protocol if protocol else task.rstrip()
    if inline and len(task) <= _MAX_INLINE_BYTES and prompt.round_trips(text):
        return Request(text)
    text = _POINTER.format(brief=brief) + protocol
    if not prompt.round_trips(text):
        raise usage_error(f"agy would alter the path {str(brief)!r}.", "Move XDG_STATE_HOME.")
    return Request(text, str(brief))


def freeze(task: str, brief: str) -> str:
    """Write a task byte for byte, read-only; gives its SHA-256."""
    import hashlib

    data = task.encode()
    Path(brief).unlink(missing_ok=True)
    with open(os.open(brief, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o400), "wb") as stream:
        stream.write(data)
    return hashlib.sha256(data).hexdigest()


def task_of(turn: TurnRecord) -> str:
    """Return the task of a `run` turn that was sent."""
    if turn.expectation.brief:
        return files.read_text(Path(turn.expectation.brief))
    return turn.task or ""


def report_for(options: Assignment) -> str | None:
    """Give the report's path if one was asked for: by --report, or else by the brief itself."""
    report = str(options.report) if options.report else None
    if options.brief and not report:
        report = _report_named_in(options.task or "")
    if report:
        check_report(report)
    return report


def _report_named_in(brief: str) -> str | None:
    """Give the report that a brief's own REPORT line names. It is the one grant that text makes."""
    named = marker.reports_named_in(brief)
    if len(named) > 1:
        detail = f"The brief names the report as {' and as '.join(named[:3])}."
        raise usage_error(detail, "Keep one, or give --report.")
    for report in named:
        if not _may_be_named(os.path.realpath(report)):
            detail = (
                f"The brief names {report} as its report. By itself it may name only a Markdown "
                "file, outside the hidden folders of your home."
            )
            raise usage_error(detail, "If you mean it, give it as --report.")
    return named[0] if named else None


def _may_be_named(report: str) -> bool:
    if not report.lower().endswith((".md", ".markdown")):
        return False
    home = os.path.realpath(Path.home())
    harmless = map(os.path.realpath, (paths.state_home(), paths.cache_home()))
    if not paths.is_within(report, home) or any(paths.is_within(report, one) for one in harmless):
        return True
    return not os.path.relpath(report, home).startswith(".")


def check_report(report: str) -> None:
    if not _survives(report) or not prompt.round_trips(_POINTER + protocol_for(report, "/")):
        raise usage_error(f"agy would alter the report path {report!r}.", "Choose a plainer one.")
    if not rules.can_name(report):
        raise usage_error(f"No rule of agy's can name {report!r}.", "Choose a path without a *.")
    if os.path.lexists(report):
        raise usage_error(f"{report} exists already.", "Each attempt needs a new report path.")
