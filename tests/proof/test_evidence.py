"""Which conversation a launch is in, and what is found on disk beside its transcript."""

import hashlib
import os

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

from foreman.model.expectation import Expectation
from foreman.proof.evidence import Evidence, check_delivery

OTHER = "0a1b2c3d-0000-4000-8000-000000000002"
ASKED = request_row(4, "x", SONNET_LABEL)
EXPECTED = Expectation("x", SONNET, SONNET_LABEL)


def record(agy, *rows, conversation=UUID):
    write(logs_of(agy, conversation) / "transcript.jsonl", as_lines(rows))


def evidence_of(agy, *messages, conversation=None):
    lines = [f"I0102 03:04:05.678 1 main.go:1] {message}\n" for message in messages]
    evidence = Evidence(write(agy.root / "agy.log", "".join(lines)), conversation)
    evidence.refresh()
    return evidence


def code_of(agy, **expected):
    transcript = evidence_of(agy, conversation=UUID).transcript
    fault = check_delivery(transcript, EXPECTED._replace(**expected)).fault
    return fault and fault.code


def test_a_transcript_that_nothing_ties_to_the_launch_is_not_read(agy):
    record(agy, ASKED, reply_row(5, "Done."))
    evidence = evidence_of(agy)
    assert (evidence.conversation, evidence.latest_request, evidence.subagents) == (None, None, [])
    assert check_delivery(evidence.transcript, EXPECTED).fault.code == "request_unrecorded"


def test_the_logs_conversation_is_the_launchs_once_it_holds_a_request(agy):
    evidence = evidence_of(agy, f"Created conversation {UUID}")
    assert evidence.conversation is None
    record(agy, ASKED)
    evidence.refresh()
    assert (evidence.conversation, evidence.latest_request) == (UUID, 4)


def test_a_candidate_gives_way_to_the_next_only_while_it_holds_no_request(agy):
    record(agy, ASKED)
    evidence = evidence_of(agy, f"Created conversation {OTHER}")
    evidence.consider(UUID)
    assert evidence.conversation == UUID
    record(agy, ASKED, conversation=OTHER)
    evidence.consider(OTHER)
    assert evidence.conversation == UUID


def test_with_a_silent_log_only_the_given_process_names_the_conversation(agy):
    record(agy, ASKED)
    with open(write(agy.data / "presence" / f"{UUID}.lock", "")):
        evidence = evidence_of(agy)
        assert evidence.conversation is None
        evidence.refresh(os.getpid())
    assert evidence.conversation == UUID


@pytest.mark.parametrize(
    ("conversation", "message", "code"),
    [
        (UUID, f"Streaming conversation {UUID}", None),
        (UUID, f"Streaming conversation {OTHER}", "conversation_changed"),
        (UUID, f"Conversation {UUID} not found", "not_found"),
        (None, f"Streaming conversation {OTHER}", None),
    ],
)
def test_the_log_can_show_that_agy_is_in_another_conversation(agy, conversation, message, code):
    error = evidence_of(agy, message, conversation=conversation).conversation_error
    assert (error and error.code) == code


@pytest.mark.parametrize(
    ("folders", "project", "code"),
    [
        ("", "{root}/project", None),
        ("{root}/project {root}/z", "{root}/project", None),
        ("{root}/a /b", "{root}/a /b", None),
        ("{root}/link", "{root}/project", None),
        ("{root}/a\\tb", "{root}/a\tb", None),
        ("{root}/a {root}/project", "{root}/project", "wrong_folder"),
        ("{root}/project2", "{root}/project", "wrong_folder"),
    ],
)
def test_the_folder_is_wrong_only_if_the_log_plainly_lists_another_first(
    agy, folders, project, code
):
    (agy.root / "link").symlink_to(agy.workspace)
    os.chdir(agy.home)
    message = f"Creating CLI server backend: workspaceDirs=[{folders}] appDataDir=/data"
    evidence = evidence_of(agy, message.format(root=agy.root))
    error = evidence.wrong_folder(project.format(root=agy.root))
    assert (error and error.code) == code


@pytest.mark.parametrize(
    ("name", "code"),
    [("full", None), ("empty", "report_missing"), ("link", "report_missing")],
)
def test_a_report_is_a_regular_file_with_content(agy, name, code):
    write(agy.root / "empty", "")
    (agy.root / "link").symlink_to(write(agy.root / "full", "text"))
    report = str(agy.root / name)
    record(agy, ASKED, reply_row(5, f"Done.\n\nREPORT: {report}"))
    assert code_of(agy, report=report) == code


@pytest.mark.parametrize(
    ("text", "last", "code"),
    [
        ("frozen", reply_row(5, "Done."), None),
        ("edited", reply_row(5, "Done."), "brief_changed"),
        ("edited", row(5, "SYSTEM", "ERROR_MESSAGE", error="quota reached"), "quota_exhausted"),
    ],
)
def test_a_changed_brief_spoils_a_turn_that_has_no_other_fault(agy, text, last, code):
    record(agy, ASKED, last)
    brief = str(write(agy.root / "brief.md", text))
    assert code_of(agy, brief=brief, brief_sha256=hashlib.sha256(b"frozen").hexdigest()) == code


def test_a_question_needs_neither_a_report_nor_a_brief(agy):
    record(agy, ASKED, reply_row(5, "Done."))
    assert code_of(agy) is None
