"""One request in a pane: what counts as sent, and what others can see while it runs."""

# ruff: noqa: F811 (the fixtures are imported)

import time

import pytest
from support.helpers import UUID, write
from support.scripted_turns import (  # noqa: F401
    BUSY,
    EXPECTED,
    IDLE,
    RULE,
    driver,
    footer,
    make_plan,
    marker_of,
    owners,
    run_turn,
    scripted,
)

from foreman.errors import ForemanError
from foreman.turns import leases
from foreman.turns.interactive.session import Session
from foreman.turns.interactive.turn import PaneTurn


def permission(command):
    return ("Requesting permission for:", f"  {command}", "> 1. Yes", "  2. No")


def test_a_request_that_went_in_without_enter_counts_as_sent(owners, scripted, driver):
    scripted.paste = scripted.take_request
    result = run_turn(make_plan(timeout=2), owners, driver).finish()
    assert (result.code, result.sent, scripted.enters) == ("timed_out", True, 0)


def test_an_enter_that_fails_may_have_arrived(owners, scripted, driver):
    def fail():
        raise ForemanError("pane_lost", "The key got no answer.")

    scripted.enter = fail
    result = run_turn(make_plan(), owners, driver).finish()
    assert (result.code, result.sent) == ("pane_lost", True)


def test_an_interruption_during_enter_is_raised_and_the_request_may_be_sent(
    owners, scripted, driver
):
    def interrupt():
        raise SystemExit

    scripted.enter = interrupt
    plan = make_plan()
    owner = owners.reserve(plan)
    driver.start(plan, owner)
    with pytest.raises(SystemExit):
        driver.send(owner, time.monotonic() + 600)
    assert owner.record.sent


def test_a_request_that_vanishes_after_enter_is_unrecorded(owners, scripted, driver):
    scripted.enter = lambda: scripted.draw(*BUSY)
    scripted.wait = lambda _timeout, _wake, wait=scripted.wait: wait(5)
    assert run_turn(make_plan(), owners, driver).finish().code == "request_unrecorded"


def test_a_report_that_appears_before_the_paste_stops_the_request(owners, scripted, driver):
    plan = make_plan(timeout=2)
    write(plan.report, "Someone else's.")
    result = run_turn(plan, owners, driver).finish()
    assert "exists already" in result.message
    assert scripted.pasted == []


def test_the_marker_has_the_request_before_enter(owners, scripted, driver):
    plan = make_plan(timeout=1)
    active = []
    scripted.enter = lambda: active.append(marker_of(plan)["active"])
    run_turn(plan, owners, driver)
    assert active == [{"request": scripted.pasted[0]}]


def test_a_dialog_that_nobody_can_answer_names_the_grant(owners, scripted, driver):
    scripted.script = {
        1: lambda: scripted.call("deploy now"),
        2: lambda: scripted.draw(*permission("deploy now")),
    }
    result = run_turn(make_plan(), owners, driver).finish()
    assert result.details["grant"] == ["command(deploy now)"]


def test_a_task_that_outlasts_the_reply_is_named_and_ended_with_agy(owners, scripted, driver):
    def finish_with_a_task():
        scripted.finish()
        scripted.draw(RULE, ">", RULE, "  ● make serve running", RULE, footer())

    scripted.script = {1: finish_with_a_task}
    result = run_turn(make_plan(grace=1), owners, driver).finish()
    assert result.delivered
    assert (result.details["stopped"], scripted.closed) == (["make serve running"], 1)


def test_the_ledger_follows_the_work_and_each_dialog_is_told_once(owners, scripted, driver):
    plan = make_plan()
    states = []

    def note_and_draw(*rows):
        def step():
            states.append(owners.stored(plan).state)
            scripted.draw(*rows)

        return step

    scripted.attended = True
    scripted.script = {
        1: lambda: scripted.call("one"),
        2: note_and_draw(*permission("one")),
        4: note_and_draw(*BUSY),
        6: note_and_draw(*permission("one")),
        8: note_and_draw(*permission("two")),
        10: scripted.finish,
    }
    run_turn(plan, owners, driver)
    assert states == ["accepted", "waiting", "accepted", "waiting"]
    assert ["two" in text for text in owners.said("waiting")] == [False, False, True]
    assert "one" in owners.stored(plan).activity["last_action"]


@pytest.mark.parametrize(("reported", "times"), [("permission_required", 0), ("question_asked", 1)])
def test_after_a_takeover_only_a_dialog_of_another_kind_is_told(owners, scripted, reported, times):
    plan = make_plan(timeout=600)
    owner = owners.sent(plan)
    owner.waiting(UUID, ForemanError(reported, "agy asks."))
    owners.events.clear()
    session = Session.start(plan)
    scripted.attended = True
    scripted.take_request(EXPECTED.request)
    scripted.draw(*permission("one"))
    scripted.script = {2: owner.controls.cancel.cancel}
    with pytest.raises(ForemanError):
        PaneTurn.adopt(owner, session).watch()
    session.launch.close()
    assert len(owners.said("waiting")) == times


def test_a_dialog_that_was_answered_before_the_takeover_is_cleared(owners, scripted):
    plan = make_plan(timeout=600)
    owner = owners.sent(plan)
    owner.waiting(UUID, ForemanError("permission_required", "agy asks."))
    session = Session.start(plan)
    scripted.take_request(EXPECTED.request)
    scripted.script = {1: scripted.finish}
    PaneTurn.adopt(owner, session).watch()
    session.launch.close()
    assert owners.stored(plan).state == "accepted"


def test_the_screen_is_saved_on_request_and_every_few_seconds(owners, scripted, driver):
    plan = make_plan()
    screen = leases.screen_path(plan.intent.id)
    saved = []

    def look():
        saved.append(screen.exists())
        screen.unlink(missing_ok=True)

    scripted.script = {
        1: look,
        2: lambda: leases.wake(leases.turn_folder(plan.intent.id)),
        3: look,
        9: look,
        10: scripted.finish,
    }
    run_turn(plan, owners, driver)
    assert saved == [False, True, True]


def test_agys_children_are_recorded_once_it_works(owners, scripted, driver):
    scripted.enter = lambda: scripted.draw(*IDLE)
    scripted.script = {1: scripted.take_request, 3: scripted.finish}
    run_turn(make_plan(), owners, driver)
    assert scripted.tracked_at == [1]
