"""The messages of the commits that hold a job's work."""

import re
from collections.abc import Sequence
from contextlib import suppress

from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.system.text import one_line
from foreman.turns import request

_SUBJECT_CHARACTERS = 72
_BODY_CHARACTERS = 4000


def first_task(job: Job, ledger: Ledger) -> str:
    turns = [turn for turn in ledger.turns.of_job(job.id) if turn.sent]
    with suppress(ForemanError, IndexError):
        return request.task_of(turns[0].expectation) or job.summary
    return job.summary


def commit_message(task: str, report: str, job: str, model: str | None) -> str:
    """Write a message whose subject is the task's first line, and whose body is the report."""
    task = re.sub(r"(?s)\A\ufeff?---\s*\n.*?\n---\s*\n", "", task)  # a brief's front matter
    first_line = next((line for line in task.splitlines() if line.strip(" #\ufeff")), job)
    subject = one_line(first_line.strip(" #\ufeff"), _SUBJECT_CHARACTERS)
    body = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", report.strip()[:_BODY_CHARACTERS])
    trailers: Sequence[str] = [f"Job: {one_line(job)}", f"Model: {model or 'unproven'}"]
    return "\n\n".join(filter(None, [subject, body, "\n".join(trailers)])) + "\n"
