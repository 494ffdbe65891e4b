"""The durable record of every assignment, shared by any number of processes."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, NamedTuple

from foreman import files, paths
from foreman.errors import ForemanError

_SENT_ENDINGS = {"delivered", "blocked", "unconfirmed", "failed", "cancelled"}

# `sending` is on disk before the first byte goes out, and nothing leads back from it, so a
# request is never sent twice. It ends `refused` only when its owner withheld Enter.
MOVES: dict[str, set[str]] = {
    "reserved": {"launched", "refused", "cancelled"},
    "launched": {"sending", "refused", "cancelled"},
    "sending": {"accepted", "waiting", "refused", *_SENT_ENDINGS},
    "accepted": {"waiting", *_SENT_ENDINGS},
    "waiting": {"accepted", *_SENT_ENDINGS},  # a person may answer in the pane
    **{ending: set() for ending in ("refused", *_SENT_ENDINGS)},
}
UNSETTLED = tuple(state for state, moves in MOVES.items() if moves)

# Released migrations never change. PRAGMA user_version counts those applied.
MIGRATIONS = [
    """
    CREATE TABLE assignments (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, state TEXT NOT NULL,
        created REAL NOT NULL, updated REAL NOT NULL,
        name TEXT, summary TEXT, cwd TEXT, model TEXT, effort TEXT,
        sent INTEGER NOT NULL, code TEXT, message TEXT, conversation TEXT,
        footer TEXT, selection TEXT, report TEXT, usage TEXT, evidence TEXT,
        fingerprint TEXT, cancel_asked INTEGER NOT NULL, report_sha256 TEXT,
        options TEXT, launch TEXT, expected TEXT, timings TEXT, response TEXT
    );
    CREATE INDEX by_state ON assignments (state);
    CREATE INDEX by_name ON assignments (name) WHERE name IS NOT NULL;
    CREATE INDEX by_conversation ON assignments (conversation);
    CREATE INDEX by_age ON assignments (created);
    """
]

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Record(NamedTuple):
    id: str
    kind: str  # run or ask
    state: str = "reserved"
    created: float = 0.0
    updated: float = 0.0
    name: str | None = None
    summary: str = ""
    cwd: str = ""
    model: str | None = None
    effort: str | None = None
    sent: bool = False
    code: str | None = None
    message: str = ""
    conversation: str | None = None
    footer: str | None = None  # the labels that were seen
    selection: str | None = None
    report: str | None = None
    response: str | None = None
    usage: Mapping[str, Any] = _NOTHING
    evidence: Mapping[str, Any] = _NOTHING
    # A listing stops here.
    fingerprint: str = ""
    cancel_asked: bool = False
    report_sha256: str | None = None
    options: Mapping[str, Any] = _NOTHING
    launch: Mapping[str, Any] = _NOTHING  # id, argv, agy's version, process and pane
    expected: Mapping[str, Any] = _NOTHING  # the exact request and what must answer it
    timings: Mapping[str, Any] = _NOTHING  # when each state was reached

    @property
    def settled(self) -> bool:
        return not MOVES[self.state]


_LISTED = Record._fields.index("fingerprint")
_JSON_FIELDS = [field for field, value in Record._field_defaults.items() if value is _NOTHING]
_JSON_POSITIONS = [Record._fields.index(field) for field in _JSON_FIELDS]


def _stored(field: str, value: Any) -> Any:
    if field in _JSON_FIELDS:
        return json.dumps(dict(value)) if value else None
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="replace").decode()  # SQLite refuses lone surrogates
    return value


def _record(row: Sequence[Any]) -> Record:
    values = list(row)
    for position in _JSON_POSITIONS:
        if position < len(values):
            values[position] = json.loads(values[position]) if values[position] else _NOTHING
    return Record(*values)


class Ledger:
    """One connection, for one thread."""

    def __init__(self) -> None:
        self.path = paths.state_dir() / "ledger.sqlite3"
        with self._explained():
            paths.state_folder()
            # Not open() and close(): that would drop the locks of this process's connections.
            if not self.path.exists():
                with files.Lock(paths.state_dir(), wait=True):
                    if not self.path.exists():
                        draft = self.path.with_suffix(".new")
                        draft.touch(0o600)
                        os.replace(draft, self.path)
            if not self.path.is_file():
                raise OSError(0, "Not a regular file")
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            try:
                self._migrate()
            except BaseException:
                self._db.close()
                raise

    def _migrate(self) -> None:
        if self._version() < len(MIGRATIONS):
            with files.Lock(paths.state_dir(), wait=True):
                self._db.execute("PRAGMA journal_mode = WAL")
                for number in range(self._version(), len(MIGRATIONS)):
                    script = f"{MIGRATIONS[number]} PRAGMA user_version = {number + 1};"
                    self._db.executescript(f"BEGIN IMMEDIATE; {script} COMMIT;")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            detail = f"{self.path} was written by a newer release (format {version})."
            raise ForemanError("state_error", detail, "Upgrade agy-foreman.")
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise ForemanError("state_error", f"Can't use {self.path}: {reason}.") from error
        except sqlite3.DatabaseError as error:
            detail = f"{self.path} is corrupt ({error}) and was left as it is."
            advice = "Restore it from a backup, or move it aside to start afresh."
            raise ForemanError("state_error", detail, advice) from error

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._db.execute(statement, values).fetchall()

    def _select(self, condition: str, *values: Any, whole: bool = True) -> list[Record]:
        columns = ", ".join(Record._fields if whole else Record._fields[:_LISTED])
        rows = self._execute(f"SELECT {columns} FROM assignments WHERE {condition}", *values)
        return list(map(_record, rows))

    def reserve(self, record: Record) -> Record:
        """Insert the record, or return the one that already answers to its name."""
        now = time.time()
        record = record._replace(created=now, updated=now, timings={"reserved": now})
        self._execute("BEGIN IMMEDIATE")
        with self._explained(), self._db:
            if record.name and (existing := self.named(record.name)):
                return existing
            columns, slots = ", ".join(record._fields), ", ".join("?" * len(record))
            values = map(_stored, record._fields, record)
            self._execute(f"INSERT INTO assignments ({columns}) VALUES ({slots})", *values)
        return record

    def update(self, record: Record, **changes: Any) -> Record:
        """Only the holder of the assignment's lock may call this."""
        changes["updated"] = time.time()
        state = changes.get("state", record.state)
        if state != record.state:
            if state not in MOVES[record.state]:
                raise ValueError(f"{record.id} can't move from {record.state} to {state}")
            changes["timings"] = {**record.timings, state: changes["updated"]}
        # Recovery can work out any other lost write again, so only this one waits for the disk.
        self._execute(f"PRAGMA synchronous = {'FULL' if state == 'sending' else 'NORMAL'}")
        columns = ", ".join(f"{field} = ?" for field in changes)
        values = map(_stored, changes, changes.values())
        self._execute(f"UPDATE assignments SET {columns} WHERE id = ?", *values, record.id)
        return record._replace(**changes)

    def ask_to_cancel(self, id: str) -> None:
        self._execute("UPDATE assignments SET cancel_asked = 1 WHERE id = ?", id)

    def delete(self, id: str) -> None:
        self._execute("DELETE FROM assignments WHERE id = ?", id)

    def named(self, name: str) -> Record | None:
        """Work that ended unsent gives its name up, so that repeating it is a retry."""
        bearers = self._select("name = ? ORDER BY created DESC", _stored("name", name))
        return next((one for one in bearers if one.sent or not one.settled), None)

    def find(self, reference: str) -> Record:
        """By id, name or unique id prefix."""
        text = _stored("id", reference)
        found = (
            self._select("id = ?", text)
            or self._select("name = ? ORDER BY created DESC LIMIT 1", text)
            or self._select("id > ?1 AND id < ?1 || 'g' AND ?1 != '' LIMIT 5", text)
        )
        if not found:
            raise ForemanError("not_found", f"No assignment matches {reference!r}.")
        if len(found) > 1:
            detail = f"{reference!r} matches {', '.join(record.id for record in found)}."
            raise ForemanError("usage_error", detail, "Give more of the id.")
        return found[0]

    def in_conversation(self, conversation: str) -> list[Record]:
        return self._select("conversation = ? ORDER BY created", conversation)

    def unsettled(self) -> list[Record]:
        return self._select(f"state IN {UNSETTLED} ORDER BY created")

    def settled_before(self, moment: float) -> list[Record]:
        return self._select(f"state NOT IN {UNSETTLED} AND updated < ?", moment)

    def launches_in_use(self) -> set[str]:
        return {
            row[0] for row in self._execute("SELECT json_extract(launch, '$.id') FROM assignments")
        }

    def listing(self, newest: int = -1) -> list[Record]:
        """Oldest first, with only the fields that a result shows."""
        return self._select("1 ORDER BY created DESC LIMIT ?", newest, whole=False)[::-1]

    def latest_sent(self, kind: str | None = None, cwd: str | None = None) -> Record | None:
        condition = "kind = coalesce(?, kind) AND cwd = coalesce(?, cwd) AND conversation NOT NULL"
        found = self._select(f"sent AND {condition} ORDER BY created DESC LIMIT 1", kind, cwd)
        return found[0] if found else None

    def check(self) -> None:
        with self._explained():
            if (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> "Ledger":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
