"""Starting, proving, keeping and restarting the agy in a pane."""

# ruff: noqa: F811 (the fixtures are imported)

from types import SimpleNamespace

import pytest
from support.helpers import SONNET, SONNET_LABEL, refusal
from support.scripted_turns import (  # noqa: F401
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

from foreman.agy import labels
from foreman.errors import ForemanError
from foreman.system.waiting import NO_LIMIT
from foreman.turns import leases
from foreman.turns.interactive import readiness
from foreman.turns.interactive.session import Session

OTHER_LABEL = "Gemini 3.8 Flash (High)"
NO_AUTO = "auto mode is unavailable because the terminal sandbox is off"


def leave_idle(driver, scripted):
    """Return the thread that reads the pane."""
    driver.idle()
    assert scripted.has_reader.wait(5)
    return scripted.readers[0]


@pytest.mark.parametrize(
    ("change", "starts"),
    [
        (lambda plan: plan, 1),
        (lambda plan: plan.at_level("auto"), 1),  # the level that agy granted stays
        (lambda plan: plan._replace(launch_id="abc123"), 2),
        (lambda plan: plan._replace(variables={"VIRTUAL_ENV": "/venv"}), 2),
    ],
    ids=["same", "level", "launch", "variables"],
)
def test_agy_is_restarted_and_announced_only_for_another_launch_or_environment(
    owners, scripted, driver, change, starts
):
    plan = make_plan()
    owner = owners.reserve(plan)
    driver.start(plan, owner)
    driver.start(change(plan), owner)
    assert (scripted.opened, scripted.closed) == (starts, starts - 1)
    assert len(owners.said("launched")) == starts


def test_an_agy_that_exits_between_turns_is_started_again(scripted, driver):
    plan = make_plan()
    driver.open(plan)
    scripted.exit = ForemanError("agy_exited", "It exited.")
    leave_idle(driver, scripted).join(5)
    assert driver.open(plan)


@pytest.mark.parametrize("step", ["open", "close"])
def test_no_reader_is_left_on_a_pane_that_is_used_again_or_closed(scripted, driver, step):
    plan = make_plan()
    driver.open(plan)
    reader = leave_idle(driver, scripted)
    driver.idle()
    if step == "open":
        driver.open(plan)
    else:
        driver.close()
    assert not reader.is_alive()


def test_an_idle_agy_has_no_request_in_flight(owners, scripted, driver):
    plan = make_plan()
    scripted.script = {1: scripted.finish}
    result = run_turn(plan, owners, driver).finish()
    assert result.details["level"] == "rules"
    driver.idle()
    assert marker_of(plan)["active"] is None


def test_auto_mode_that_was_asked_for_is_never_given_up(scripted, driver):
    plan = make_plan().at_level("auto")
    scripted.log_at_start = NO_AUTO
    driver.open(plan._replace(grants=plan.grants._replace(asked_mode="auto")))
    assert refusal(driver.prove, NO_LIMIT).code == "mode_unavailable"
    assert scripted.opened == 1


def test_a_failed_restart_without_auto_is_reported_as_it_is(owners, scripted, driver, monkeypatch):
    def open_once(kind, spec):
        if scripted.opened:
            raise ForemanError("agy_failed", "Can't start agy.")
        return scripted.open(kind, spec)

    monkeypatch.setattr("foreman.panes.opening.open_pane", open_once)
    scripted.log_at_start = NO_AUTO
    assert run_turn(make_plan().at_level("auto"), owners, driver).finish().code == "agy_failed"


@pytest.mark.parametrize(
    ("rows", "label"),
    [
        ((RULE, "> half a thought", RULE, footer("")), SONNET_LABEL),
        (("Do you trust the contents of this project?", footer()), None),
    ],
    ids=["composer", "dialog"],
)
def test_a_refusal_keeps_the_screen_and_the_label_under_a_composer(
    owners, scripted, driver, rows, label
):
    plan = make_plan()
    scripted.draw(*rows)
    run_turn(plan, owners, driver).finish()
    assert leases.screen_path(plan.intent.id).read_text() == "\n".join(rows)
    assert owners.stored(plan).footer == label


def test_a_proven_label_is_kept_if_the_footer_changes_after_the_paste(owners, scripted, driver):
    plan = make_plan()
    scripted.paste = lambda _text: scripted.draw(RULE, ">", RULE, footer(label=OTHER_LABEL))
    assert run_turn(plan, owners, driver).finish().code == "model_substituted"
    assert owners.stored(plan).footer == SONNET_LABEL


def test_a_starting_agy_shows_its_screen_on_request_and_can_be_cancelled(owners, scripted, driver):
    plan = make_plan()
    id = plan.intent.id
    saved = []

    def look_and_wake():
        saved.append(leases.screen_path(id).exists())
        leases.wake(leases.turn_folder(id))

    def cancel():
        owners.ledger.turns.request_cancel(id)
        look_and_wake()

    scripted.draw("Loading")
    scripted.script = {1: look_and_wake, 2: cancel}
    assert run_turn(plan, owners, driver).finish().code == "cancelled"
    assert saved == [False, True]


def test_a_strange_glyph_in_a_half_drawn_frame_refuses_nothing(scripted, driver):
    scripted.draw(RULE, "$", RULE, footer(), finished=False)
    scripted.script = {1: lambda: scripted.draw(*IDLE)}
    driver.open(make_plan())
    assert driver.prove(NO_LIMIT) == SONNET_LABEL


def test_proving_an_admitted_model_stores_no_capture(driver):
    driver.open(make_plan())
    driver.prove(NO_LIMIT)
    assert labels.captures() == {}


@pytest.mark.parametrize(
    ("rows", "suggests_capture"),
    [
        ((RULE, ">", RULE, footer(label=OTHER_LABEL)), True),
        (("⚠ Warning", "  That model is gone.", "", *IDLE[:3], footer(label=OTHER_LABEL)), False),
        (("Loading",), False),
    ],
    ids=["another label", "a fallback", "no label"],
)
def test_a_capture_is_suggested_only_for_a_label_that_may_be_a_new_name(
    scripted, rows, suggests_capture
):
    plan = make_plan()
    session = Session.start(plan)
    scripted.draw(*rows)
    session.observe(None)
    session.launch.close()
    machine = SimpleNamespace(models=lambda fresh: {SONNET: SONNET_LABEL})
    fault = ForemanError("model_substituted", "Another model.")
    explained = readiness.explain_refusal(fault, session, plan, machine)
    assert ("If agy renamed it" in str(explained)) is suggests_capture
