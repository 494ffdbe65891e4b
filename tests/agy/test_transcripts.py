"""Reading a transcript file while agy writes it."""

from support.helpers import (
    SONNET_LABEL,
    UUID,
    as_lines,
    logs_of,
    reply_row,
    request_row,
    row,
    write,
)

from foreman.agy.transcripts import TranscriptFile

FLASH_HIGH, ARGON = "Gemini 3.8 Flash (High)", "Gemini 4 Argon (High)"


ASKED, DONE = request_row(0, "Do it", SONNET_LABEL), reply_row(3, "Done.\n\n@")
TOOL = row(2, "MODEL", "GENERIC", content="ok")


def test_watching_parses_only_new_rows_and_notices_a_rewrite(agy, monkeypatch):
    path = write(logs_of(agy) / "transcript.jsonl", as_lines([ASKED, TOOL]))
    transcript = TranscriptFile(UUID).refresh()
    with open(path, "a") as stream:
        stream.write(as_lines([DONE]))
    assert transcript.refresh().refresh().revision == 3
    write(path, as_lines([request_row(0, "Other", FLASH_HIGH), TOOL, DONE, reply_row(9, "x")]))
    assert transcript.refresh().turn.selection == FLASH_HIGH
