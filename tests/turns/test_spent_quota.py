"""What is remembered of a spent quota, and when a reading lifts the refusal."""

# ruff: noqa: F811 (the fixtures are imported)

import time

import pytest
from support.capacity import usage
from support.helpers import SONNET, refusal
from support.scripted_turns import make_plan, owners  # noqa: F401

from foreman.ledger.quota import Spent
from foreman.system.waiting import CancelToken
from foreman.turns import quota


@pytest.fixture
def ledger(owners):
    owners.ledger.quota.note_spent(Spent(SONNET, time.time() + 3600, checked=0))
    return owners.ledger


def test_a_reading_with_room_makes_us_forget_the_spent_quota(agy, ledger):
    agy.configure(usage=usage((0.5, 1), (0.5, 1)))
    quota.refuse_if_spent(make_plan(), ledger, CancelToken())
    assert ledger.quota.spent(SONNET, time.time()) is None


def test_a_reading_without_the_models_window_refuses_and_serves_the_next_turn_too(agy, ledger):
    agy.configure(usage=usage((0.5, 1)))
    for _ in range(2):
        error = refusal(quota.refuse_if_spent, make_plan(), ledger, CancelToken())
        assert error.code == "quota_exhausted"
    assert len([start for start in agy.starts if "/usage" in start["argv"]]) == 1


@pytest.mark.parametrize(
    ("options", "changes", "remembered"),
    [
        ({}, {}, [SONNET]),
        ({}, {"sent": False}, []),
        ({}, {"model": None}, []),
        ({"inherit_auth": True}, {}, []),
    ],
)
def test_only_a_sent_turn_on_the_subscription_teaches_a_reset(owners, options, changes, remembered):
    record = make_plan(**options).to_record()
    record = record._replace(sent=True, details={"resets_at": time.time() + 3600})
    quota.learn_from(record._replace(**changes), owners.ledger)
    rows = owners.ledger.execute("SELECT model FROM spent_quota")
    assert [row[0] for row in rows] == remembered
