"""How a turn ends, and what its record says of it in each state."""

import pytest

from foreman.errors import ForemanError
from foreman.model.details import Activity
from foreman.model.turn import TurnRecord, ending_for


def test_a_turn_that_nothing_stopped_is_delivered():
    assert ending_for(None, sent=True) == "delivered"


@pytest.mark.parametrize(
    ("code", "if_sent", "if_unsent"),
    [
        ("cancelled", "cancelled", "cancelled"),
        ("check_failed", "rejected", "refused"),
        ("marker_missing", "unconfirmed", "refused"),
        ("model_substituted", "unconfirmed", "refused"),
        ("permission_required", "blocked", "refused"),
        ("agy_exited", "failed", "refused"),
    ],
)
def test_the_ending_follows_from_the_error_and_the_send(code, if_sent, if_unsent):
    error = ForemanError(code, "It stopped.")
    assert ending_for(error, sent=True) == if_sent
    assert ending_for(error, sent=False) == if_unsent


@pytest.mark.parametrize(
    ("state", "status"),
    [("accepted", "running"), ("waiting", "blocked"), ("rejected", "rejected")],
)
def test_a_turn_under_way_is_running_unless_it_waits_for_a_person(state, status):
    assert TurnRecord("a", "run", state).status == status


@pytest.mark.parametrize(
    ("state", "sent", "counts"),
    [("reserved", False, True), ("failed", True, True), ("refused", False, False)],
)
def test_only_a_turn_that_ended_unsent_is_as_if_never_asked_for(state, sent, counts):
    assert TurnRecord("a", "run", state, sent=sent).is_or_may_be_sent is counts


def test_the_records_last_change_stands_in_until_the_worker_takes_a_step():
    record = TurnRecord("a", "run", updated=5)
    step = Activity(at=3, steps=2, last_action="view_file(a)")
    assert record.activity == Activity(at=5, steps=0, last_action=None)
    assert record._replace(details={"activity": step}).activity == step
