"""The tables of jobs and of batches."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from foreman.ledger.database import Database, value_of
from foreman.model.assignment import Assignment
from foreman.model.batch import BatchRecord, BatchSettings
from foreman.model.job import Job
from foreman.model.workspace import InPlace, Workspace, Worktree

# The folder itself, or anything under it: "0" is the character after "/".
_WITHIN = "(folder = ?1 OR (folder >= rtrim(?1, '/') || '/' AND folder < rtrim(?1, '/') || '0'))"


def _workspace(stored: str | None) -> Workspace | None:
    if not stored:
        return None
    facts = json.loads(stored)
    kind = Worktree if facts.get("path") else InPlace
    fields: dict[str, Any] = {}
    for name in kind._fields:
        value = facts.get(name)
        if isinstance(value, list):
            fields[name] = tuple(value)
        elif value is not None:
            fields[name] = value
    main = facts.get("main")
    if main and not os.path.isdir(fields["repository"]):  # that worktree was removed
        fields["repository"] = main
    return kind(**fields)


def _job(row: Sequence[Any]) -> Job:
    cells = dict(zip(Job._fields, map(value_of, row), strict=True))
    cells["workspace"] = _workspace(cells["workspace"])
    cells["options"] = Assignment.from_dict(json.loads(cells["options"] or "{}"))
    return Job(**cells)


def _cell(value: Any) -> Any:
    if isinstance(value, Assignment):
        return value.to_dict()
    return value._asdict() if isinstance(value, Workspace | BatchSettings) else value


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _select(self, condition: str, *values: Any) -> list[Job]:
        statement = f"SELECT {', '.join(Job._fields)} FROM jobs WHERE {condition}"
        return list(map(_job, self._database.execute(statement, *values)))

    def _first(self, condition: str, *values: Any) -> Job | None:
        return next(iter(self._select(f"{condition} LIMIT 1", *values)), None)

    def put(self, jobs: Iterable[Job]) -> None:
        self._database.insert("jobs", Job._fields, (map(_cell, job) for job in jobs))

    def change(self, id: str, **changes: Any) -> None:
        self._database.change("jobs", id, {name: _cell(value) for name, value in changes.items()})

    def delete(self, id: str) -> None:
        self._database.execute("DELETE FROM jobs WHERE id = ?", id)

    def get(self, id: str) -> Job | None:
        return self._first("id = ?", id)

    def keyed(self, key: str) -> Job | None:
        return self._first("key = ? ORDER BY created DESC", key)

    def called(self, name: str) -> Job | None:
        return self._first("name = ? ORDER BY created DESC", name) or self.keyed(name)

    def newest(self, folder: str | None, most: int = -1) -> list[Job]:
        """The latest to change, of those dispatched in or under `folder`. None is queued."""
        place = _WITHIN if folder else "?1 IS NULL"
        condition = f"{place} AND queue IS NOT 'queued' ORDER BY updated DESC LIMIT ?2"
        return self._select(condition, folder, most)

    def unchanged_since(self, moment: float) -> list[Job]:
        return self._select("updated < ? AND queue IS NOT 'queued'", moment)

    def of_batch(self, batch: str) -> list[Job]:
        return self._select("batch = ? ORDER BY line", batch)

    def queued(self, batch: str | None = None, most: int = -1) -> list[Job]:
        which = "batch = ?1" if batch else "batch NOT NULL AND ?1 IS NULL"
        return self._select(f"{which} AND queue = 'queued' ORDER BY line LIMIT ?2", batch, most)

    def withdrawn(self, batch: str) -> list[str]:
        """List the ids of the lines that were cancelled one by one."""
        statement = "SELECT id FROM jobs WHERE batch = ? AND queue = 'cancelled'"
        return [id for (id,) in self._database.execute(statement, batch)]

    def leave_queue(self, id: str) -> None:
        self._database.execute("UPDATE jobs SET queue = NULL WHERE id = ? AND queue = 'queued'", id)

    def has_lines_of_format_1(self) -> bool:
        """Whether any line was sent before batches were stored. Its name is its only identity."""
        return self._first("key GLOB 'batch-*' AND length(key) = 22 AND batch IS NULL") is not None

    def queued_counts(self) -> dict[str, int]:
        """By batch."""
        statement = "SELECT batch, count(*) FROM jobs WHERE batch NOT NULL AND queue = 'queued'"
        return dict(self._database.execute(f"{statement} GROUP BY batch"))


def _batch(row: Sequence[Any]) -> BatchRecord:
    cells = dict(zip(BatchRecord._fields, map(value_of, row), strict=True))
    cells["settings"] = BatchSettings(**json.loads(cells["settings"] or "{}"))
    return BatchRecord(**cells)


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _select(self, condition: str, *values: Any) -> list[BatchRecord]:
        """Newest first."""
        columns = ", ".join(BatchRecord._fields)
        statement = f"SELECT {columns} FROM batches WHERE {condition} ORDER BY created DESC"
        return list(map(_batch, self._database.execute(statement, *values)))

    def put(self, batch: BatchRecord) -> None:
        self._database.insert("batches", BatchRecord._fields, [map(_cell, batch)])

    def change(self, id: str, **changes: Any) -> None:
        self._database.change("batches", id, changes)

    def called(self, reference: str) -> BatchRecord | None:
        """By id or name."""
        return next(iter(self._select("id = ?1 OR name = ?1", reference)), None)

    def all(self) -> list[BatchRecord]:
        return self._select("1")

    def without_lines(self) -> list[BatchRecord]:
        return self._select("NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.batch = batches.id)")

    def delete(self, id: str) -> None:
        self._database.execute("DELETE FROM batches WHERE id = ?", id)
