"""The messages of the commits that hold a job's work."""

import re

from foreman import files
from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.system.text import one_line, printable
from foreman.turns.planning import request

_SUBJECT_CHARACTERS = 72
_BODY_CHARACTERS = 4000
_HEADING_MARKS = " #\ufeff"
_CONTROL_CHARACTERS = r"[\x00-\x08\x0b-\x1f\x7f]"


def first_task(job: Job, ledger: Ledger) -> str:
    """Return the task that a job began with, or its summary if that can't be read."""
    sent = [turn for turn in ledger.turns.of_job(job.id) if turn.sent]
    if not sent:
        return job.summary
    try:
        return request.task_of(sent[0]) or job.summary
    except ForemanError:
        return job.summary


def commit_message(task: str, *, body: str, job: str, model: str | None) -> str:
    """Write a message whose subject is the task's first line."""
    paragraphs = [
        one_line(_title_of(task) or job, _SUBJECT_CHARACTERS),
        re.sub(_CONTROL_CHARACTERS, "", body.strip()[:_BODY_CHARACTERS]),
        f"Job: {one_line(job)}\nModel: {model or 'unproven'}",
    ]
    message = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    return printable(message) + "\n"  # `git log` would pass an escape on to the terminal


def _title_of(task: str) -> str | None:
    for line in files.without_front_matter(task).splitlines():
        title = line.strip(_HEADING_MARKS)
        if title:
            return title
    return None
