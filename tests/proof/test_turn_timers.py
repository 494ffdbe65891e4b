"""What the turn's state machine waits for, for how long, and which error it then gives."""

import pytest
from support.helpers import SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row

from foreman.antigravity_native.footer import Footer
from foreman.antigravity_native.screen import ScreenReading
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge
from foreman.proof.pane import ExpectedScreen
from foreman.proof.turn import Enter, Finish, Observation, Paste, Turn, TurnSettings, Wait


def showing(label):
    footer = Footer("? for shortcuts", (label,))
    return ScreenReading("idle", finished=True, footer=footer, draft="")


IDLE = showing(SONNET_LABEL)
DRAFT = IDLE._replace(draft="x", composer_text="x")
BUSY = IDLE._replace(state="working", footer=Footer("esc to cancel", (SONNET_LABEL,)))
TRAY = IDLE._replace(background=("make serve",))
REVIEW = IDLE._replace(state="question")
ASKING = BUSY._replace(state="permission")
SPENT = ForemanError("quota_exhausted", "Spent.")
NOTICED = IDLE._replace(state="error", notice=SPENT)
EXITED = ForemanError("agy_exited", "It exited.")

ASKED = [request_row(0, "x", SONNET_LABEL)]
ANSWERED = [*ASKED, reply_row(1, "Done.")]


def scene(screen, rows=(), **more):
    turn = fold(as_lines(rows).encode()).turn
    delivery = judge(Expectation("x", SONNET, SONNET_LABEL), turn, DiskState())
    return Observation(0, screen, delivery, revision=len(rows), **more)


def new_turn(already_sent=False, attended=False):
    wanted = ExpectedScreen([SONNET_LABEL], follow_up=True)
    terms = TurnSettings(wanted, deadline=100, timeout=100, request="x", attended=attended)
    return Turn(terms, 0, already_sent=already_sent)


def after_enter(scenes, before=IDLE):
    """Send at second 0, look once a second, and tell what follows. A scene lasts until the next."""
    turn = new_turn()
    assert turn.step(Observation(0, before)) == Paste("x")
    turn.pasted(0)
    turn.entered(0)
    for now in range(102):
        seen = scenes[max(second for second in scenes if second <= now)]
        match turn.step(seen._replace(now=now)):
            case Enter():
                return f"enter {now}"
            case Finish(None):
                return f"delivered {now}"
            case Finish(fault):
                return f"{fault.code} {now}"
    return "no end"


def test_a_request_counts_as_sent_from_its_enter_on():
    turn = new_turn()
    turn.pasted(0)
    assert not turn.sent
    turn.entered(0)
    assert turn.sent


def test_no_wait_runs_past_the_deadline():
    turn = new_turn(already_sent=True)
    assert turn.step(scene(BUSY, ASKED)._replace(now=99.75)) == Wait(0.25)
    assert turn.step(scene(BUSY, ASKED)._replace(now=100)).fault.code == "timed_out"


@pytest.mark.parametrize("second", [5, 100])
def test_another_request_in_the_transcript_ends_even_a_working_turn_at_once(second):
    scenes = {0: scene(BUSY, ASKED), second: scene(BUSY, [*ASKED, request_row(1, "y")])}
    assert after_enter(scenes) == f"request_mismatch {second}"


@pytest.mark.parametrize(
    ("already_sent", "seen", "code"),
    [
        (False, scene(IDLE, ANSWERED, gone=EXITED), "agy_exited"),
        (True, Observation(0, IDLE, gone=EXITED), "agy_exited"),
        (True, scene(IDLE, gone=ForemanError("agy_exited", "Please sign in.")), "not_signed_in"),
        (True, scene(IDLE, gone=ForemanError("pane_lost", "Herdr timed out.")), "pane_lost"),
    ],
)
def test_an_agy_that_is_gone_is_explained_by_its_own_last_words(already_sent, seen, code):
    assert new_turn(already_sent).step(seen).fault.code == code


@pytest.mark.parametrize(
    "screen", [showing(SONNET_LABEL[:-3]), showing("Other")._replace(state="survey", draft=None)]
)
def test_only_a_whole_label_under_the_composer_shows_a_change_of_model(screen):
    assert after_enter({0: scene(screen, ANSWERED)}) == "delivered 1"


def test_a_person_is_called_only_to_a_dialog_that_stays():
    turn = new_turn(already_sent=True, attended=True)
    seen = scene(ASKING, ASKED)
    assert turn.step(seen).blocked is None
    assert turn.step(seen._replace(now=1)).blocked.code == "permission_required"


@pytest.mark.parametrize(
    ("screen", "rows", "story"),
    [
        (REVIEW, ANSWERED, "delivered 1"),
        (REVIEW, ASKED, "question_asked 1"),
        (ASKING, ANSWERED, "permission_required 1"),
        (BUSY, ANSWERED, "timed_out 100"),
    ],
)
def test_finished_work_waits_for_no_review_but_for_anything_else(screen, rows, story):
    assert after_enter({0: scene(screen, rows)}) == story


@pytest.mark.parametrize(
    ("before", "seen", "story"),
    [
        (IDLE, scene(NOTICED), "quota_exhausted 1"),
        (IDLE, scene(BUSY._replace(notice=SPENT)), "request_unrecorded 31"),
        (IDLE, scene(NOTICED, ASKED), "quota_exhausted 1"),
        (NOTICED, scene(NOTICED, ASKED), "quota_exhausted 3"),
    ],
)
def test_an_error_on_the_screen_ends_a_turn_quickly_if_it_is_new_and_agy_rests(before, seen, story):
    assert after_enter({0: seen}, before) == story


@pytest.mark.parametrize("between", [BUSY, TRAY])
def test_work_in_between_restarts_the_wait_for_a_reply(between):
    scenes = {0: scene(IDLE, ASKED), 1: scene(between, ASKED), 9: scene(IDLE, ASKED)}
    assert after_enter(scenes) == "reply_missing 12"


def test_enter_is_repeated_only_for_a_draft_that_has_stayed_without_a_break():
    assert after_enter({0: scene(DRAFT), 1: scene(IDLE), 9: scene(DRAFT)}) == "enter 11"


def test_each_new_reply_restarts_the_grace_period():
    scenes = {0: scene(TRAY, ANSWERED), 20: scene(TRAY, [*ANSWERED, reply_row(2, "More.")])}
    assert after_enter(scenes) == "delivered 51"
