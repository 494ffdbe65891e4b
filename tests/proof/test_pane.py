"""What the pane proof objects to, what it says, and how long each objection may last."""

import pytest
from support.helpers import SONNET_LABEL

from foreman.antigravity_native.footer import Footer
from foreman.antigravity_native.screen import ScreenReading
from foreman.errors import ForemanError
from foreman.proof.pane import ExpectedScreen, composer_objection, process_error, screen_objection
from foreman.proof.patience import Patience
from foreman.system.processes import Process

PATIENCE = Patience()


def showing(*cells):
    return ScreenReading("idle", finished=True, footer=Footer("? for shortcuts", cells), draft="")


IDLE = showing(SONNET_LABEL)


def objection_to(screen, auto="undecided", **wanted):
    return screen_objection(screen, ExpectedScreen([SONNET_LABEL], **wanted), PATIENCE, auto)


def test_only_a_follow_up_may_be_typed_beside_a_plan_that_waits_for_review():
    review = IDLE._replace(state="question")
    assert objection_to(review, follow_up=True) is None
    assert objection_to(review).error.code == "question_asked"


@pytest.mark.parametrize(
    ("screen", "says", "seconds"),
    [
        (IDLE._replace(footer=None), "a custom status line", PATIENCE.unclear),
        (showing(), "names no model", PATIENCE.label),
        (showing("Other")._replace(fallback="Using Other"), '"Using Other"', PATIENCE.decisive),
    ],
)
def test_a_footer_without_the_model_is_explained(screen, says, seconds):
    objection = objection_to(screen)
    assert says in objection.error.detail
    assert objection.patience == seconds


@pytest.mark.parametrize(("code", "is_given_time"), [("agy_failed", True), ("timed_out", False)])
def test_only_an_error_that_agy_retries_is_given_time_to_pass(code, is_given_time):
    objection = objection_to(IDLE._replace(notice=ForemanError(code, "It failed.")))
    assert (objection.patience > PATIENCE.decisive) is is_given_time


@pytest.mark.parametrize("mode", [None, "accept-edits"])
def test_a_mode_passes_if_it_or_none_was_asked_for(mode):
    assert objection_to(showing("accept-edits", SONNET_LABEL), mode=mode) is None


@pytest.mark.parametrize(
    ("mode", "auto", "says", "seconds"),
    [
        ("accept-edits", "undecided", "not grant accept-edits", PATIENCE.decisive),
        ("auto", "undecided", "never showed", PATIENCE.auto),
        ("auto", "timed out", "could not find out", PATIENCE.after_switches),
        ("auto", "withheld", "not grant Auto", PATIENCE.after_switches),
    ],
)
def test_a_missing_mode_is_waited_for_until_agy_has_decided(mode, auto, says, seconds):
    objection = objection_to(IDLE, auto, mode=mode)
    assert says in objection.error.detail
    assert objection.patience == seconds


@pytest.mark.parametrize(
    ("screen", "seconds"),
    [
        (IDLE._replace(state="other"), PATIENCE.unclear),
        (IDLE._replace(state="other", may_be_idle=True), PATIENCE.label),
        (IDLE._replace(finished=False), PATIENCE.unclear),
    ],
)
def test_an_empty_composer_is_not_enough_unless_agy_is_plainly_idle(screen, seconds):
    objection = composer_objection(screen, PATIENCE)
    assert (objection.error.code, objection.patience) == ("pane_not_ready", seconds)


def test_an_agy_that_is_pointed_at_another_repository_is_refused():
    error = process_error(Process(1, 0, ["agy"], "/project", {"GIT_DIR": "/other"}), True, None)
    assert error.code == "process_mismatch"
    assert "GIT_DIR" in error.detail
