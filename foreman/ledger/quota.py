"""The tables of quota: the readings over time, and the models whose quota agy called spent."""

from collections.abc import Sequence
from typing import NamedTuple

from foreman.antigravity_native.releases import without_effort
from foreman.ledger.database import Database

THIS_MACHINE = ""
KEPT_DAYS = 400
KEPT_READINGS = 20_000  # for each window


class Reading(NamedTuple):
    machine: str
    window: str
    taken: float
    remaining: float
    resets_at: float | None


class Spent(NamedTuple):
    model: str
    resets_at: float
    checked: float  # when a /usage reading last failed to show room


class Quota:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, readings: Sequence[Reading]) -> None:
        """Store readings, and drop those of the same windows that are past the bound."""
        window = "machine = ?1 AND window = ?2"
        nth_newest = f"SELECT taken FROM readings WHERE {window} ORDER BY taken DESC LIMIT ?4, 1"
        past_bound = f"taken <= max(?3, coalesce(({nth_newest}), 0))"
        newest = {(one.machine, one.window): one.taken for one in readings}
        with self._database.transaction():
            self._database.insert("readings", Reading._fields, readings)
            for key, taken in newest.items():
                bounds = taken - KEPT_DAYS * 86400, KEPT_READINGS
                statement = f"DELETE FROM readings WHERE {window} AND {past_bound}"
                self._database.execute(statement, *key, *bounds)

    def readings(self, machine: str = THIS_MACHINE, since: float = 0) -> list[Reading]:
        """By window, and then oldest first."""
        statement = "SELECT * FROM readings WHERE machine = ? AND taken >= ? ORDER BY window, taken"
        return list(map(Reading._make, self._database.execute(statement, machine, since)))

    def spent(self, model: str, now: float) -> Spent | None:
        """Find the error that still stands for this model. Its efforts share one quota."""
        statement = "SELECT * FROM spent_quota WHERE resets_at > ? ORDER BY resets_at DESC"
        entries = map(Spent._make, self._database.execute(statement, now))
        family = without_effort(model)
        return next((one for one in entries if without_effort(one.model) == family), None)

    def note_spent(self, spent: Spent) -> None:
        self._database.insert("spent_quota", Spent._fields, [spent])

    def note_room(self, spent: Spent) -> None:
        self._database.execute("DELETE FROM spent_quota WHERE model = ?", spent.model)
