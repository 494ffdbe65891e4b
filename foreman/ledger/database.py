"""The SQLite file: opening it, migrating it, and turning values into cells and back."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

from foreman import files
from foreman.errors import ForemanError
from foreman.ledger import migrations
from foreman.ledger.migrations import MIGRATIONS
from foreman.system import paths

_BUSY_SECONDS = 60


def to_cell(value: Any) -> Any:
    """Convert a value for SQLite. Text that is not UTF-8, such as a path, is stored as bytes."""
    if isinstance(value, Mapping):
        if not value:
            return None
        return json.dumps(dict(value), default=dict)
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")
    return value


def from_cell(stored: Any) -> Any:
    """Undo what `to_cell` does to text."""
    if type(stored) is bytes:
        return stored.decode(errors="surrogatepass")
    return stored


class Database:
    """One connection, for one thread."""

    def __init__(self) -> None:
        self.path = paths.state_dir() / "ledger.sqlite3"
        with self._explaining_errors():
            paths.state_folder()
            self._create_file()
            self._db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            try:
                self._migrate()
                self._db.execute("PRAGMA synchronous = NORMAL")
            except BaseException:
                self._db.close()
                raise

    def _create_file(self) -> None:
        # Not open() and close(): that would drop the locks of this process's connections.
        if not self.path.exists():
            with files.Lock(paths.state_dir(), wait=True):
                if not self.path.exists():
                    draft = self.path.with_suffix(".new")
                    draft.touch(0o600)
                    os.replace(draft, self.path)
        if not self.path.is_file():
            raise OSError(0, "Not a regular file")

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        self._db.create_function("inline_task", 1, migrations.inline_task)
        with files.Lock(paths.state_dir(), wait=True):
            self._db.execute("PRAGMA journal_mode = WAL")
            for number in range(self._version(), len(MIGRATIONS)):
                script = f"{MIGRATIONS[number]} PRAGMA user_version = {number + 1};"
                self._db.executescript(f"BEGIN IMMEDIATE; {script} COMMIT;")

    def _version(self) -> int:
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            detail = f"{self.path} was written by a newer release (format {version})."
            raise ForemanError("state_error", detail, "Upgrade agy-foreman.")
        return version

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise ForemanError("state_error", f"Can't use {self.path}: {reason}.") from error
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):  # our bug, not the file's
            raise
        except sqlite3.DatabaseError as error:
            detail = f"{self.path} is corrupt ({error}) and was left as it is."
            advice = "Restore it from a backup, or move it aside to start afresh."
            raise ForemanError("state_error", detail, advice) from error

    def execute(self, statement: str, *values: Any) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._explaining_errors():
            return self._db.execute(statement, _cells(values)).fetchall()

    def upsert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Iterable[Iterable[Any]],
        *,
        key: str = "id",
        updated: Sequence[str] | None = None,
    ) -> None:
        """Add rows. Where one with that `key` exists, write its `updated` columns, or else all."""
        slots = ", ".join("?" * len(columns))
        assignments = ", ".join(f"{column} = excluded.{column}" for column in updated or columns)
        statement = (
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots}) "
            f"ON CONFLICT ({key}) DO UPDATE SET {assignments}"
        )
        with self._explaining_errors():
            self._db.executemany(statement, (_cells(row) for row in rows))

    def update(self, table: str, id: str, cells: Mapping[str, Any]) -> None:
        """Write some cells of one row."""
        assignments = ", ".join(f"{column} = ?" for column in cells)
        self.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", *cells.values(), id)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the statements inside one change, which no other writer can come between."""
        if self._db.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self._explaining_errors(), self._db:
            yield

    @contextmanager
    def durably(self) -> Iterator[None]:
        """Make the writes inside wait for the disk."""
        self.execute("PRAGMA synchronous = FULL")
        try:
            yield
        finally:
            self.execute("PRAGMA synchronous = NORMAL")

    def check(self) -> None:
        """Raise if the file is corrupt."""
        with self._explaining_errors():
            finding = self._db.execute("PRAGMA quick_check(1)").fetchone()[0]
            if finding != "ok":
                raise sqlite3.DatabaseError(finding)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _cells(values: Iterable[Any]) -> list[Any]:
    return [to_cell(value) for value in values]
