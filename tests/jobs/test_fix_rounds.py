"""A fix round is a turn of its own, and shares nothing with the turn before but agy."""

import time

import pytest
from support.helpers import SONNET, make_repository

import foreman
from foreman.ledger.quota import Spent
from foreman.ledger.store import Ledger


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository()
    agy.configure(script=[["touch wrong"], ["touch ok"]])


def test_quota_that_is_spent_during_a_check_refuses_the_fix_round_unsent(agy):
    def spend_quota(event):
        if event.stage == "checking" and agy.prompts:
            with Ledger() as ledger:
                ledger.quota.note_spent(Spent(SONNET, time.time() + 3600, time.time()))

    result = foreman.run("x", name="job", model=SONNET, check="test -f ok", progress=spend_quota)
    assert (result.status, result.code, result.sent) == ("refused", "quota_exhausted", False)
    assert (result.response, result.usage) == (None, None)
    assert len(agy.prompts) == 1
    assert foreman.status("job").code == "check_failed"


def test_a_workers_refused_task_shows_nothing_of_the_task_before(agy):
    with foreman.Worker.launch(model=SONNET) as worker:
        assert worker.assign("one").delivered
        with Ledger() as ledger:
            ledger.quota.note_spent(Spent(SONNET, time.time() + 3600, time.time()))
        refused = worker.assign("two")
    assert (refused.status, refused.sent, refused.response) == ("refused", False, None)


def test_an_interrupt_during_the_checks_keeps_the_list_of_changes(agy):
    def interrupt(event):
        if event.stage == "checking" and agy.prompts:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        foreman.run("x", name="job", worktree=True, check="test -f ok", progress=interrupt)
    result = foreman.status("job")
    assert (result.status, result.details["changed"]) == ("cancelled", ["wrong"])
    assert result.details["worktree"]["branch"] == "agy/job"
