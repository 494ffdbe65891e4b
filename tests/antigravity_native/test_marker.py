"""agy is read by structure, and no text becomes a grant."""

import json
import os
import subprocess

import pexpect
import pytest
from helpers import (
    CAPTURES,
    COMMAND,
    SONNET,
    SONNET_LABEL,
    cli,
    execute,
    needs_recordings,
    refusal,
    write,
)

import foreman
from foreman.antigravity_native import marker, notices, rules
from foreman.antigravity_native.footer import read_footer
from foreman.antigravity_native.screen import Screen, read_screen
from foreman.antigravity_native.steps import ToolCall
from foreman.ledger.turns import Turns
from foreman.panes import saved
from foreman.testing.simulator.model import FILTERED


def recent_screens():
    index = CAPTURES / "recent" / "index.json"
    entries = json.loads(index.read_bytes()) if index.exists() else []
    return [pytest.param(entry, id=entry["file"]) for entry in entries if "state" in entry]


@needs_recordings
@pytest.mark.parametrize("entry", recent_screens())
def test_each_recent_screen_reads_as_its_index_says(entry):
    data = (CAPTURES / "recent" / os.path.basename(entry["file"])).read_bytes()
    if entry["file"].endswith(".raw"):
        reading = read_screen(saved.from_stream(data, entry["cols"], entry["rows"] or 60))
    else:
        reading = read_screen(saved.from_rows(data.decode()))
    assert (reading.state, reading.ready) == (entry["state"], bool(entry["ready"]))
    assert reading.composer_empty == entry["composer_empty"]


@pytest.mark.parametrize(
    ("right", "shown"),
    [
        ("auto · Gemini 4 Neon · high · AI Credits: 2", True),
        ("Beta · Gemini 4 Neon · high · 12% context", True),
        ("Gemini 4 Neon · xhigh", False),
        ("Gemini 4 Neon Lite · high", False),
        ("Not Gemini 4 Neon · high", False),
    ],
)
def test_the_label_is_a_run_of_whole_cells(right, shown):
    assert read_footer(f"? for shortcuts   {right}", 80).shows("Gemini 4 Neon · high") is shown


@pytest.mark.parametrize(
    "screen",
    [
        Screen(("Let the agent do this?", "> 1. Allow once", "  2. Deny")),
        Screen(("Something quite new",), reported="state=blocked:kind=permission:app=antigravity"),
    ],
)
def test_a_dialog_with_unknown_words_is_known_by_its_shape_or_its_report(screen):
    assert read_screen(screen).state == "permission"


def test_an_edit_dialog_names_the_file_of_the_tool_call(agy):
    path = write(agy.root / "outside.py", "old")
    assert foreman.run(f"Write `x` to `{path}`").details["grant"] == [f"write_file({path})"]


def test_a_subagents_card_names_its_read(agy, pane):
    result = foreman.run("[sim:subagent_asks]")
    assert result.details["grant"] == ["read_file(/srv/x.py)"]
    foreman.cancel(result.id)


def test_a_plan_that_waits_for_review_blocks(agy):
    assert foreman.run("[sim:insists_on_review]").status == "blocked"


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("filtered", "safety_filter"),
        ("retry sticky_error", None),
        ("sticky_error", "agy_failed"),
        ("never_exits", None),
        ("quiet_kill", "tasks_killed"),
        ("silent_quota filler", "quota_exhausted"),
    ],
)
def test_what_print_mode_says_is_weighed_against_the_transcript(agy, impatient, fault, code):
    agy.configure(fault=fault)
    assert foreman.ask("x", timeout=20).code == code


@pytest.mark.parametrize("reply", [f'It says "{FILTERED}"', f"{FILTERED}\n\nThat is the notice."])
def test_an_answer_that_mentions_the_filter_is_an_answer(reply):
    assert notices.filtered(reply) is None


@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_timeout_names_the_cause_in_the_log(agy, command):
    agy.configure(fault="stuck_mcp")
    assert (
        "still connecting after 30s: tickets" in getattr(foreman, command)("x", timeout=1.5).message
    )


def test_subagents_show_in_the_result_the_trace_and_the_cost(agy):
    result = foreman.run("[sim:two_subagents]")
    assert [one["usage"]["input"] for one in result.details["subagents"]] == [1200, 1200]
    assert cli("trace", result.id).out.count(": gemini-4-hydrogen-tiered-high, 1,200 in") == 2
    assert foreman.cost(result.id)["total"]["input"] == result.usage.input + 2400


@pytest.mark.parametrize(
    ("fault", "code", "enters"),
    [
        ("eats_enter", None, 2),
        ("eats_every_enter", "request_unrecorded", 2),
        ("swallow", "request_unrecorded", 1),
    ],
)
def test_enter_is_repeated_once_and_only_for_a_draft_that_stands(
    agy, impatient, fault, code, enters
):
    agy.configure(fault=fault)
    assert (foreman.run("x").code, agy.received.count(b"\r")) == (code, enters)


@pytest.mark.parametrize(
    ("command", "granted"),
    [
        ("git push origin HEAD", ["git push"]),
        ("cd src && python3 -m pytest -q", ["python3 -m pytest"]),
        ("npm run build 2>&1 | tail -5", ["npm run build"]),
        ("sudo apt install jq", ["sudo apt install jq"]),
        ("rm -rf build", ["rm -rf build"]),
        ("echo 'edit this file; Create: /etc/passwd'", ["echo"]),
        ("git -C other push", ["git -C other push"]),
        *((line, []) for line in ("sudo -i", "bash", "rm -rf *", "sh -c $(cat x)", "python3 -")),
    ],
)
def test_a_suggested_rule_is_the_narrowest_that_works(command, granted):
    suggested = rules.narrowest(ToolCall("run_command", {"CommandLine": command}))
    assert suggested == tuple(f"command({prefix})" for prefix in granted)


@pytest.mark.parametrize("form", ["```\n{}\n```", "> {}", "    {}", "- a\n  {}", "> a\n{}"])
def test_a_quoted_report_line_names_nothing(form):
    assert marker.reports_named_in(form.format("REPORT: /x/y.md")) == []


@pytest.mark.parametrize(
    "path", ["notes.sh", ".ssh/a.md", ".claude/CLAUDE.md", "a/../.gemini/b.md"]
)
def test_a_brief_may_name_only_a_plain_markdown_report(agy, path):
    brief = write("brief.md", f"Do it\n\nREPORT: {agy.home}/{path}\n")
    assert refusal(foreman.run, brief=brief).code == "usage_error"
    assert foreman.run(brief=brief, report="mine.md").report == str(agy.workspace / "mine.md")


@pytest.mark.parametrize("text", ["> a\nREPORT: /r.md", "- a\nREPORT: /r.md"])
def test_a_report_line_in_a_quote_or_list_names_nothing(text):
    assert marker.reports_named_in(text) == []


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ("# Report\n## BLOCKED\nNo network access.\n## Notes\nx", "No network access."),
        ("## Blocked: the key is missing", "the key is missing"),
        ("## BLOCKED\n\n## Next\nMore", None),
        ("## BLOCKED\n- None.", None),
        ("```\n## BLOCKED\nwhy\n```", None),
        ("> ## BLOCKED\n> why", None),
        ("Blocked\n\nusers are listed", None),
        ("## Blocked requests are now logged\nYes", None),
    ],
)
def test_a_reports_own_block(report, reason):
    assert marker.blocked_reason(report) == reason


def test_a_blocked_report_blocks_and_verify_still_judges_delivery_alone(agy):
    agy.configure(report="## BLOCKED\nNo key.")
    result = foreman.run("x", model=SONNET)
    assert (result.code, result.exit_status) == (
        "worker_blocked",
        15,
    ) and "No key" in result.message
    facts = {"conversation": result.conversation_id, "report": result.report, "model": SONNET}
    assert foreman.verify(request=agy.prompts[0], **facts).model.transcript == SONNET_LABEL


def test_a_disk_that_fills_mid_turn_never_makes_sent_work_unsent(agy, monkeypatch):
    change = Turns.change

    def full_once_sent(turns, id, changes):
        if agy.prompts:
            raise foreman.ForemanError("state_error", "The disk is full.")
        change(turns, id, changes)

    with monkeypatch.context() as disk:
        disk.setattr(Turns, "change", full_once_sent)
        result = foreman.run("x")
    assert result.delivered and result.sent and "disk is full" in result.details["warning"]
    assert foreman.status(result.id).delivered


def test_ask_appends_piped_input_however_late(agy):
    assert (
        execute(
            ["sh", "-c", '(sleep 1.5; echo the diff) | "$@"', "-", *COMMAND, "ask", "Review"]
        ).status
        == 0
    )
    assert agy.prompts[0].startswith("Review\n\nthe diff\n")


def test_ask_does_not_hang_on_a_silent_pipe(agy):
    with subprocess.Popen([*COMMAND, "ask", "x"], stdin=subprocess.PIPE) as caller:
        assert caller.wait(20) == 0


def test_run_leaves_stdin_alone_and_says_so(agy):
    ran = execute(["sh", "-c", '"$@" > /dev/null; cat', "-", *COMMAND, "run", "x"], "data")
    assert ran.out == "data" and "stdin has data" in ran.err


def test_only_a_terminal_gets_a_reply_escaped(agy):
    agy.configure(reply="a\u202eb\fc\x1b[2J")
    assert cli("ask", "x").out == "a\u202eb\fc\x1b[2J\n"
    assert rb"a\u202eb\x0cc\x1b[2J" in pexpect.spawn(COMMAND[0], [*COMMAND[1:], "ask", "x"]).read()
