"""Parsing the output of agy's print mode."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.helpers import CAPTURES, as_lines, needs_recordings, recordings
from support.strategies import json_values

from foreman.antigravity_native.printed import read_printed

RECORDED = {
    "1.1.12-signed-out.json": "not_signed_in",
    "1.2.14-denied-command.json": "permission_required",
    "1.2.14-denied-command.stderr.txt": "permission_required",
    "1.3.5-capacity-429.result.ndjson": "quota_exhausted",
    "1.3.5-effort-conflict.result.ndjson": "model_unlisted",
    "1.3.5-timeout-looks-successful.result.ndjson": "timed_out",
    "1.5.14-empty-prompt.json": "agy_failed",
    "1.5.14-success-stdin-prompt.json": None,
    "1.5.x-timeout.trimmed.json": "timed_out",
    "2026-08-stream-plain.ndjson": None,
    "2026-08-stream-structured.ndjson": None,
    "2026-09-stream-resumed.ndjson": None,
    "2026-10-27-individual-quota.json": "quota_exhausted",
    "individual-quota.stderr.txt": "quota_exhausted",
    "pre-1.1.28-timeout.result.ndjson": "timed_out",
}


@needs_recordings
@pytest.mark.parametrize("entry", recordings("print"))
def test_each_recording_is_classified(entry):
    path = CAPTURES / entry["file"]
    text = path.read_text("utf-8")
    printed = read_printed("", text, 0) if "stderr" in path.name else read_printed(text, "", 0)
    assert (printed.fault and printed.fault.code) == RECORDED[path.name]
    if "resumed" in path.name:
        assert (printed.step_tokens["input"], printed.total_tokens["input"]) == (21476, 49032)
    if "structured" in path.name:
        assert printed.structured == {"ok": True}


PRINT_WORDS = "result status SUCCESS response error usage step_update text_delta denied_actions"


@given(
    st.lists(json_values(*PRINT_WORDS.split()), max_size=3),
    st.sampled_from(["SUCCESS", "ERROR", "CANCELED", None]),
    st.sampled_from(["Yes.", "Quota reached means this.", " \n"]),
    st.sampled_from([0, 0, 3]),
)
def test_print_output_is_accepted_only_with_success_and_text(noise, status, text, exit_status):
    events = [*noise, {"event": "result", "result": {"status": status, "response": text}}]
    is_clean = read_printed(as_lines(events), "", exit_status).fault is None
    assert is_clean is (status == "SUCCESS" and bool(text.strip()) and not exit_status)
