"""A delivery is proven from the conversation's own transcript."""

import os

import pytest
from support.helpers import (
    SONNET,
    SONNET_LABEL,
    UUID,
    as_lines,
    cli,
    logs_of,
    reply_row,
    request_row,
    row,
    write,
)

import foreman

FLASH_HIGH, ARGON = "Gemini 3.8 Flash (High)", "Gemini 4 Argon (High)"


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
def test_each_transcript_is_delivered_or_unconfirmed_with_its_code(verify, rows, code):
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
def test_a_probe_ignores_only_the_final_newline_of_a_request_file(verify, agy, text, found):
    assert verify(ending("```\ncode\n```\n\n- a\n\n@\n"), text).delivered
    assert probe(agy, text)["found"] is found


@pytest.mark.parametrize(("middle", "delivered"), [("12345", True), ("123456", False)])
def test_the_full_transcript_restores_a_truncated_field_only_if_it_agrees(
    verify, agy, middle, delivered
):
    ending = f"tail\n\nREPORT: {agy.root / 'report.md'}"
    write(logs_of(agy) / "transcript_full.jsonl", as_lines([reply_row(3, f"head{middle}{ending}")]))
    cut = reply_row(3, f"head\n<truncated 5 bytes>\n{ending}", truncated_fields=["content"])
    assert verify([ASKED, cut]).delivered is delivered


@pytest.mark.parametrize(("depth", "delivered"), [(0, False), (1, False), (3, False), (4, True)])
def test_only_the_brain_folder_itself_may_be_a_symlink(verify, agy, depth, delivered):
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
