"""The table of batches."""

import json
from collections.abc import Sequence
from typing import Any

from foreman.ledger.database import Database, from_cell
from foreman.model.batch import BatchRecord, BatchSettings

_COLUMNS = "id name source folder created settings asleep_until asleep_for cancel_asked".split()


def _batch(row: Sequence[Any]) -> BatchRecord:
    cells = dict(zip(_COLUMNS, map(from_cell, row), strict=True))
    cells["settings"] = BatchSettings(**json.loads(cells["settings"] or "{}"))
    return BatchRecord(**cells)


class Batches:
    """Reads and writes the batches. Lists have the newest first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _select(self, condition: str, *values: Any) -> list[BatchRecord]:
        columns = ", ".join(_COLUMNS)
        statement = f"SELECT {columns} FROM batches WHERE {condition} ORDER BY sequence DESC"
        return [_batch(row) for row in self._database.execute(statement, *values)]

    def save(self, batch: BatchRecord) -> None:
        cells = batch._asdict() | {"settings": batch.settings._asdict()}
        self._database.upsert("batches", _COLUMNS, [[cells[column] for column in _COLUMNS]])

    def note_sleep(self, id: str, until: float | None, reason: str | None) -> None:
        """Record until when and why a batch sleeps, or with None that it is awake."""
        self._database.update("batches", id, {"asleep_until": until, "asleep_for": reason})

    def request_cancel(self, id: str) -> None:
        self._database.update("batches", id, {"cancel_asked": True})

    def delete(self, id: str) -> None:
        self._database.execute("DELETE FROM batches WHERE id = ?", id)

    def called(self, id: str) -> BatchRecord | None:
        """Find a batch by its id."""
        found = self._select("id = ?", id)
        if not found:
            return None
        return found[0]

    def named(self, name: str) -> list[BatchRecord]:
        """List the batches that have a name, in all repositories."""
        return self._select("name = ?", name)

    def all(self) -> list[BatchRecord]:
        return self._select("1")

    def without_lines(self) -> list[BatchRecord]:
        return self._select("NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.batch = batches.id)")
