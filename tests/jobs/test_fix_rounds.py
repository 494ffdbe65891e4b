"""A fix round is a turn of its own, and shares nothing with the turn before but agy."""

import os
import time

import pytest
from support.helpers import SONNET, make_repository, until

import foreman
from foreman.jobs import locks
from foreman.ledger.quota import Spent
from foreman.ledger.store import Ledger


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository()
    agy.configure(script=[["touch wrong"], ["touch ok"]])


def test_quota_that_is_spent_during_a_check_ends_the_job_as_rejected(agy):
    def spend_quota(event):
        if event.stage == "checking" and agy.prompts:
            with Ledger() as ledger:
                ledger.quota.note_spent(Spent(SONNET, time.time() + 3600, time.time()))

    options = {"model": SONNET, "check": "test -f ok", "report": "../report.md"}
    result = foreman.run("x", name="job", progress=spend_quota, **options)
    assert (result.status, result.code, result.sent) == ("rejected", "check_failed", True)
    assert "No fix round was started. agy said that the quota" in result.message
    assert result.report == os.path.abspath("../report.md")
    assert len(agy.prompts) == 1
    assert foreman.status("job") == result


def test_a_fix_round_that_is_refused_does_not_say_that_the_task_was_never_sent(agy):
    def let_a_merge_begin(event):
        if event.stage == "fixing":
            with Ledger() as ledger:
                held.append(locks.try_lock(ledger.find_job("job").id))

    held = []
    options = {"name": "job", "worktree": True, "check": "test -f ok"}
    result = foreman.run("x", progress=let_a_merge_begin, **options)
    held[0].release()
    assert (result.code, result.sent) == ("check_failed", True)
    assert "Its fix round was not sent: job is being merged." in result.message
    assert result.read_report()
    assert foreman.status("job").id == result.id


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


@pytest.mark.parametrize("wait_for_quota", [True, False])
def test_a_line_whose_fix_round_waits_for_quota_goes_on_after_the_reset(agy, wait_for_quota):
    def spend_quota(event):
        if event.stage == "checking" and len(agy.prompts) == 1:
            with Ledger() as ledger:
                ledger.quota.note_spent(Spent(SONNET, time.time() + 1.5, time.time()))

    options = {"model": SONNET, "check": "test -f ok", "wait_for_quota": wait_for_quota}
    (result,) = foreman.batch(["x"], name="night", progress=spend_quota, **options)
    if not wait_for_quota:
        until(lambda: time.time() > result.details.get("resets_at", 0))
        (result,) = foreman.batch(resume="night")
    assert result.delivered
    assert len(agy.prompts) == 2
