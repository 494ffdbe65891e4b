"""The tables of quota: the readings over time, and the models whose quota agy called spent."""

from collections.abc import Sequence
from typing import NamedTuple

from foreman.antigravity_native.releases import without_effort
from foreman.ledger.database import Database

THIS_MACHINE = ""
KEPT_DAYS = 400
KEPT_READINGS = 20_000  # for each window
_SECONDS_A_DAY = 86400

_DELETE_OLD_READINGS = """
DELETE FROM readings WHERE machine = ?1 AND window = ?2 AND taken <= max(?3, coalesce(
    (SELECT taken FROM readings WHERE machine = ?1 AND window = ?2 ORDER BY taken DESC LIMIT ?4, 1),
    0))
"""


class Reading(NamedTuple):
    """How much of one quota window was left at one moment. Its fields are the table's columns."""

    machine: str
    window: str
    taken: float
    remaining: float
    resets_at: float | None


class Spent(NamedTuple):
    """A model whose quota agy called spent. Its fields are the table's columns."""

    model: str
    resets_at: float
    checked: float  # when a /usage reading last failed to show room


class Quota:
    """Reads and writes what is known about the quota."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, readings: Sequence[Reading]) -> None:
        """Store readings, and drop those of the same windows that are too old or too many."""
        newest = {(reading.machine, reading.window): reading.taken for reading in readings}
        with self._database.transaction():
            key = "machine, window, taken"
            self._database.upsert("readings", Reading._fields, readings, key=key)
            for (machine, window), taken in newest.items():
                oldest = taken - KEPT_DAYS * _SECONDS_A_DAY
                self._database.execute(_DELETE_OLD_READINGS, machine, window, oldest, KEPT_READINGS)

    def readings(self, machine: str = THIS_MACHINE, since: float = 0) -> list[Reading]:
        """List a machine's readings, by window and then oldest first."""
        statement = "SELECT * FROM readings WHERE machine = ? AND taken >= ? ORDER BY window, taken"
        return [Reading(*row) for row in self._database.execute(statement, machine, since)]

    def spent(self, model: str, now: float) -> Spent | None:
        """Find the quota error that still holds for this model. Its efforts share one quota."""
        statement = "SELECT * FROM spent_quota WHERE resets_at > ? ORDER BY resets_at DESC"
        for row in self._database.execute(statement, now):
            entry = Spent(*row)
            if without_effort(entry.model) == without_effort(model):
                return entry
        return None

    def note_spent(self, spent: Spent) -> None:
        self._database.upsert("spent_quota", Spent._fields, [spent], key="model")

    def note_room(self, spent: Spent) -> None:
        """Forget a quota error, since a reading has shown room again."""
        self._database.execute("DELETE FROM spent_quota WHERE model = ?", spent.model)
