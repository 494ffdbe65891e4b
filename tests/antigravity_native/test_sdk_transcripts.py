"""Our reader, and the simulator, against transcripts that Google's own SDK writes.

Opt-in: install the `sdk` extra. The SDK is not agy: it names no model, so these tests supply one.
"""

import json
import sys
from importlib import metadata

import pytest
from support.helpers import ROOT, SONNET, SONNET_LABEL, UUID, execute, fold, logs_of

from foreman.agy.transcripts import TranscriptFile, transcript_path
from foreman.antigravity_native import prompt, user_request
from foreman.history import trace
from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge
from foreman.testing.simulator.conversation import sanitised, shortened

pytestmark = pytest.mark.skipif(
    not list(metadata.distributions(name="google-antigravity")), reason="needs the sdk extra"
)
DONE = {"text": "Done.\n\nREPORT: /r"}


@pytest.fixture
def written(agy):
    def write(*script, prompt="Do it", deny=False, cancel=False):
        job = {"script": script, "prompt": prompt, "deny": deny, "cancel": cancel}
        job |= {"workspace": str(agy.workspace), "data": str(agy.data), "conversation": UUID}
        isolated = ["unshare", "--map-root-user", "--net"]
        ran = execute(
            [*isolated, sys.executable, ROOT / "tests/support/sdk_writer.py"], json.dumps(job)
        )
        assert ran.status == 0, ran.err
        return TranscriptFile(UUID).refresh().turn

    return write


def command(line, wait_ms=5000):
    arguments = {"CommandLine": line, "Cwd": ".", "WaitMsBeforeAsync": wait_ms}
    arguments |= {"toolSummary": "Test", "toolAction": "Testing"}
    return {"functionCall": {"name": "run_command", "args": arguments}}


def code(turn, request="Do it"):
    turn.selection = SONNET_LABEL
    fault = judge(Expectation(request, SONNET, SONNET_LABEL, "/r"), turn, DiskState(True)).fault
    return fault and fault.code


def rows(agy, name):
    return list(map(json.loads, (logs_of(agy) / name).read_bytes().split(b"\n")[:-1]))


@pytest.mark.parametrize("lines", [1, 141, 142, 20_000])
def test_a_reply_is_read_whole_and_the_simulator_cuts_it_alike(agy, written, lines):
    reply = "Línea 日本 \x85\u2028 <truncated>\n" * lines + DONE["text"]
    turn = written({"text": reply})
    assert (code(turn), turn.last.content, turn.usage) == (None, reply, (10, 2, 0))
    full = rows(agy, "transcript_full.jsonl")
    assert list(map(shortened, full)) == rows(agy, "transcript.jsonl")


def test_the_characters_that_we_paste_are_recorded_unaltered(agy, written):
    every = map(chr, [*range(1, 0x3400), *range(0xE000, 0x10000, 7), *range(0x1F300, 0x1FB00)])
    pasted = "".join(one for one in every if prompt.round_trips(f"a{one}a"))
    assert code(written(DONE, prompt=pasted), pasted) is None


def test_invisible_characters_are_a_mismatch_and_the_simulator_drops_the_same(written):
    task = "a\x01b\x9fc\xadd\u200de\u202ef\u2060g\ue000h\ufeffi\ufffdj\xa0k\u2028l\tm\r\nn"
    turn = written(DONE, prompt=task)
    assert code(turn, task) == "request_mismatch"
    assert user_request(turn.request.content) == sanitised(task)


def test_a_denied_tool_is_out_of_order_and_harmless(agy, written):
    turn = written(command("touch no"), DONE, deny=True)
    assert code(turn) is None
    assert not (agy.workspace / "no").exists()
    assert trace.audit(transcript_path(UUID))["failed_commands"][0]["command"] == "touch no"


def test_a_failed_command_is_audited(written):
    assert code(written(command("exit 3"), DONE)) is None
    (failed,) = trace.audit(transcript_path(UUID))["failed_commands"]
    assert (failed["command"], failed["exit_code"]) == ("exit 3", 3)


def test_a_background_command_is_open_until_its_message(written):
    turn = written(command("sleep 2", wait_ms=500), {"text": "Started."}, DONE)
    assert (code(turn), turn.tasks.open) == (None, [])
    interim = fold(b"\n".join(transcript_path(UUID).read_bytes().split(b"\n")[:4])).turn
    assert (code(interim), interim.tasks.open) == ("marker_missing", ["sleep 2"])


@pytest.mark.parametrize(
    ("script", "expected"),
    [([503, DONE], None), ([429] * 3, "reply_missing"), ([500], "reply_missing")],
)
def test_a_model_error_leaves_no_reply_unless_a_retry_succeeds(written, script, expected):
    assert code(written(*script)) == expected


def test_a_cancelled_reply_looks_finished_so_only_the_marker_tells(written):
    turn = written({"stall": {"text": "Half an ans"}}, cancel=True)
    assert (turn.last.is_reply, code(turn)) == (True, "marker_missing")
