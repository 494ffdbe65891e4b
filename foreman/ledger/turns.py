"""The table of turns."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from foreman.ledger.database import Database, from_cell
from foreman.model.assignment import Assignment, Command
from foreman.model.check_spec import Oracle
from foreman.model.details import NOTHING
from foreman.model.expectation import Expectation
from foreman.model.turn import UNSETTLED, TurnRecord

_TABLE = "assignments"
# By TurnRecord's field, the column that a listing reads for it.
_LISTED = {
    "id": "turn.id",
    "kind": "kind",
    "state": "state",
    "created": "turn.created",
    "updated": "turn.updated",
    "job": "job",
    "started_by": "started_by",
    "side": "side",
    "name": "turn.name",
    "summary": "turn.summary",
    "cwd": "cwd",
    "model": "model",
    "effort": "effort",
    "sent": "sent",
    "code": "turn.code",
    "message": "turn.message",
    "conversation": "conversation",
    "footer": "footer",
    "selection": "selection",
    "report": "report",
    "response": "response",
    "usage": "usage",
    "details": "evidence",
    "job_name": "jobs.name",
    "job_key": "jobs.key",
    "job_fate": "jobs.fate",
}
_WHOLE = _LISTED | {
    "fingerprint": "turn.fingerprint",
    "cancel_asked": "cancel_asked",
    "report_sha256": "report_sha256",
    "options": "turn.options",
    "launch": "launch",
    "expected": "expected",
    "timings": "timings",
    "task": "task",
    "sequence": "turn.sequence",
}
_IS_OR_MAY_BE_SENT = f"(sent OR state IN {UNSETTLED})"
_OLDEST_FIRST = "ORDER BY turn.sequence"
_NEWEST_FIRST = "ORDER BY turn.sequence DESC"


def _json(stored: str | None) -> Any:
    if not stored:
        return NOTHING
    return json.loads(stored)


def _fields(columns: Mapping[str, str], row: Sequence[Any]) -> dict[str, Any]:
    if bytes in map(type, row):  # rare, and a listing may have 100,000 rows
        row = [from_cell(stored) for stored in row]
    fields = dict(zip(columns, row, strict=True))
    fields["usage"] = _json(fields["usage"])
    fields["details"] = _json(fields["details"])
    return fields


def _whole_turn(row: Sequence[Any]) -> TurnRecord:
    fields = _fields(_WHOLE, row)
    fields["cancel_asked"] = bool(fields["cancel_asked"])
    fields["launch"] = _json(fields["launch"])
    fields["timings"] = _json(fields["timings"])
    if fields["expected"]:
        fields["expected"] = Expectation(**_json(fields["expected"]))
    options = _json(fields["options"])
    fields["options"] = Assignment.from_dict(options)
    if "oracle" in options:
        fields["oracle"] = Oracle(*options["oracle"])
    return TurnRecord(**fields)


def _fixed_cells(turn: TurnRecord) -> dict[str, Any]:
    """Return the cells that are written once, when the turn is reserved."""
    options = turn.options.to_dict()
    if turn.oracle:
        options["oracle"] = turn.oracle
    return {
        "id": turn.id,
        "kind": turn.kind,
        "created": turn.created,
        "job": turn.job,
        "started_by": turn.started_by,
        "side": turn.side,
        "name": turn.name,
        "summary": turn.summary,
        "cwd": turn.cwd,
        "model": turn.model,
        "effort": turn.effort,
        "fingerprint": turn.fingerprint,
        "cancel_asked": turn.cancel_asked,
        "options": options,
    }


def _changing_cells(turn: TurnRecord) -> dict[str, Any]:
    """Return the cells that the turn's owner keeps up to date."""
    expected = None
    if turn.expected:
        expected = turn.expected._asdict()
    return {
        "state": turn.state,
        "updated": turn.updated,
        "sent": turn.sent,
        "code": turn.code,
        "message": turn.message,
        "conversation": turn.conversation,
        "footer": turn.footer,
        "selection": turn.selection,
        "report": turn.report,
        "report_sha256": turn.report_sha256,
        "response": turn.response,
        "usage": turn.usage,
        "evidence": turn.details,
        "launch": turn.launch,
        "expected": expected,
        "timings": turn.timings,
        "task": turn.task,
    }


class Turns:
    """Reads and writes the turns."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _rows(self, columns: Mapping[str, str], condition: str, *values: Any) -> list[Any]:
        tables = f"{_TABLE} AS turn LEFT JOIN jobs ON jobs.id = turn.job"
        statement = f"SELECT {', '.join(columns.values())} FROM {tables} WHERE {condition}"
        return self._database.execute(statement, *values)

    def _select(self, condition: str, *values: Any) -> list[TurnRecord]:
        return [_whole_turn(row) for row in self._rows(_WHOLE, condition, *values)]

    def _first(self, condition: str, *values: Any) -> TurnRecord | None:
        found = self._select(f"{condition} LIMIT 1", *values)
        if not found:
            return None
        return found[0]

    def add(self, turn: TurnRecord) -> None:
        cells = _fixed_cells(turn) | _changing_cells(turn)
        self._database.upsert(_TABLE, list(cells), [cells.values()])

    def save(self, turn: TurnRecord) -> None:
        """Write a turn's progress. Only its owner may."""
        self._database.update(_TABLE, turn.id, _changing_cells(turn))

    def request_cancel(self, id: str) -> None:
        """Ask a turn's owner to stop. This is the one write that another process may make."""
        self._database.update(_TABLE, id, {"cancel_asked": True})

    def delete_job(self, job: str) -> None:
        """Delete all of a job's turns."""
        self._database.execute(f"DELETE FROM {_TABLE} WHERE job = ?", job)

    def get(self, id: str) -> TurnRecord | None:
        return self._first("turn.id = ?", id)

    def with_id_prefix(self, prefix: str) -> list[TurnRecord]:
        """List a few of the turns whose ids start with `prefix`."""
        if not prefix:
            return []
        # Ids are hexadecimal, so "g" sorts after any way to continue one.
        return self._select("turn.id > ?1 AND turn.id < ?1 || 'g' LIMIT 5", prefix)

    def named(self, name: str) -> list[TurnRecord]:
        """List the turns that were dispatched under a name, in all repositories, newest first."""
        return self._select(f"turn.name = ? {_NEWEST_FIRST}", name)

    def last_round(self, turn: TurnRecord) -> TurnRecord:
        """Follow a turn to the last fix round that it started by itself."""
        first = turn.started_by or turn.id
        return (
            self._first(f"started_by = ? AND {_IS_OR_MAY_BE_SENT} {_NEWEST_FIRST}", first) or turn
        )

    def of_job(self, job: str) -> list[TurnRecord]:
        return self._select(f"job = ? {_OLDEST_FIRST}", job)

    def latest_of_job(self, job: str) -> TurnRecord | None:
        """Find the turn that speaks for a job: no side question, and a sent one if there is one."""
        return self._first(
            f"job = ? ORDER BY side, {_IS_OR_MAY_BE_SENT} DESC, turn.sequence DESC", job
        )

    def totals_of_job(self, job: str) -> tuple[int, float]:
        """Count a job's turns that were sent, and the seconds that its ended turns took."""
        duration = f"CASE WHEN state NOT IN {UNSETTLED} THEN max(updated - created, 0) END"
        statement = f"SELECT total(sent), total({duration}) FROM {_TABLE} WHERE job = ?"
        ((count, seconds),) = self._database.execute(statement, job)
        return int(count), seconds

    def in_conversation(self, conversation: str) -> list[TurnRecord]:
        return self._select(f"conversation = ? {_OLDEST_FIRST}", conversation)

    def unsettled(self) -> list[TurnRecord]:
        # The + makes SQLite use the index of states, and not walk all turns in their order.
        return self._select(f"state IN {UNSETTLED} ORDER BY +turn.sequence")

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
        return self._first(f"1 {_NEWEST_FIRST}")

    def launch_ids(self) -> set[str]:
        """Return the ids of the launches that any turn has used."""
        statement = f"SELECT json_extract(launch, '$.id') FROM {_TABLE}"
        return {id for (id,) in self._database.execute(statement)}

    def listing(self) -> list[TurnRecord]:
        """List every turn, oldest first, with only the fields that a result shows."""
        rows = self._rows(_LISTED, f"1 {_OLDEST_FIRST}")
        return [TurnRecord(**_fields(_LISTED, row)) for row in rows]

    def latest_sent(
        self, kind: Command | None = None, folder: str | None = None
    ) -> TurnRecord | None:
        """Find the latest turn that reached a conversation, of any kind or folder by default."""
        reached_agy = "sent AND conversation NOT NULL"
        matches = "kind = coalesce(?, kind) AND folder = coalesce(?, folder)"
        return self._first(f"{reached_agy} AND {matches} {_NEWEST_FIRST}", kind, folder)
