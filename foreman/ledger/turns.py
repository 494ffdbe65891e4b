"""The table of turns."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from foreman.ledger.database import Database, value_of
from foreman.model.details import NOTHING
from foreman.model.turn import UNSETTLED, Kind, TurnRecord

_TABLE = "assignments"
# A field is stored in the column of its own name, except for these.
_COLUMNS = {"details": "evidence"}
_FROM_THE_JOB = {"job_name": "jobs.name", "job_key": "jobs.key", "job_fate": "jobs.fate"}
_OWN_FIELDS = [field for field in TurnRecord._fields if field not in _FROM_THE_JOB]
_SELECTED = [
    _FROM_THE_JOB.get(field) or f"turn.{_COLUMNS.get(field, field)}" for field in TurnRecord._fields
]
_LISTED = TurnRecord._fields.index("fingerprint")
_JSON_POSITIONS = [
    position
    for position, field in enumerate(TurnRecord._fields)
    if TurnRecord._field_defaults.get(field) is NOTHING
]
_COUNTS = f"(sent OR state IN {UNSETTLED})"


def _record(row: Sequence[Any]) -> TurnRecord:
    values = list(map(value_of, row)) if bytes in map(type, row) else list(row)
    for position in _JSON_POSITIONS:
        if position < len(values):
            values[position] = json.loads(values[position]) if values[position] else NOTHING
    return TurnRecord(*values)


class Turns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _select(self, condition: str, *values: Any, whole: bool = True) -> list[TurnRecord]:
        columns = ", ".join(_SELECTED if whole else _SELECTED[:_LISTED])
        tables = f"{_TABLE} AS turn LEFT JOIN jobs ON jobs.id = turn.job"
        rows = self._database.execute(f"SELECT {columns} FROM {tables} WHERE {condition}", *values)
        return list(map(_record, rows))

    def _first(self, condition: str, *values: Any) -> TurnRecord | None:
        return next(iter(self._select(f"{condition} LIMIT 1", *values)), None)

    def add(self, *records: TurnRecord) -> None:
        columns = [_COLUMNS.get(field, field) for field in _OWN_FIELDS]
        rows = ([getattr(record, field) for field in _OWN_FIELDS] for record in records)
        self._database.insert(_TABLE, columns, rows)

    def change(self, id: str, changes: Mapping[str, Any]) -> None:
        """Write some fields. Only the turn's owner may, but for `cancel_asked`."""
        cells = {_COLUMNS.get(field, field): value for field, value in changes.items()}
        self._database.change(_TABLE, id, cells)

    def delete_job(self, job: str) -> None:
        self._database.execute(f"DELETE FROM {_TABLE} WHERE job = ?", job)

    def get(self, id: str) -> TurnRecord | None:
        return self._first("turn.id = ?", id)

    def with_id_from(self, start: str) -> list[TurnRecord]:
        return self._select("turn.id > ?1 AND turn.id < ?1 || 'g' AND ?1 != '' LIMIT 5", start)

    def last_named(self, name: str) -> TurnRecord | None:
        return self._first("turn.name = ? ORDER BY turn.created DESC", name)

    def holding_name(self, name: str) -> TurnRecord | None:
        """Work that ended unsent gives its name up, so that repeating it is a retry."""
        return self._first(f"turn.name = ? AND {_COUNTS} ORDER BY turn.created DESC", name)

    def last_round(self, record: TurnRecord) -> TurnRecord:
        """Follow a turn to the last fix round that it started by itself."""
        condition = f"started_by = ? AND {_COUNTS} ORDER BY turn.created DESC"
        return self._first(condition, record.started_by or record.id) or record

    def of_job(self, job: str) -> list[TurnRecord]:
        return self._select("job = ? ORDER BY turn.created", job)

    def latest_of_job(self, job: str) -> TurnRecord | None:
        """The turn that says how a job stands: no side question, and none unsent if one was."""
        return self._first(f"job = ? ORDER BY side, {_COUNTS} DESC, turn.created DESC", job)

    def totals_of_job(self, job: str) -> tuple[int, float]:
        """Count a job's turns that were sent, and the seconds that its ended turns took."""
        ended = f"CASE WHEN state NOT IN {UNSETTLED} THEN updated - created END"
        statement = f"SELECT total(sent), total({ended}) FROM {_TABLE} WHERE job = ?"
        ((count, seconds),) = self._database.execute(statement, job)
        return int(count), seconds

    def in_conversation(self, conversation: str) -> list[TurnRecord]:
        return self._select("conversation = ? ORDER BY turn.created", conversation)

    def unsettled(self) -> list[TurnRecord]:
        return self._select(f"state IN {UNSETTLED} ORDER BY +turn.created")

    def job_spans(self, since: float) -> list[tuple[float, float, str]]:
        """List when each job used the subscription, from first turn to last, and its model."""
        ended = f"CASE WHEN state IN {UNSETTLED} THEN 9e99 ELSE updated END"
        on_subscription = "sent AND json_extract(evidence, '$.inherited_auth') IS NULL"
        # A turn that the quota turned away used none of it.
        on_subscription += " AND code IS NOT 'quota_exhausted'"
        return self._database.execute(
            f"SELECT min(created), max({ended}), max(model) FROM {_TABLE} INDEXED BY by_age "
            f"WHERE created >= ? AND model NOT NULL AND {on_subscription} GROUP BY job",
            since,
        )

    def newest(self) -> TurnRecord | None:
        return self._first("1 ORDER BY turn.created DESC")

    def launch_ids(self) -> set[str]:
        statement = f"SELECT json_extract(launch, '$.id') FROM {_TABLE}"
        return {id for (id,) in self._database.execute(statement)}

    def listing(self, since: float = 0) -> list[TurnRecord]:
        """Oldest first, with only the fields that a result shows."""
        return self._select("turn.created >= ? ORDER BY turn.created", since, whole=False)

    def latest_sent(self, kind: Kind | None = None, folder: str | None = None) -> TurnRecord | None:
        condition = "kind = coalesce(?, kind) AND folder = coalesce(?, folder)"
        order = "ORDER BY turn.created DESC"
        return self._first(f"sent AND conversation NOT NULL AND {condition} {order}", kind, folder)
