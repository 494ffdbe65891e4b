"""media transcribes a copy of a recording."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.helpers import cli, execute, launches, write

HEARD = {"digest": "- A point", "one_sentence": "Short.", "transcript": "[00:01] Speaker 1: Hi"}


def test_media_writes_a_new_transcript_from_a_read_only_copy(agy):
    agy.configure(reply=json.dumps(HEARD))
    write("talk.MP4", "film")
    older = write("talk.transcript.md", "mine")
    assert cli("media", "talk.MP4", "the", "budget").out == "- A point\n\nDIGEST: Short.\n"
    assert Path("talk.transcript-2.md").read_text().startswith("[00:01]")
    assert older.read_text() == "mine"
    assert "the visuals" in agy.prompts[0]
    start = launches(agy)[-1]
    assert "write_file(*)" in start["settings"]["permissions"]["deny"]
    assert "scratch" in start["cwd"]


@pytest.mark.parametrize(
    ("arguments", "transcript", "status"),
    [
        ("a.wav", "", 2),
        ("a.wav", "No times here", 2),
        ("absent.wav", "", 4),
        ("a.m4a", "", 5),
        ("a.txt", "", 5),
        ("a.wav -o a.txt", "", 1),
    ],
)
def test_media_that_fails_writes_nothing(agy, shim, arguments, transcript, status):
    agy.configure(reply=json.dumps(HEARD | {"transcript": transcript}))
    names = sorted(write(f"a.{extension}", "x").name for extension in ("wav", "m4a", "txt"))
    assert shim("agy-media", *arguments.split()).status == status
    assert sorted(os.listdir()) == names


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_media_converts_in_a_scratch_folder(agy, shim):
    agy.configure(reply=json.dumps(HEARD))
    execute(["ffmpeg", "-f", "lavfi", "-i", "sine=duration=0.2", "file:a: b.m4a"])
    assert shim("agy-media", "a: b.m4a", "--convert").status == 0
    assert sorted(os.listdir()) == ["a: b.m4a", "a: b.transcript.md"]
    assert next(agy.home.rglob("*.wav")).read_bytes().startswith(b"RIFF")
    assert shim("agy-media", write("bad.m4a", "x"), "--convert").status == 1
