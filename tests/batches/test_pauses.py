"""A batch stops or waits when the quota or the sign-in runs out."""

import time

from support.batches import backlog, batch_file, by_line
from support.helpers import SONNET, cli, until

import foreman
from foreman.batches import run


def test_no_more_lines_start_once_the_quota_is_exhausted(agy):
    ran = cli("batch", batch_file("[sim:quota]", "later"), "--jobs", 1)
    assert (ran.status, len(agy.prompts)) == (10, 1)
    assert by_line(ran)[1]["sent"] is False


def test_nothing_is_sent_to_a_model_out_of_quota_and_others_go_on(agy):
    agy.configure(quota_turns=1)
    assert [foreman.run("x").code for _ in range(2)] == [None, "quota_exhausted"]
    spent = foreman.run("x")
    assert (spent.code, spent.sent, len(agy.prompts)) == ("quota_exhausted", False, 2)
    assert foreman.run("x", ignore_quota=True).sent
    assert foreman.run("x", model=SONNET).sent


def test_a_reading_with_quota_left_lifts_the_refusal(agy):
    assert foreman.run("[sim:quota]").code == "quota_exhausted"
    assert foreman.run("x").delivered


def test_no_line_starts_once_the_quota_is_below_the_reserve(agy):
    agy.configure(quota_turns=4)
    ran = cli("batch", backlog(*"abcd"), "--reserve", 60)
    assert (ran.status, len(agy.prompts)) == (10, 2)
    assert "below the reserve" in ran.out


def test_a_sleeping_batch_says_why_and_can_be_cancelled(agy):
    cli("batch", backlog("[sim:quota]", "b"), "--name", "n", "--wait-for-quota", "--detach")
    until(lambda: "sleeping until" in cli("status").out)
    assert "is spent" in foreman.status("n").message
    assert foreman.cancel("n").status == "cancelled"


def test_a_suspend_does_not_prolong_the_wait(agy, monkeypatch):
    """The wall clock jumps two hours while the monotonic one goes on as before."""
    monkeypatch.setattr(run, "LONGEST_SLEEP", 0.1)
    now = time.time

    def suspend(event):
        if event.stage == "sleeping":
            monkeypatch.setattr(time, "time", lambda: now() + 7200)

    (result,) = foreman.batch(["[sim:quota]"], wait_for_quota=True, progress=suspend)
    assert result.delivered
    assert len(agy.prompts) == 2


def test_a_lost_sign_in_stops_the_batch_and_resume_goes_on(agy):
    agy.configure(fault="signed_out_midway")
    cli("batch", backlog(*"abc"), "--name", "n")
    assert len(agy.prompts) == 1
    agy.configure(fault="")
    assert cli("batch", "--resume", "n").status == 0
