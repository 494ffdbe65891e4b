"""The turn's state machine on screens and rows that the simulator does not draw."""

import pytest
from support.helpers import SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row, row

from foreman.antigravity_native.screen import Screen, read_screen
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge
from foreman.proof.pane import ExpectedScreen, process_error, screen_objection
from foreman.proof.patience import Patience
from foreman.proof.turn import Enter, Finish, Observation, Paste, Turn, TurnSettings
from foreman.system.processes import Process

RULE = "─" * 80
SURVEY = ["How's the CLI experience so far? Help us improve:", "[1] Good  [0] Skip"]
FINAL = reply_row(9, "Done.\n\nREPORT: /r")


def footer(left="? for shortcuts", right=SONNET_LABEL):
    return left + right.rjust(80 - len(left))


def reading(*rows, finished=True):
    return read_screen(Screen(rows, finished))


def ending(rows, screen_at, seconds=120):
    """When and how a watched turn finishes, looked at once a second."""
    delivery = delivery_of(rows)
    turn = Turn(TurnSettings(ExpectedScreen([SONNET_LABEL]), 3600, 3600, "x"), 0, already_sent=True)
    for now in range(seconds):
        if isinstance(action := turn.step(Observation(now, screen_at(now), delivery)), Finish):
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


EMPTY = reading(RULE, ">", RULE, footer())
BUSY = reading(RULE, ">", RULE, footer("esc to cancel"))
DRAFT = reading(RULE, "> x", RULE, footer(""))
SWAPPED = reading(RULE, ">", RULE, footer(right="Gemini 3.8 Flash (High)"))
SWAPPED_DRAFT = reading(RULE, "> x", RULE, footer("", "Gemini 3.8 Flash (High)"))
TRAY = reading(RULE, ">", RULE, "  ● make serve running", RULE, footer())
ASKING = reading(" ┃ self needs approval for Bash", RULE, ">", RULE, footer("esc to cancel"))
STRANGE = ForemanError("process_mismatch", "Another process.")
EXITED = ForemanError("agy_exited", "It exited.")


def delivery_of(rows):
    """What the transcript shows: nothing for None, else our request and these rows."""
    rows = [] if rows is None else [request_row(0, "x", SONNET_LABEL), *rows]
    facts = fold(as_lines(rows).encode()).turn
    return judge(Expectation("x", SONNET, SONNET_LABEL, "/r"), facts, DiskState(True))


def scene(screen, rows=None, **more):
    return Observation(0, screen, delivery_of(rows), len(rows or ()), **more)


def play(scenes, timeout=100, follow_up=False, **terms):
    """All that a turn types and how it ends, with the seconds. Each scene lasts until the next."""
    wanted = ExpectedScreen([SONNET_LABEL], follow_up=follow_up)
    turn, done = Turn(TurnSettings(wanted, timeout, timeout, "x", **terms), 0), []
    for now in range(timeout + 2):
        seen = scenes[max(second for second in scenes if second <= now)]
        match turn.step(seen._replace(now=now)):
            case Paste():
                turn.pasted(now)
                done.append(f"paste {now}")
            case Enter():
                turn.entered(now)
                done.append(f"enter {now}")
            case Finish(fault):
                return ", ".join([*done, f"{fault.code if fault else 'delivered'} {now}"])
    return "no end"


@pytest.mark.parametrize(
    ("scenes", "story"),
    [
        ({0: scene(EMPTY, cancelled=True)}, "cancelled 0"),
        ({0: scene(EMPTY, gone=EXITED)}, "agy_exited 0"),
        ({0: scene(EMPTY, mismatch=STRANGE)}, "process_mismatch 1"),
        ({0: scene(DRAFT)}, "composer_occupied 1"),
        ({0: scene(BUSY)}, "pane_not_ready 20"),
        ({0: scene(TRAY)}, "pane_not_ready 20"),
        ({0: scene(reading(RULE, ">", RULE, footer(), finished=False))}, "pane_not_ready 60"),
        ({now: scene(DRAFT if now % 2 else SWAPPED) for now in range(99)}, "composer_occupied 61"),
        ({0: scene(EMPTY)}, "paste 0, draft_not_drawn 11"),
        ({0: scene(EMPTY), 1: scene(SWAPPED_DRAFT)}, "paste 0, model_substituted 2"),
        ({0: scene(EMPTY), 1: scene(EMPTY, [FINAL])}, "paste 0, delivered 2"),
    ],
)
def test_nothing_is_entered_into_an_unproven_pane(scenes, story):
    assert play(scenes) == story


@pytest.mark.parametrize(
    ("scenes", "story"),
    [
        ({}, "enter 4, request_unrecorded 35"),
        ({2: scene(EMPTY)}, "request_unrecorded 32"),
        ({2: scene(SWAPPED_DRAFT)}, "model_substituted 3"),
        ({2: scene(DRAFT, mismatch=STRANGE)}, "process_mismatch 32"),
        ({2: scene(EMPTY), 9: scene(DRAFT)}, "enter 11, request_unrecorded 42"),
        ({2: scene(BUSY, [FINAL])}, "timed_out 100"),
        ({2: scene(BUSY, []), 99: scene(EMPTY, [FINAL])}, "delivered 100"),
        ({2: scene(BUSY, []), 100: scene(EMPTY, [FINAL])}, "delivered 101"),
        ({2: scene(EMPTY, [FINAL], gone=EXITED)}, "pane_lost 2"),
        ({2: scene(EMPTY, [], gone=EXITED)}, "agy_exited 2"),
        ({2: scene(EMPTY, [FINAL], mismatch=STRANGE)}, "process_mismatch 5"),
        ({2: scene(SWAPPED, [FINAL])}, "model_substituted 3"),
        (
            {2: scene(SWAPPED._replace(finished=False), []), 9: scene(EMPTY, [FINAL])},
            "delivered 10",
        ),
        ({2: scene(ASKING, [FINAL])}, "permission_required 3"),
        ({2: scene(TRAY, [FINAL]), 5: scene(EMPTY, [FINAL])}, "delivered 7"),
        ({2: scene(TRAY, []), 5: scene(EMPTY, [FINAL])}, "delivered 6"),
    ],
)
def test_an_entered_request_ends_with_the_expected_code_at_the_expected_time(scenes, story):
    assert play({0: scene(EMPTY), 1: scene(DRAFT)} | scenes) == f"paste 0, enter 1, {story}"


def test_the_grace_period_starts_with_the_reply():
    scenes = {0: scene(EMPTY), 1: scene(TRAY, []), 40: scene(TRAY, [FINAL])}
    assert play(scenes) == "paste 0, delivered 71"


def test_an_attended_dialog_waits_for_the_user():
    scenes = {0: scene(EMPTY), 1: scene(ASKING, []), 50: scene(EMPTY, [FINAL])}
    assert play(scenes, attended=True) == "paste 0, delivered 51"


SPENT = ForemanError("quota_exhausted", "Spent.")


@pytest.mark.parametrize(
    ("screen", "wanted", "code"),
    [
        (EMPTY, {}, None),
        (ASKING, {"follow_up": True}, "permission_required"),
        (EMPTY._replace(state="question"), {}, "question_asked"),
        (EMPTY._replace(api_key=True), {}, "not_subscription"),
        (EMPTY._replace(api_key=True), {"subscription": False}, None),
        (EMPTY._replace(resume_failed=True), {}, "not_found"),
        (EMPTY._replace(notice=SPENT), {}, "quota_exhausted"),
        (EMPTY._replace(notice=SPENT), {"follow_up": True}, None),
        (EMPTY._replace(state="starting"), {}, "pane_not_ready"),
        (EMPTY._replace(draft=None), {}, "pane_not_ready"),
        (EMPTY._replace(footer=None), {}, "label_unreadable"),
        (reading(RULE, ">", RULE, footer(right="")), {}, "label_unreadable"),
        (reading(RULE, ">", RULE, footer(right=SONNET_LABEL[:-3])), {}, "label_unreadable"),
        (reading(RULE, ">", RULE, footer(right=f"plan · {SONNET_LABEL}")), {}, "plan_mode"),
        (EMPTY, {"mode": "auto"}, "mode_unavailable"),
        (BUSY, {}, "pane_not_ready"),
    ],
)
def test_an_unproven_screen_is_refused_with_its_code(screen, wanted, code):
    objection = screen_objection(screen, ExpectedScreen([SONNET_LABEL], **wanted), Patience())
    assert (objection and objection.error.code) == code


AGY = Process(1, 0, ["agy"], "/project", {})
KEYED = AGY._replace(variables={"GEMINI_API_KEY": "x"})


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ((AGY, True, "/project"), None),
        ((AGY, True, None), None),
        ((None, True, None), "process_mismatch"),
        ((AGY, False, None), "process_mismatch"),
        ((AGY, True, "/other"), "process_mismatch"),
        ((KEYED, True, None), "not_subscription"),
        ((KEYED, True, None, False), None),
    ],
)
def test_an_unexpected_process_is_refused_with_its_code(facts, code):
    error = process_error(*facts)
    assert (error and error.code) == code


@pytest.mark.parametrize(
    ("expected", "found", "last", "code"),
    [
        ({"earlier_request": 0}, DiskState(True), FINAL, "request_unrecorded"),
        ({}, DiskState(False), FINAL, "report_missing"),
        ({}, DiskState(True, brief_intact=False), FINAL, "brief_changed"),
        ({}, DiskState(True), reply_row(9, "Done."), "marker_missing"),
        ({"report": None}, DiskState(), reply_row(9, "Done."), None),
        ({}, DiskState(True), FINAL | {"type": "GENERIC"}, "reply_missing"),
        ({"request": "y"}, DiskState(True), FINAL, "request_mismatch"),
    ],
)
def test_each_part_of_the_delivery_proof_is_needed(expected, found, last, code):
    facts = fold(as_lines([request_row(0, "x", SONNET_LABEL), last]).encode()).turn
    usual = Expectation("x", SONNET, SONNET_LABEL, "/r")
    delivery = judge(usual._replace(**expected), facts, found)
    assert (delivery.fault and delivery.fault.code) == code
    assert code != "request_mismatch" or delivery.response is None


def test_a_task_that_only_the_transcript_shows_keeps_the_turn_open():
    call = reply_row(1, "", tool_calls=[{"name": "run_command", "args": {}}])
    task = row(2, "MODEL", "GENERIC", status="RUNNING", content="background task with task id: a")
    assert ending([call, task, reply_row(3, "Started.")], lambda _: EMPTY) is None


def test_the_notice_of_an_earlier_turn_does_not_end_a_follow_up():
    noticed, drafted = EMPTY._replace(notice=SPENT), DRAFT._replace(notice=SPENT)
    scenes = {0: scene(noticed), 1: scene(drafted), 2: scene(noticed), 9: scene(EMPTY, [FINAL])}
    assert play(scenes, follow_up=True) == "paste 0, enter 1, delivered 10"


def test_nothing_is_typed_once_the_time_is_up():
    assert play({0: scene(BUSY), 5: scene(EMPTY)}, timeout=5) == "timed_out 5"
