"""The words that are sent: the task, or a pointer to it, and the reporting protocol."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foreman.antigravity_native import marker, prompt
from foreman.errors import usage_error
from foreman.work.assignment import Assignment

_PROTOCOL = (
    "\n\nWhen the work is done, write your report in Markdown to {report}\n"
    "End this reply, and any later one, with a blank line and then this bare line, unformatted:\n"
    f"\n{marker.PREFIX}{{report}}"
)
_POINTER = "Read {brief} in full, to its last line, and do exactly what it says."
_MAX_INLINE_BYTES = 3000


class Request(NamedTuple):
    text: str
    brief: str | None = None
    brief_sha256: str | None = None


def _report_named_in(brief: str, asked: str | None) -> str | None:
    """A brief's own REPORT line sets the path. Placeholders such as <path> don't."""
    lines = re.findall(rf"^\ufeff?{marker.PREFIX}[ \t]*(\S[^\r\n]*)", brief, re.MULTILINE)
    named: list[str] = sorted({line.rstrip() for line in lines if line.startswith("/")})
    if asked in named or not named:
        return asked
    if asked or len(named) > 1:
        detail = f"The report is named as {' and as '.join([*filter(None, [asked]), *named[:3]])}."
        raise usage_error(detail, "Keep one.")
    return named[0]


def check_report(report: str) -> None:
    if "\n" in report or not prompt.round_trips(_POINTER + protocol_for(report)):
        raise usage_error(f"agy would alter the report path {report!r}.", "Choose a plainer one.")
    if os.path.lexists(report):
        raise usage_error(f"{report} exists already.", "Each attempt needs a new report path.")


def with_report(assignment: Assignment) -> Assignment:
    report = str(assignment.report) if assignment.report else None
    if assignment.brief:
        report = _report_named_in(assignment.task or "", report)
    if report:
        check_report(report)
    return replace(assignment, report=report)


def protocol_for(report: str) -> str:
    return _PROTOCOL.format(report=report)


def compose(task: str, protocol: str, brief: Path, *, inline: bool = True) -> Request:
    """A task that agy would alter, cut or misread is frozen at `brief`, byte for byte."""
    text = task.rstrip("\n") + protocol if protocol else task.rstrip()
    if inline and len(task.encode()) <= _MAX_INLINE_BYTES and prompt.round_trips(text):
        return Request(text)
    import hashlib

    data = task.encode()
    with open(os.open(brief, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o400), "wb") as stream:
        stream.write(data)
    text = _POINTER.format(brief=brief) + protocol
    if not prompt.round_trips(text):
        raise usage_error(f"agy would alter the path {str(brief)!r}.", "Move XDG_STATE_HOME.")
    return Request(text, str(brief), hashlib.sha256(data).hexdigest())
