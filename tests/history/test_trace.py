"""`trace` shows what a worker did."""

import pytest
from support.helpers import CAPTURES, SONNET, as_lines, cli, needs_recordings, reply_row, row, write

import foreman
from foreman.history import trace


def test_trace_follows_to_the_end_and_shows_a_tail(agy):
    id = foreman.run("[sim:think=1]", detach=True).id
    followed = cli("trace", id, "--follow").out
    assert followed == cli("trace", id).out
    assert "REPORT:" in followed.splitlines()[-1]
    assert cli("trace", id, "--tail", 2).out.splitlines()[1:] == followed.splitlines()[-2:]


def test_trace_shows_steps_and_failed_commands_without_escapes(agy):
    agy.configure(reply="\x1b[31mred")
    result = foreman.run("[sim:command=false --x]", model=SONNET, yolo=True)
    steps = cli("trace", result.id[:6]).out
    assert steps == cli("trace", "--last").out == cli("trace", result.conversation_id).out
    assert "[0] USER_INPUT DONE [sim" in steps
    assert "\x1b" not in steps
    assert "exit=1 \n    $ false --x" in cli("trace", "--last", "--audit").out


@needs_recordings
@pytest.mark.parametrize("name", ["transcript.jsonl", "transcript_full.jsonl"])
def test_the_audit_lists_the_failed_commands_of_a_recorded_transcript(name):
    (failed,) = trace.audit(CAPTURES / "sdk-transcripts" / "d_tools" / name)["failed_commands"]
    assert failed["exit_code"] == 3
    assert failed["command"].endswith("exit 3")
    assert failed["output"] == "oops"
    (denied,) = trace.audit(CAPTURES / "sdk-transcripts" / "d_denied" / name)["failed_commands"]
    assert denied["command"] == "echo no"


def test_a_failed_background_command_is_traced_to_its_line(tmp_path):
    call = reply_row(1, "", tool_calls=[{"name": "run_command", "args": {"CommandLine": "make"}}])
    ended = 'Task id "c/task-2" finished with result:\nCommand exited with code 2.'
    path = write(
        tmp_path / "t", as_lines([call, row(5, "SYSTEM", "SYSTEM_MESSAGE", content=ended)])
    )
    assert [one["command"] for one in trace.audit(path)["failed_commands"]] == ["make"]


def test_subagents_show_in_the_result_the_trace_and_the_cost(agy):
    result = foreman.run("[sim:two_subagents]")
    assert [one["usage"]["input"] for one in result.details["subagents"]] == [1200, 1200]
    assert cli("trace", result.id).out.count(": gemini-4-hydrogen-tiered-high, 1,200 in") == 2
    assert foreman.cost(result.id)["total"]["input"] == result.usage.input + 2400
