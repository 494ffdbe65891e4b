"""A line that `cancel` has taken out of its batch is not sent."""

from support.batches import backlog

import foreman
from foreman.jobs import dispatch

LINE = {"task": "x", "name": "line"}


def test_a_line_that_is_cancelled_while_it_is_being_planned_is_not_sent(agy, monkeypatch):
    plan_job_turn = dispatch.plan_job_turn

    def cancel_and_plan(*arguments):
        assert foreman.cancel("line").status == "cancelled"
        return plan_job_turn(*arguments)

    monkeypatch.setattr(dispatch, "plan_job_turn", cancel_and_plan)
    (result,) = foreman.batch(backlog(LINE))
    assert (result.status, result.sent, agy.prompts) == ("cancelled", False, [])


def test_a_cancelled_line_can_still_be_run_by_hand(agy):
    foreman.batch(backlog(LINE))
    foreman.cancel("line")
    assert foreman.run("x", name="line").delivered
    assert foreman.status("line").delivered
