"""The table of jobs. Only the named moves here change a job's state."""

import json
import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from foreman.ledger.database import Database, from_cell
from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.job import Job, JobMove, JobState
from foreman.model.workspace import InPlace, Workspace, Worktree

# A state is stored in two columns, `fate` and `queue`.
_STORED_STATES: dict[JobState, tuple[str | None, str | None]] = {
    "queued": (None, "queued"),
    "held": (None, "refused"),
    "withdrawn": (None, "cancelled"),
    "open": (None, None),
    "merged": ("merged", None),
    "discarded": ("discarded", None),
}
_STATES = {stored: state for state, stored in _STORED_STATES.items()}
# What a batch writes of a job that exists already. The rest is its turns' and merges' to write.
_LINE_COLUMNS = "folder summary updated batch line line_key code message fingerprint options queue"
_COLUMNS = f"id name key created workspace fate {_LINE_COLUMNS}".split()
# The folder itself, or anything under it: "0" is the character after "/".
_WITHIN = "(folder = ?1 OR (folder >= rtrim(?1, '/') || '/' AND folder < rtrim(?1, '/') || '0'))"
_NO_LIMIT = -1


def _workspace(stored: str | None) -> Workspace | None:
    if not stored:
        return None
    values = json.loads(stored)
    if not values.get("path"):
        return InPlace(**_fields_among(values, InPlace._fields))
    worktree = Worktree(**_fields_among(values, Worktree._fields))
    if worktree.main and not os.path.isdir(worktree.repository):  # that checkout was removed
        return worktree._replace(repository=worktree.main)
    return worktree


def _fields_among(values: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    fields = {}
    for name in names:
        value = values.get(name)
        if isinstance(value, list):
            value = tuple(value)
        if value is not None:
            fields[name] = value
    return fields


def _job(row: Sequence[Any]) -> Job:
    cells = dict(zip(_COLUMNS, map(from_cell, row), strict=True))
    fate = cells.pop("fate")
    queue = cells.pop("queue")
    cells["state"] = fate or _STATES[None, queue]
    cells["workspace"] = _workspace(cells["workspace"])
    if cells["options"]:
        cells["options"] = Assignment.from_dict(json.loads(cells["options"]))
    else:
        cells["options"] = NO_OPTIONS
    return Job(**cells)


def _state_cells(state: JobState) -> dict[str, str | None]:
    fate, queue = _STORED_STATES[state]
    return {"fate": fate, "queue": queue}


def _row(job: Job) -> list[Any]:
    cells = job._asdict() | _state_cells(job.state)
    cells["options"] = job.options.to_dict()
    if job.workspace:
        cells["workspace"] = job.workspace._asdict()
    return [cells[column] for column in _COLUMNS]


class Jobs:
    """Reads and writes the jobs.

    Several processes share a job, so a move that its state no longer allows is no error. It does
    nothing and returns False.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    # Moves

    def _move(self, id: str, move: JobMove, **cells: Any) -> bool:
        with self._database.transaction():
            job = self.get(id)
            if job is None or not job.can(move):
                return False
            cells |= _state_cells(job.after(move).state)
            self._database.update("jobs", id, cells | {"updated": time.time()})
        return True

    def start(self, job: Job) -> bool:
        """Begin a turn. Other work may take an unsent job's name, so its summary is new too."""
        return self._move(job.id, "start", folder=job.folder, summary=job.summary)

    def enqueue(self, id: str) -> bool:
        """Put a line back in its batch's queue."""
        return self._move(id, "enqueue", code=None, message=None)

    def dequeue(self, id: str) -> bool:
        """Take a line out of the queue, so that its latest turn speaks for it again."""
        return self._move(id, "dequeue")

    def hold(self, id: str, code: str, message: str) -> bool:
        """Say why this run of its batch does not start a line."""
        return self._move(id, "hold", code=code, message=message)

    def withdraw(self, id: str) -> bool:
        """Take one queued line out. Resuming leaves it out, and running the file brings it back."""
        return self._move(id, "withdraw", code="cancelled", message="Taken out of its batch.")

    def remove_from_batch(self, id: str) -> None:
        """Let a job stand alone, since its line is gone from the file."""
        with self._database.transaction():
            self._move(id, "release")
            self._database.update("jobs", id, {"batch": None, "line": None})

    def mark_merged(self, id: str) -> bool:
        with self._database.durably():  # its worktree is deleted next
            return self._move(id, "merge")

    def mark_discarded(self, id: str) -> bool:
        with self._database.durably():  # its worktree is deleted next
            return self._move(id, "discard")

    # Writes that leave the state as it is

    def add(self, job: Job) -> None:
        self._database.upsert("jobs", _COLUMNS, [_row(job)])

    def save_lines(self, jobs: Iterable[Job]) -> None:
        """Add or update a batch's lines. A job that was merged or discarded meanwhile stays so."""
        rows = (_row(job) for job in jobs)
        with self._database.transaction():
            self._database.upsert("jobs", _COLUMNS, rows, updated=_LINE_COLUMNS.split())
            self._database.execute(
                "UPDATE jobs SET queue = NULL WHERE batch NOT NULL AND queue NOT NULL "
                "AND fate NOT NULL"
            )

    def save_workspace(self, id: str, workspace: Workspace) -> None:
        self._database.update("jobs", id, {"workspace": workspace._asdict()})

    def forget_workspace(self, id: str) -> None:
        self._database.update("jobs", id, {"workspace": None})

    def touch(self, id: str) -> None:
        """Note that a job changed just now, which puts off its pruning."""
        self._database.update("jobs", id, {"updated": time.time()})

    def delete(self, id: str) -> None:
        self._database.execute("DELETE FROM jobs WHERE id = ?", id)

    # Queries

    def _select(self, condition: str, *values: Any) -> list[Job]:
        statement = f"SELECT {', '.join(_COLUMNS)} FROM jobs WHERE {condition}"
        return [_job(row) for row in self._database.execute(statement, *values)]

    def _first(self, condition: str, *values: Any) -> Job | None:
        found = self._select(f"{condition} LIMIT 1", *values)
        if not found:
            return None
        return found[0]

    def get(self, id: str) -> Job | None:
        return self._first("id = ?", id)

    def keyed(self, key: str) -> list[Job]:
        """List the jobs that were dispatched under a name, in all repositories, newest first."""
        return self._select("key = ? ORDER BY sequence DESC", key)

    def with_key_prefix(self, prefix: str) -> list[Job]:
        """List the jobs whose keys are `prefix` and then a hexadecimal digit, oldest first."""
        return self._select("key > ?1 AND key < ?1 || 'g' ORDER BY +sequence", prefix)

    def named(self, name: str) -> list[Job]:
        """List the jobs that people see under a name, in all repositories, newest first."""
        return self._select("name = ? ORDER BY sequence DESC", name)

    def newest(self, folder: str | None, limit: int | None = None) -> list[Job]:
        """List the jobs in or under `folder` that are not queued, the latest to change first."""
        place = _WITHIN if folder else "?1 IS NULL"
        condition = f"{place} AND queue IS NOT 'queued' ORDER BY updated DESC LIMIT ?2"
        return self._select(condition, folder, limit or _NO_LIMIT)

    def unchanged_since(self, moment: float) -> list[Job]:
        return self._select("updated < ? AND queue IS NOT 'queued'", moment)

    def of_batch(self, batch: str) -> list[Job]:
        return self._select("batch = ? ORDER BY line", batch)

    def queued(self, batch: str | None = None) -> list[Job]:
        """List the queued lines of one batch, or of all."""
        if batch:
            return self._select("batch = ? AND queue = 'queued' ORDER BY line", batch)
        return self._select("batch NOT NULL AND queue = 'queued' ORDER BY line")

    def has_queued(self, batch: str) -> bool:
        return self._first("batch = ? AND queue = 'queued'", batch) is not None

    def queued_counts(self) -> dict[str, int]:
        """Count the queued lines, by their batch's id."""
        statement = "SELECT batch, count(*) FROM jobs WHERE batch NOT NULL AND queue = 'queued'"
        return dict(self._database.execute(f"{statement} GROUP BY batch"))

    def withdrawn_ids(self, batch: str) -> list[str]:
        statement = "SELECT id FROM jobs WHERE batch = ? AND queue = 'cancelled'"
        return [id for (id,) in self._database.execute(statement, batch)]

    def has_lines_of_format_1(self) -> bool:
        """Whether any line was sent before batches were stored. Its name is its only identity."""
        return self._first("key GLOB 'batch-*' AND length(key) = 22 AND batch IS NULL") is not None
