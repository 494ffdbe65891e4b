"""Stored quota readings."""

from foreman.ledger import quota
from foreman.ledger.store import Ledger


def test_stored_readings_are_bounded(agy, monkeypatch):
    monkeypatch.setattr(quota, "KEPT_READINGS", 3)
    with Ledger() as ledger:
        for taken in range(1, 6):
            ledger.quota.add([quota.Reading("", "w", taken, 50, None)])
        assert [one.taken for one in ledger.quota.readings()] == [3, 4, 5]
