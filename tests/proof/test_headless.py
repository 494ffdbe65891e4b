"""What print mode said is weighed against its transcript."""

import json

import pytest
from support.helpers import SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row, row

from foreman.antigravity_native.printed import read_printed
from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge
from foreman.proof.headless import first_fault, reply_mismatch

EXPECTED = Expectation("x", SONNET, SONNET_LABEL)
ASKED = request_row(3, "x", SONNET_LABEL)
DONE = reply_row(9, "Done.")
SPENT = "RESOURCE_EXHAUSTED (code 429)."
STARTED = row(5, "MODEL", "GENERIC", content="background task with task id: a")
SCHEDULED = reply_row(4, "", tool_calls=[{"name": "schedule", "args": {}}])
KILLED = "terminating 1 background task"


def printed(response="Done.", error=None, stderr="", exit_status=0):
    result = {"status": "SUCCESS", "response": response}
    if error:
        result |= {"status": "ERROR", "error": error}
    return read_printed(json.dumps(result), stderr, exit_status)


def delivery_of(rows):
    return judge(EXPECTED, fold(as_lines(rows).encode()).turn, DiskState())


def code_of(output, rows, waits_for_tasks=True):
    fault = first_fault(output, delivery_of(rows), waits_for_tasks)
    return fault and fault.code


def tool_error(text):
    return row(4, "MODEL", "GENERIC", status="ERROR", error=text)


def error_row(text, index=4):
    return row(index, "SYSTEM", "ERROR_MESSAGE", error=text)


@pytest.mark.parametrize(
    ("text", "structured", "code"),
    [("Looking.\nDone.\n", False, None), ("Don", False, "reply_missing"), ("{}", True, None)],
)
def test_the_printed_text_must_end_with_the_transcripts_reply(text, structured, code):
    expected = EXPECTED._replace(structured=structured)
    fault = reply_mismatch(printed(text), delivery_of([ASKED, DONE]), expected)
    assert (fault and fault.code) == code


@pytest.mark.parametrize(
    ("recorded", "code"),
    [
        ("tool: no such file: a", None),
        ("no such", None),
        ("another error", "agy_failed"),
        ("", "agy_failed"),
    ],
)
def test_an_error_result_is_ignored_if_it_only_repeats_a_tools_error(recorded, code):
    assert code_of(printed(error="no such file"), [ASKED, tool_error(recorded), DONE]) == code


def test_a_failure_with_no_message_is_not_put_down_to_a_tool():
    assert code_of(printed(exit_status=1), [ASKED, tool_error("Odd"), DONE]) == "agy_failed"


@pytest.mark.parametrize("recorded", [tool_error("Odd"), error_row("Odd")])
def test_an_error_with_no_reply_after_it_is_reported_as_agy_printed_it(recorded):
    assert code_of(printed(error="Odd"), [ASKED, recorded]) == "agy_failed"


@pytest.mark.parametrize(
    ("error", "rows", "code"),
    [
        (SPENT, [ASKED, error_row("Quota exceeded.")], None),
        ("Odd", [ASKED, error_row("Strange")], None),
        (SPENT, [request_row(0, "before"), error_row(SPENT, 1), ASKED], None),
        (SPENT, [ASKED, error_row("Strange")], "quota_exhausted"),
        (SPENT, [ASKED], "quota_exhausted"),
        ("It timed out.", [ASKED, error_row("It timed out.")], "timed_out"),
    ],
)
def test_a_whole_reply_overcomes_a_recorded_error_that_can_be_retried(error, rows, code):
    assert code_of(printed(error=error), [*rows, DONE]) == code


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([ASKED, error_row(SPENT)], "quota_exhausted"),
        ([ASKED, tool_error("user denied permission")], "permission_required"),
        ([ASKED], "empty_reply"),
        ([ASKED, DONE], "empty_reply"),
    ],
)
def test_the_transcript_may_explain_an_empty_reply(rows, code):
    assert code_of(printed(""), rows) == code


@pytest.mark.parametrize(
    ("stderr", "rows", "waits_for_tasks", "code"),
    [
        ("", [ASKED, DONE], False, None),
        (KILLED, [ASKED, DONE], True, "tasks_killed"),
        ("", [ASKED, STARTED, DONE], True, "tasks_killed"),
        ("", [ASKED, SCHEDULED, DONE], False, "tasks_killed"),
        ("", [ASKED, SCHEDULED, DONE], True, None),
        (KILLED, [request_row(3, "x", "Other"), DONE], True, "model_substituted"),
        (KILLED, [], True, "request_unrecorded"),
    ],
)
def test_a_reply_with_work_left_running_is_not_the_answer(stderr, rows, waits_for_tasks, code):
    assert code_of(printed(stderr=stderr), rows, waits_for_tasks) == code
