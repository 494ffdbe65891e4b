"""A question is judged from the files that its agy left: the output, the log and the transcript."""

import json

import pytest
from support.helpers import (
    SONNET,
    SONNET_LABEL,
    UUID,
    as_lines,
    logs_of,
    reply_row,
    request_row,
    row,
    write,
)

from foreman.errors import ForemanError
from foreman.model.assignment import Assignment
from foreman.model.expectation import Expectation
from foreman.model.turn import TurnRecord
from foreman.turns.headless import reply
from foreman.turns.launch import Launch

OTHER = "0a1b2c3d-0000-4000-8000-000000000002"
ASKED = request_row(0, "x", SONNET_LABEL)
DONE = reply_row(9, "Done.")
NARRATION = reply_row(1, "Looking.", tool_calls=[{"name": "view_file", "args": {}}])
CREATED = f"Created conversation {UUID}"
MOVED = f"Streaming conversation {OTHER}"
CUT_TEXT = "head\n<truncated 5 bytes>\ntail"
CUT = {"truncated_fields": ["content"]}


class EndedAgy:
    """A launch whose files the test writes. Waiting takes no time, and brings `late_rows`."""

    def __init__(self, agy):
        self.launch = Launch("a1", wait=True)
        self.late_rows = []
        self.was_waited_for = False
        self._cwd = str(agy.workspace)
        self._transcript = logs_of(agy) / "transcript.jsonl"

    def poll(self, seconds):
        yield
        if seconds:
            self.was_waited_for = True
            with self._transcript.open("a") as stream:
                stream.write(as_lines(self.late_rows))
            yield

    def prints(self, response, stderr="", **fields):
        result = {"status": "SUCCESS", "response": response, "conversation_id": UUID, **fields}
        write(self.launch.folder / "stdout", as_lines([result]))
        write(self.launch.folder / "stderr", stderr)

    def logs(self, *messages):
        lines = [f"I0102 03:04:05.678 1 main.go:1] {message}\n" for message in messages]
        write(self.launch.log, "".join(lines))

    def outcome(self, rows, stop=None, schema=None, **options):
        write(self._transcript, as_lines(rows))
        if schema:
            write(self.launch.folder / "schema.json", schema)
        expected = Expectation("x", SONNET, SONNET_LABEL, structured=bool(schema))
        record = TurnRecord(
            "a1",
            "ask",
            cwd=self._cwd,
            options=Assignment(**options),
            launch={"agy": "1.5.14"},
            expected=expected,
        )
        evidence = reply.evidence_for(self.launch, options.get("resume"), expected)
        return reply.judge_reply(record, self.launch, evidence, stop, exit_status=0)


@pytest.fixture
def ended(agy, monkeypatch):
    ended = EndedAgy(agy)
    monkeypatch.setattr(reply, "poll", ended.poll)
    ended.prints("Done.\n")
    yield ended
    ended.launch.release()


def code_of(outcome):
    return outcome.fault and outcome.fault.code


@pytest.mark.parametrize(
    ("text", "rows", "code", "response"),
    [
        ("Looking.\nDone.\n", [ASKED, NARRATION, DONE], None, "Done."),
        ("One.\nDone.\n", [ASKED, reply_row(1, "One."), DONE], None, "One.\nDone."),
        ("head12345tail\n", [ASKED, reply_row(1, CUT_TEXT)], "reply_missing", "head12345tail"),
        ("Don\n", [ASKED, DONE], "reply_missing", "Don"),
        ("Done.\n", [ASKED], "reply_missing", "Done."),
        ("Done.\n", [], "request_unrecorded", "Done."),
        ("", [ASKED, NARRATION], "empty_reply", "Looking."),
        (
            "",
            [ASKED, NARRATION, row(2, "MODEL", "GENERIC", content=CUT_TEXT, **CUT)],
            "empty_reply",
            "Looking.",
        ),
    ],
)
def test_the_response_is_the_proven_reply_or_else_the_text_that_there_is(
    ended, text, rows, code, response
):
    ended.prints(text)
    outcome = ended.outcome(rows)
    assert (code_of(outcome), outcome.response) == (code, response)


@pytest.mark.parametrize(("log", "code"), [([], "request_unrecorded"), ([CREATED], None)])
def test_only_the_log_names_the_conversation_if_agy_printed_none(ended, log, code):
    ended.prints("Done.", conversation_id=None)
    ended.logs(*log)
    assert code_of(ended.outcome([ASKED, DONE])) == code


@pytest.mark.parametrize(
    ("log", "printed"),
    [
        ([MOVED], {}),
        ([], {"conversation_id": OTHER}),
        ([], {"stderr": f'warning: conversation "{UUID}" not found'}),
    ],
)
def test_any_sign_of_another_conversation_spoils_a_follow_up(ended, log, printed):
    ended.prints("Done.", **printed)
    ended.logs(*log)
    assert code_of(ended.outcome([ASKED, DONE], resume=UUID)) == "conversation_changed"


def test_an_answer_from_another_folder_is_not_delivered(ended):
    ended.logs("Creating CLI server backend: workspaceDirs=[/elsewhere] appDataDir=/data")
    assert code_of(ended.outcome([ASKED, DONE])) == "wrong_folder"


@pytest.mark.parametrize(
    ("asked", "logged", "code"),
    [("auto", "default", "mode_unavailable"), ("auto", "auto", None), (None, "default", None)],
)
def test_auto_mode_must_have_run_only_if_it_was_asked_for(ended, asked, logged, code):
    ended.logs(f"[Sonar] Resolved active tags: jetski_mode_{logged}")
    assert code_of(ended.outcome([ASKED, DONE], mode=asked)) == code


def test_rows_that_come_just_after_agy_has_left_still_count(ended):
    ended.late_rows = [DONE]
    assert ended.outcome([ASKED]).fault is None


@pytest.mark.parametrize(
    ("rows", "log", "code"),
    [
        ([request_row(0, "x", "Other")], [], "model_substituted"),
        (
            [ASKED, reply_row(1, "This request was blocked by Gemini's filters.")],
            [],
            "safety_filter",
        ),
        ([ASKED], [MOVED], "conversation_changed"),
    ],
)
def test_a_fault_that_no_row_can_fix_is_reported_at_once(ended, rows, log, code):
    ended.logs(*log)
    assert code_of(ended.outcome(rows, resume=UUID)) == code
    assert not ended.was_waited_for


def test_a_denied_call_comes_with_the_grant_that_it_needs(ended):
    call = reply_row(1, "", tool_calls=[{"name": "view_file", "args": {"AbsolutePath": "/a"}}])
    ended.prints("", denied_actions=[{"action": "read_file"}])
    assert list(ended.outcome([ASKED, call]).fault.grant) == ["read_file(/a)"]


def test_the_tasks_that_agy_left_running_are_named(ended):
    started = "background task with task id: a\nTask Description: make serve"
    outcome = ended.outcome([ASKED, row(2, "MODEL", "GENERIC", content=started), DONE])
    assert (code_of(outcome), outcome.stopped) == ("tasks_killed", ["make serve"])


@pytest.mark.parametrize(("code", "is_whole"), [("timed_out", True), ("output_too_large", False)])
def test_a_stopped_answer_is_kept_whole_unless_its_size_stopped_it(ended, code, is_whole):
    deltas = [{"step_update": {"text_delta": "word " * 100}}] * 20
    write(ended.launch.folder / "stdout", as_lines(deltas))
    outcome = ended.outcome([ASKED], stop=ForemanError(code, "It was stopped."))
    assert code_of(outcome) == code
    assert outcome.response.startswith("word word")
    assert (outcome.response == "word " * 2000) is is_whole


OBJECT = {"type": "object"}


def test_a_structured_answer_is_the_last_reply_even_if_agy_prompted_itself_for_it(ended):
    answer = '{"ok":true}'
    ended.prints(f"Thinking.\n{answer}\n")
    rows = [ASKED, reply_row(1, "Thinking."), request_row(2, "Use JSON."), reply_row(3, answer)]
    outcome = ended.outcome(rows, schema=OBJECT)
    assert outcome.fault is None
    assert outcome.details["structured"] == {"ok": True}
    assert json.loads(outcome.response) == {"ok": True}


def test_an_unproven_answer_is_not_given_as_a_structured_result(ended):
    ended.prints("Done.", structured_output={"ok": True})
    outcome = ended.outcome([request_row(0, "x", "Other"), DONE], schema=OBJECT)
    assert code_of(outcome) == "model_substituted"
    assert "structured" not in outcome.details


@pytest.mark.parametrize(
    ("total", "resume", "counted"), [(900, None, 900), (900, UUID, 70), (0, None, 70)]
)
def test_agys_total_of_tokens_serves_only_for_a_first_turn(ended, total, resume, counted):
    ended.prints("Done.", usage={"input_tokens": total})
    outcome = ended.outcome([ASKED, DONE | {"input_tokens": 70}], resume=resume)
    assert outcome.usage["input"] == counted


def test_a_plain_question_is_not_answered_by_the_reply_to_a_later_request(ended):
    assert code_of(ended.outcome([ASKED, request_row(2, "y"), DONE])) == "request_mismatch"


def test_a_reply_that_the_transcript_cut_is_made_whole_from_agys_output(ended):
    ended.prints("head12345tail\n")
    outcome = ended.outcome([ASKED, reply_row(1, CUT_TEXT, **CUT)])
    assert (code_of(outcome), outcome.response) == (None, "head12345tail")
