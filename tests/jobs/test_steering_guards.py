"""When `steer` and `approve` send nothing, and what they wait for."""

import pytest
from support.helpers import UUID, refusal
from support.stored_turns import add_job, add_turn, running, stored_turn

import foreman
from foreman.jobs import steering, watching
from foreman.model.result import result_of
from foreman.system.waiting import CancelToken

pytestmark = pytest.mark.usefixtures("agy")


def test_a_queued_line_can_be_neither_approved_nor_steered():
    add_job("aa", state="queued")
    assert "not waiting for a permission" in refusal(foreman.approve, "job-aa").detail
    assert "no conversation to steer" in refusal(foreman.steer, "job-aa", "x").detail


def test_a_grant_is_given_only_to_a_turn_that_waits_for_it():
    add_turn("aa", "cancelled", code="cancelled", details={"grant": ["command(git push)"]})
    assert "not waiting for a permission" in refusal(foreman.approve, "aa").detail


def test_nothing_is_approved_where_no_narrow_rule_fits():
    add_turn("aa", "blocked", code="permission_required", details={"grant": []})
    assert "No narrow rule" in refusal(foreman.approve, "aa").detail


def test_steering_notices_that_the_supervisor_died_before_sending(monkeypatch):
    monkeypatch.setattr(steering, "_START_SECONDS", 0)
    add_turn("aa", "reserved")
    stopped = refusal(foreman.steer, "aa", "x")
    assert stopped.detail == "aa has no conversation to steer: it is refused."


def test_steering_waits_for_a_turn_that_is_starting(monkeypatch):
    turn = add_turn("aa", "reserved")
    steps = [turn._replace(state=state) for state in ("reserved", "launched", "sending", "sending")]
    done = turn._replace(state="delivered", sent=True, conversation=UUID)

    def take_a_step(ledger):
        ledger.turns.save(steps.pop(0) if steps else done)

    monkeypatch.setattr(steering, "settle_orphans", take_a_step)
    monkeypatch.setattr(steering, "dispatch", lambda command, follow_up, *_, **__: follow_up)
    assert foreman.steer("aa", "x").resume == "aa"
    assert not stored_turn("aa").cancel_asked


def test_cancelling_a_caller_whose_job_was_steered_stops_the_new_turn(monkeypatch):
    first = result_of(add_turn("aa", "cancelled", code="cancelled"))
    wait = watching.wait

    def cancel_and_wait(id, cancel):
        cancel.cancel()
        return wait(id, cancel=cancel)

    monkeypatch.setattr(watching, "wait", cancel_and_wait)
    with running("bb", job="aa"):
        last = steering.wait_through_steering(first, CancelToken())
    assert (last.id, last.status) == ("bb", "cancelled")
