import json
import os
import shutil

import pytest
from helpers import (
    CAPTURES,
    SONNET,
    SONNET_LABEL,
    UUID,
    as_lines,
    cli,
    fold,
    logs_of,
    needs_recordings,
    recordings,
    reply_row,
    request_row,
    row,
    write,
)

import foreman
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native import TRAILING_BLOCKS, model_selection, user_request
from foreman.antigravity_native.marker import ends_with_marker

FLASH_HIGH, ARGON = "Gemini 3.8 Flash (High)", "Gemini 4 Argon (High)"
# The start of the latest request, the selected model, and the start of the final reply.
RECORDED = {
    "agy-1.4.7-followup": ("/plan Protocol smoke test, second", SONNET_LABEL, "CAPTURE_TWO"),
    "cli-1.0-typed": ("read a.txt", "Gemini 3.5 Flash (High)", None),
    "cli-1.1.18-three": ("Reply with exactly: THIRD", "Gemini 3.7 Flash (High)", "**THIRD TURN"),
    "cli-1.5.3-background": ("Use your ask_question", ARGON, None),
    "cli-1.5.3-core": ("Reply with the word grape", ARGON, "grape"),
    "cli-1.5.3-fork": ("Reply with exactly one word: gamma", None, "gamma"),
    "cli-1.5.3-task-wakeup": ("/compact", None, None),
    "cli-2026-09-out-of-order": ("Reply with only the word AGAIN", FLASH_HIGH, "AGAIN"),
    "cli-2026-09-parallel": ("In ONE single", "Gemini 3.8 Flash (Low)", "Line counts"),
    "cli-2026-11-custom": ("say hi", None, "Hello from the fake."),
    "cli-2026-11-model-field": ("say hi", "Gemini 3.1 Pro (Low)", "hello from fake"),
    "transcript.gemini-fallback": ("Reply exactly ACCESS_OK.", FLASH_HIGH, "ACCESS_OK"),
    "transcript.opus": ("Account/model diagnostic", "Claude Opus 4.6 (Thinking)", "ACCESS_OPUS_OK"),
}


@needs_recordings
@pytest.mark.parametrize("entry", recordings("transcripts"))
def test_each_recorded_transcript_gives_its_request_model_and_reply(entry):
    path = CAPTURES / entry["file"]
    request, label, reply = next(v for name, v in RECORDED.items() if path.name.startswith(name))
    data = path.read_bytes()
    if path.suffix == ".json":
        data = as_lines(json.loads(data)["rows"]).encode()
    turn = fold(data).turn
    assert user_request(turn.request.content).startswith(request)
    assert turn.selection == label == model_selection(map(json.loads, data.strip().split(b"\n")))
    assert turn.damage is None
    final = turn.last.content if turn.last and turn.last.is_reply else None
    assert final.startswith(reply) if reply else final is None


@needs_recordings
@pytest.mark.parametrize("entry", recordings("sdk-transcripts"))
def test_every_turn_that_googles_writer_recorded_reads_whole(entry, agy):
    """The short file grows row by row; its twin is the reference for what must come back."""
    source, logs = CAPTURES / entry["file"], logs_of(agy)
    logs.mkdir(parents=True)
    shutil.copyfile(source / "transcript_full.jsonl", logs / "transcript_full.jsonl")
    whole = map(json.loads, (source / "transcript_full.jsonl").read_bytes().strip().split(b"\n"))
    contents = {one["step_index"]: one.get("content", "") for one in whole}
    transcript = TranscriptFile(UUID)
    for line in (source / "transcript.jsonl").read_bytes().strip().split(b"\n"):
        with open(logs / "transcript.jsonl", "ab") as stream:
            stream.write(line + b"\n")
        turn = transcript.refresh().turn
        assert turn.damage is None
        assert turn.request.content == contents[turn.request.index]
        if turn.last and turn.last.is_reply:
            assert turn.last.content == contents[turn.last.index]
    prompt = json.loads((source / "meta.json").read_bytes())["turns"][-1]["prompt"]
    if source.name not in ("b_text", "b_invisible"):  # these prompts are altered on purpose
        assert user_request(turn.request.content) == prompt


@needs_recordings
def test_a_recorded_background_task_is_open_until_its_message():
    path = (
        CAPTURES
        / "transcripts"
        / "cli-1.5.3-task-wakeup-then-compact.rows39-50.transcript_full.jsonl"
    )
    lines = path.read_bytes().split(b"\n")
    assert fold(b"\n".join(lines[:4])).turn.tasks.open == ["sleep 20; echo bgtwo"]
    assert fold(b"\n".join(lines[:6])).turn.tasks.open == []


def test_a_scheduled_wake_up_is_open_until_the_model_goes_on():
    rows = [request_row(0, "x"), reply_row(1, "", tool_calls=[{"name": "schedule", "args": {}}])]
    rows += [
        row(2, "MODEL", "GENERIC", status="RUNNING", content="background task with task id: t")
    ]
    rows += [reply_row(3, "Waiting.")]
    assert fold(as_lines(rows).encode()).turn.tasks.open
    assert not fold(as_lines([*rows, reply_row(5, "Done.")]).encode()).turn.tasks.open


@pytest.mark.parametrize(
    "content",
    [
        "x<USER_REQUEST>\na\n</USER_REQUEST>",
        "<USER_REQUEST>\na\n</USER_REQUEST>\n",
        "<USER_REQUEST>\na\n</USER_REQUEST>\nb\n</USER_REQUEST>",
        "<USER_REQUEST>\na <ADDITIONAL_METADATA>\n</USER_REQUEST>",
        "<USER_REQUEST>\na\n</USER_REQUEST>"
        + "".join(f"\n<{t}>\nb\n</{t}>" for t in TRAILING_BLOCKS[::-1]),
    ],
)
def test_an_invalid_envelope_holds_no_request(content):
    assert user_request(content) is None


@pytest.mark.parametrize(
    ("reply", "bare"),
    [
        ("REPORT: /r", True),
        ("Done.\nREPORT: /r\n", True),
        ("- a\n- b\n\nREPORT: /r", True),
        ("```\ncode\n```\nREPORT: /r", True),
        ("<details>\nx\n\nREPORT: /r", True),
        ("````\n```\n\nREPORT: /r", False),
        ("~~~\n\nREPORT: /r", False),
        ("1. a\nREPORT: /r", False),
        ("> a\nREPORT: /r", False),
        ("Done.\n\nREPORT: /r ", False),
        ("Done.\n\n`REPORT: /r`", False),
    ],
)
def test_the_marker_must_be_bare(reply, bare):
    assert ends_with_marker(reply, "/r") is bare


@pytest.fixture
def verify(agy):
    report = write(agy.root / "report.md", "text")

    def check(rows, text="Do it"):
        if rows is not None:
            data = rows if isinstance(rows, str) else as_lines(rows)
            write(logs_of(agy) / "transcript.jsonl", data.replace("@", f"REPORT: {report}"))
        return foreman.verify(conversation=UUID, request=text, report=report, model=SONNET)

    return check


ASKED, DONE = request_row(0, "Do it", SONNET_LABEL), reply_row(3, "Done.\n\n@")
TOOL = row(2, "MODEL", "GENERIC", content="ok")
CASES = {
    "plain": ([ASKED, DONE], None),
    "any order": ([DONE, ASKED, TOOL], None),
    "trailing checkpoint": ([ASKED, DONE, row(4, "SYSTEM", "CHECKPOINT")], None),
    "inherited model": ([request_row(0, "Hi", SONNET_LABEL), request_row(1, "Do it"), DONE], None),
    "injected prompt": ([ASKED, request_row(1, "hook", "Other", source="SYSTEM_SDK"), DONE], None),
    "unknown row model": ([ASKED, DONE | {"model": "gemini-4-hydrogen-tiered-high"}], None),
    "earlier damage": (as_lines([ASKED]) + "{\n" + as_lines([request_row(1, "Do it"), DONE]), None),
    "saved with a BOM and CRLF": ("\ufeff" + as_lines([ASKED, DONE]).replace("\n", "\r\n"), None),
    "no final newline": (as_lines([ASKED, DONE]).strip(), None),
    "an earlier turn's marker": ([ASKED, DONE, request_row(4, "Do it")], "reply_missing"),
    "a later request": (
        [ASKED, DONE, request_row(4, "More"), DONE | {"step_index": 5}],
        "request_mismatch",
    ),
    "switched model": ([ASKED, request_row(1, "Do it", FLASH_HIGH), DONE], "model_substituted"),
    "another model's row": (
        [ASKED, DONE | {"model": "gemini-3.8-flash-high"}],
        "model_substituted",
    ),
    "empty label": ([request_row(0, "Do it", ""), DONE], "model_unproven"),
    "repeated index": ([ASKED, TOOL, TOOL, DONE], "transcript_damaged"),
    "rewound": ([ASKED, DONE, ASKED], "transcript_damaged"),
    "half a row": (as_lines([ASKED, DONE]) + '{"step_index": 4', "transcript_damaged"),
    "deep nesting": (as_lines([ASKED, DONE]) + "[" * 100_000 + "\n", "transcript_damaged"),
    "error after the marker": (
        [ASKED, DONE, row(4, "SYSTEM", "ERROR_MESSAGE", error="x")],
        "reply_missing",
    ),
    "cut with no twin": ([ASKED, DONE | {"truncated_fields": ["content"]}], "transcript_damaged"),
    "a cut request": ([ASKED | {"truncated_fields": ["content"]}, DONE], "transcript_damaged"),
    "no transcript": (None, "request_unrecorded"),
}


@pytest.mark.parametrize(("rows", "code"), CASES.values(), ids=CASES)
def test_the_delivery_proof(verify, rows, code):
    result = verify(rows)
    assert (result.code, result.status) == (code, "unconfirmed" if code else "delivered")


def probe(agy, text="Do it"):
    request, report = write(agy.root / "request", text), agy.root / "report.md"
    facts = ("--conversation", UUID, "--request-file", request, "--report", report)
    return cli("verify", "--probe", "--model", SONNET, *facts).json


def ending(text):
    return [ASKED, reply_row(3, text)]


ONLY_WE_ACCEPT = {
    **{name: CASES[name][0] for name in ("trailing checkpoint", "injected prompt")},
    **{name: CASES[name][0] for name in ("earlier damage", "saved with a BOM and CRLF")},
    "two newlines after the marker": ending("Done.\n\n@\n\n"),
    "a raw line separator": as_lines(ending("a<LS>b\n\n@")).replace("<LS>", "\u2028"),
    "a round bullet": ending("• a\n@"),
    "a heading after a list": ending("- a\n# Done\n@"),
    "a bare quote mark": ending(">\n@"),
    "a fence in a list item": ending("- a\n  ```\n\n@"),
    "inline backticks": ending("```a``` is code\n\n@"),
}


@pytest.mark.parametrize("rows", ONLY_WE_ACCEPT.values(), ids=ONLY_WE_ACCEPT)
def test_a_probe_never_finds_what_the_host_would_refuse(verify, agy, rows):
    assert verify(rows).delivered
    assert "the host foreman would refuse it" in probe(agy)["message"]


@pytest.mark.parametrize(("text", "found"), [("Do it\n", True), ("Do it \n", False)])
def test_a_probe_forgives_a_request_only_its_files_final_newline(verify, agy, text, found):
    assert verify(ending("```\ncode\n```\n\n- a\n\n@\n"), text).delivered
    assert probe(agy, text)["found"] is found


@pytest.mark.parametrize(("middle", "delivered"), [("12345", True), ("123456", False)])
def test_the_twin_restores_only_a_field_that_agrees(verify, agy, middle, delivered):
    ending = f"tail\n\nREPORT: {agy.root / 'report.md'}"
    write(logs_of(agy) / "transcript_full.jsonl", as_lines([reply_row(3, f"head{middle}{ending}")]))
    cut = reply_row(3, f"head\n<truncated 5 bytes>\n{ending}", truncated_fields=["content"])
    assert verify([ASKED, cut]).delivered is delivered


@pytest.mark.parametrize(("depth", "delivered"), [(0, False), (1, False), (3, False), (4, True)])
def test_only_brain_itself_may_be_a_symlink(verify, agy, depth, delivered):
    assert verify([ASKED, DONE]).delivered
    path = logs_of(agy) / "transcript.jsonl"
    linked = [path, *path.parents][depth]
    linked.rename(agy.root / "elsewhere")
    linked.symlink_to(agy.root / "elsewhere")
    assert verify(None).delivered is delivered


def test_a_fifo_for_a_transcript_is_refused_at_once(verify, agy):
    logs_of(agy).mkdir(parents=True)
    os.mkfifo(logs_of(agy) / "transcript.jsonl")
    assert verify(None).code == "transcript_damaged"


def test_an_oversized_row_is_refused(verify, monkeypatch):
    monkeypatch.setattr("foreman.agy.tail.MAX_LINE_BYTES", 1000)
    assert "limit" in verify([ASKED, reply_row(1, "x" * 1000), DONE]).message


def test_watching_parses_only_new_rows_and_notices_a_rewrite(agy, monkeypatch):
    path = write(logs_of(agy) / "transcript.jsonl", as_lines([ASKED, TOOL]))
    transcript = TranscriptFile(UUID).refresh()
    with open(path, "a") as stream:
        stream.write(as_lines([DONE]))
    assert transcript.refresh().refresh().revision == 3
    write(path, as_lines([request_row(0, "Other", FLASH_HIGH), TOOL, DONE, reply_row(9, "x")]))
    assert transcript.refresh().turn.selection == FLASH_HIGH


def test_verify_takes_a_request_file_as_editors_save_it(verify, agy):
    verify([request_row(0, "Do it\nnow", SONNET_LABEL), DONE])
    request = write(agy.root / "request", "\ufeffDo it\r\nnow\r\n")
    arguments = [
        "verify",
        "--conversation",
        UUID.upper(),
        "--request-file",
        request,
        "--model",
        SONNET,
    ]
    assert cli(*arguments, "--report", agy.root / "report.md").out == "delivered\n"
    assert cli(*arguments, "--report", agy.root / "other.md").status == 16
