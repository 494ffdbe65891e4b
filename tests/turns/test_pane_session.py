"""What one look at a pane finds, and what a launch's marker says of it."""

# ruff: noqa: F811 (the fixtures are imported)

import os

import pytest
from support.helpers import UUID, refusal
from support.scripted_turns import (  # noqa: F401
    BUSY,
    EXPECTED,
    IDLE,
    PID,
    RULE,
    footer,
    make_plan,
    marker_of,
    scripted,
)

from foreman import files
from foreman.errors import ForemanError
from foreman.system import paths
from foreman.turns import leases
from foreman.turns.interactive.session import Session
from foreman.turns.launch import live_launches

SURVEY = ("How's the CLI experience so far? Help us improve:", "[1] Good  [0] Skip")


@pytest.fixture
def plan(agy):
    return make_plan()


@pytest.fixture
def session(plan, scripted):
    session = Session.start(plan)
    yield session
    session.launch.close()


def test_the_marker_names_the_pane_from_its_start(plan, scripted, session):
    assert marker_of(plan)["pane"] == scripted.record
    assert marker_of(plan)["session"] == PID


def test_a_pane_that_cannot_be_opened_leaves_no_launch(plan, monkeypatch):
    def fail(_kind, _spec):
        raise ForemanError("agy_failed", "Can't start agy.")

    monkeypatch.setattr("foreman.panes.opening.open_pane", fail)
    assert refusal(Session.start, plan).code == "agy_failed"
    assert live_launches() == []


def test_the_login_link_is_never_kept(scripted, session):
    scripted.draw("Your browser should open", "https://login.invalid/secret")
    session.observe(None)
    assert "secret" not in session.screen_text


def test_the_start_of_a_configured_glyph_is_no_other_glyph(plan, scripted):
    session = Session.start(plan._replace(intent=plan.intent._replace(glyph="λ > ")))
    scripted.draw(RULE, "λ >", RULE, footer())
    session.observe(None)
    session.launch.close()
    assert session.other_glyph is None


def test_an_error_in_our_own_composer_is_no_other_glyph(scripted, session):
    scripted.draw(RULE, "> Unknown command: /x", RULE, footer())
    session.observe(None)
    assert session.other_glyph is None


def test_a_new_conversation_is_locked_and_put_in_the_marker_once(plan, scripted, session):
    scripted.take_request(EXPECTED.request)
    session.observe(EXPECTED)
    assert files.is_locked(leases.lock_file("conversations", UUID))
    assert marker_of(plan)["conversation"] == UUID
    marker = paths.state_dir() / "live" / plan.launch_id
    os.utime(marker, (1, 1))
    session.observe(EXPECTED)
    assert marker.stat().st_mtime == 1


def test_an_earlier_turn_is_no_delivery_while_nothing_is_expected(scripted, session):
    scripted.take_request(EXPECTED.request)
    assert session.observe(None).delivery is None


@pytest.mark.parametrize(
    ("rows", "has_exited", "is_judged"),
    [
        (IDLE, False, True),
        ((*SURVEY, footer("esc to cancel")), False, True),
        (BUSY, False, False),
        (IDLE, True, False),
    ],
    ids=["idle", "survey", "busy", "exited"],
)
def test_the_process_is_judged_only_where_a_turn_could_begin_or_end(
    scripted, session, rows, has_exited, is_judged
):
    scripted.process = None
    scripted.draw(*rows)
    if has_exited:
        scripted.exit = ForemanError("agy_exited", "It exited.")
    assert bool(session.observe(None).mismatch) is is_judged


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pid": PID + 1}, "not ours"),
        ({"variables": {}}, "not ours"),
        ({"pid": PID + 1, "argv": ["bash"]}, "runs `bash`"),
    ],
)
def test_another_process_in_the_pane_is_a_mismatch(scripted, session, changes, words):
    assert session.observe(None).mismatch is None
    scripted.process = scripted.process._replace(**changes)
    mismatch = session.observe(None).mismatch
    assert mismatch.code == "process_mismatch"
    assert words in mismatch.detail


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [("process", None, "pane_lost"), ("session", "another", "conversation_changed")],
)
def test_a_pane_that_changes_after_the_request_is_no_longer_ours(
    scripted, session, name, value, code
):
    scripted.take_request(EXPECTED.request)
    scripted.draw(*IDLE)
    setattr(scripted, name, value)
    assert session.observe(EXPECTED).mismatch.code == code
