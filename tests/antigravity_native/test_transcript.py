"""Parsing recorded transcripts."""

import json
import shutil

import pytest
from support.helpers import (
    CAPTURES,
    SONNET_LABEL,
    UUID,
    as_lines,
    fold,
    logs_of,
    needs_recordings,
    recordings,
    reply_row,
    request_row,
    row,
)

from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native import model_selection, user_request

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
def test_each_recorded_transcript_yields_its_request_model_and_reply(entry):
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
