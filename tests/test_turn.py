"""The turn's state machine on screens and rows that the simulator does not draw."""

import pytest
from helpers import SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row, row

from foreman.antigravity_native.screen import Screen, read_screen
from foreman.proof.delivery import Expectation, Files, judge
from foreman.proof.pane import Wanted
from foreman.proof.turn import Finish, Observation, Terms, Turn

RULE = "─" * 80
SURVEY = ["How's the CLI experience so far? Help us improve:", "[1] Good  [0] Skip"]
FINAL = reply_row(9, "Done.\n\nREPORT: /r")


def footer(left="? for shortcuts", right=SONNET_LABEL):
    return left + right.rjust(80 - len(left))


def reading(*rows, finished=True):
    return read_screen(Screen(rows, finished))


def ending(rows, screen_at, seconds=120):
    """When and how a watched turn finishes, looked at once a second."""
    facts = fold(as_lines([request_row(0, "x", SONNET_LABEL), *rows]).encode()).turn
    verdict = judge(Expectation("x", SONNET, SONNET_LABEL, "/r"), facts, Files(True))
    turn = Turn(Terms(Wanted([SONNET_LABEL]), 3600, 3600, "x"), 0, already_sent=True)
    for now in range(seconds):
        if isinstance(action := turn.step(Observation(now, screen_at(now), verdict)), Finish):
            return now, action.fault and action.fault.code
    return None


def test_combining_marks_in_a_draft_do_not_hide_the_footer():
    assert reading(RULE, "> " + "कि्" * 39, RULE, footer("")).label == SONNET_LABEL


@pytest.mark.parametrize("left", ["? for shortcuts", ""])
def test_a_stacked_status_line_is_never_the_footer(left):
    assert reading(RULE, ">", RULE, footer(left), footer("", "18% | main")).label == SONNET_LABEL


def test_a_tip_does_not_hide_a_subagents_request():
    card = [" ┃ self needs approval for Bash", "⣷  Generating...", "└ Tip: try this"]
    assert reading(*card, RULE, ">", RULE, footer("esc to cancel")).state == "permission"


def test_work_goes_on_beneath_the_survey():
    busy = reading(*SURVEY, footer("esc to cancel"))
    waiting = reading(*SURVEY, footer(right=f"{SONNET_LABEL} · 1 task(s) · /tasks"))
    assert ending([reply_row(1, "Started.")], lambda _: busy) is None
    assert ending([reply_row(1, "Started.")], lambda _: waiting) is None
    assert ending([FINAL], lambda _: busy) == (1, None)


def test_half_drawn_frames_do_not_prolong_the_grace_period():
    rows = (RULE, ">", RULE, "  ● make serve running", RULE, footer())
    assert ending([FINAL], lambda now: reading(*rows, finished=now % 20 != 19)) == (31, None)


@pytest.mark.parametrize(
    ("source", "kind", "expected"),
    [("SYSTEM", "ERROR_MESSAGE", (10, "quota_exhausted")), ("MODEL", "GENERIC", None)],
)
def test_only_the_models_own_quota_ends_a_working_turn(source, kind, expected):
    error = row(1, source, kind, error="RESOURCE_EXHAUSTED (code 429). Resets in 2h16m57s.")
    assert ending([error], lambda _: reading(RULE, ">", RULE, footer("esc to cancel"))) == expected


def test_a_timer_beside_a_command_is_not_taken_for_it():
    calls = [{"name": "run_command", "args": {}}, {"name": "schedule", "args": {}}]
    rows = [request_row(0, "x"), reply_row(1, "", tool_calls=calls)]
    for index, task in ((2, "command"), (3, "timer")):
        started = f"background task with task id: {task}"
        rows.append(row(index, "MODEL", "GENERIC", status="RUNNING", content=started))
    assert fold(as_lines(rows).encode()).turn.tasks.open_commands == ["command"]
