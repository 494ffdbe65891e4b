"""Which fault the delivery proof finds in a transcript, what it says, and whether it is final."""

import pytest
from support.helpers import FLASH, SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row, row

from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge, lasting_quota_error, worker_blocked_error

ASKED = request_row(0, "x", SONNET_LABEL)
DONE = reply_row(9, "Done.\n\nREPORT: /r")
CUT = {"truncated_fields": ["content"]}
FILTERED = "This request was blocked by Gemini's filters."
SPENT = "RESOURCE_EXHAUSTED (code 429). Resets in 2h."


def error_row(**fields):
    return row(9, "SYSTEM", "ERROR_MESSAGE", **fields)


def judged(rows, found=None, **expected):
    expectation = Expectation("x", SONNET, SONNET_LABEL, "/r")._replace(**expected)
    turn = fold(as_lines(rows).encode()).turn
    return judge(expectation, turn, found or DiskState(report_written=True))


@pytest.mark.parametrize(
    ("rows", "code", "says", "final"),
    [
        ([], "request_unrecorded", "lacks the request", False),
        ([ASKED | CUT, DONE], "transcript_damaged", "cut the request", False),
        ([ASKED | {"status": "RUNNING"}, DONE], "request_mismatch", "no valid envelope", True),
        ([request_row(0, "y", SONNET_LABEL), DONE], "request_mismatch", 'it reads "y"', True),
        ([request_row(0, "x"), DONE], "model_unproven", "which model", True),
        ([request_row(0, "x", "Other"), DONE], "model_substituted", "shows Other", True),
        ([ASKED, DONE | {"model": FLASH}], "model_substituted", f"{FLASH} replied", True),
        ([ASKED, DONE, DONE], "transcript_damaged", "written twice", False),
        ([ASKED], "reply_missing", "without a final reply", False),
        ([ASKED, DONE | {"status": "RUNNING"}], "reply_missing", "without a final reply", False),
        ([ASKED, DONE | CUT], "transcript_damaged", "cut the reply", False),
        ([ASKED, error_row(content=SPENT)], "quota_exhausted", SPENT, False),
        ([ASKED, error_row(error="Odd")], "reply_missing", 'on an error: "Odd"', False),
        ([ASKED, reply_row(9, FILTERED)], "safety_filter", FILTERED, False),
        ([ASKED, reply_row(9, "Done.\nBye")], "marker_missing", 'it ends "Bye"', False),
        ([ASKED, reply_row(9, "```\nREPORT: /r")], "marker_missing", "a code fence", False),
    ],
)
def test_each_fault_has_its_code_and_its_reason(rows, code, says, final):
    delivery = judged(rows)
    assert delivery.fault.code == code
    assert says in delivery.fault.detail
    assert delivery.final is final


@pytest.mark.parametrize(
    ("found", "final"),
    [(DiskState(True, mid_row=True), False), (DiskState(True, unreadable="It is a link"), True)],
)
def test_a_file_that_was_not_read_to_its_end_proves_nothing(found, final):
    delivery = judged([ASKED, DONE], found)
    assert (delivery.fault.code, delivery.final) == ("transcript_damaged", final)


def test_a_whole_reply_stands_although_its_row_notes_an_error():
    assert judged([ASKED, DONE | {"error": "A retry was needed."}]).fault is None


def test_a_structured_answer_needs_no_reply():
    call = reply_row(1, "", tool_calls=[{"name": "finish", "args": {}}])
    assert judged([ASKED, call], report=None, structured=True).fault is None


@pytest.mark.parametrize(
    ("rows", "response"),
    [
        ([ASKED, DONE], DONE["content"]),
        ([ASKED, reply_row(9, "No marker.")], "No marker."),
        ([request_row(0, "y", SONNET_LABEL), DONE], None),
        ([ASKED], None),
        ([], None),
    ],
)
def test_the_models_text_is_kept_unless_it_answers_another_request(rows, response):
    assert judged(rows).response == response


def test_a_quota_that_resets_in_hours_is_not_worth_waiting_for():
    assert lasting_quota_error(judged([ASKED, error_row(error=SPENT)])).code == "quota_exhausted"


@pytest.mark.parametrize(
    "rows",
    [
        [],
        [ASKED],
        [ASKED, error_row()],
        [ASKED, error_row(error="RESOURCE_EXHAUSTED (code 429). Resets in 5m.")],
        [ASKED, row(1, "MODEL", "GENERIC", error=SPENT)],
    ],
    ids=["no request", "no step", "an empty error", "a near reset", "a tool's quota"],
)
def test_nothing_else_stops_agys_retries(rows):
    assert lasting_quota_error(judged(rows, structured=True)) is None


def test_an_ordinary_report_does_not_block_the_worker():
    assert worker_blocked_error("All done.\n") is None
