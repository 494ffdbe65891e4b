"""Who supervises a dispatch, and how its caller follows a supervisor."""

import pytest
from support.stored_turns import add_turn, running, stored_turn

import foreman
from foreman.jobs import detach
from foreman.jobs.dispatch import dispatch
from foreman.model.assignment import Assignment
from foreman.model.events import Controls, Event
from foreman.model.result import result_of
from foreman.model.turn import TurnRecord
from foreman.panes import kinds

pytestmark = pytest.mark.usefixtures("agy")
ACCEPTED = Event("aa", "accepted", "")
REPEATED = Event("aa", "repeated", "")


@pytest.fixture
def supervisor_says(monkeypatch):
    """Stand in for the supervisor's process. An exception among its messages is raised."""

    def script(*messages):
        def spawn(*_):
            for message in messages:
                if isinstance(message, BaseException):
                    raise message
                yield message

        monkeypatch.setattr(detach, "spawn", spawn)

    return script


def hand_off(*, cancelled=False, **options):
    controls = Controls()
    if cancelled:
        controls.cancel.cancel()
    return dispatch("run", Assignment(task="x", pane="herdr", **options), controls)


@pytest.mark.parametrize(
    ("command", "pane", "answer"),
    [("run", "herdr", "theirs"), ("run", "pty", "ours"), ("ask", "herdr", "ours")],
)
def test_only_a_run_that_a_person_can_attend_gets_a_supervisor(
    supervisor_says, monkeypatch, command, pane, answer
):
    monkeypatch.setattr(kinds, "default_kind", lambda: pane)
    requested = Assignment(task="x", name="n")
    add_turn("ours", kind=command, name="n", fingerprint=requested.fingerprint())
    supervisor_says(result_of(TurnRecord("theirs", "run", "delivered")))
    assert dispatch(command, requested, Controls()).id == answer


def test_a_repeat_has_its_result_although_it_could_not_be_planned_again():
    requested = Assignment(task="x", name="n", pane="pty", after=["pruned"])
    add_turn("aa", name="n", fingerprint=requested.fingerprint())
    assert dispatch("run", requested, Controls()).id == "aa"


def test_a_name_whose_supervisor_died_before_sending_is_free_again():
    add_turn("aa", "reserved", name="n")
    assert foreman.run("x", name="n").delivered


def test_a_detached_caller_returns_once_the_request_is_accepted(supervisor_says):
    supervisor_says(ACCEPTED, AssertionError("the caller went on listening"))
    with running("aa"):
        assert hand_off(detach=True).status == "running"


def test_a_caller_that_waits_does_not_take_a_pending_result_for_the_last(supervisor_says):
    turn = add_turn("aa")
    supervisor_says(REPEATED, result_of(turn._replace(state="accepted")))
    assert hand_off().status == "delivered"


@pytest.mark.parametrize(
    ("messages", "state"), [([], "accepted"), ([REPEATED], "accepted"), ([ACCEPTED], "cancelled")]
)
def test_an_interrupt_cancels_only_the_callers_own_turn(supervisor_says, messages, state):
    supervisor_says(*messages, KeyboardInterrupt())
    with running("aa"), pytest.raises(KeyboardInterrupt):
        hand_off()
    assert stored_turn("aa").state == state


@pytest.mark.parametrize(("event", "status"), [(REPEATED, "running"), (ACCEPTED, "cancelled")])
def test_an_early_cancel_reaches_only_the_callers_own_turn(supervisor_says, event, status):
    supervisor_says(None, event)
    with running("aa"):
        assert hand_off(cancelled=True).status == status
