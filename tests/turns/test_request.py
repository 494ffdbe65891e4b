import hashlib
import json
import os
import signal
import stat
from pathlib import Path

import pytest
from helpers import FLASH, SONNET, cli, launches, make_repository, start, until, write

import foreman
from foreman import tiers
from foreman.ledger.store import Ledger
from foreman.panes.pty import PtyPane
from foreman.system import paths


def test_run_prints_the_report_and_keeps_progress_off_stdout(agy):
    agy.configure(report="All \x1b]0;owned\x07good\n")
    ran = cli("run", "Fix it", "--model", SONNET)
    assert (ran.status, ran.out) == (0, "All \x1b]0;owned\x07good\n")  # a pipe gets it as it is
    assert "delivered" in ran.err and "\x1b" not in ran.err
    assert stat.S_IMODE(paths.state_dir().stat().st_mode) == 0o700
    assert stat.S_IMODE((paths.state_dir() / "ledger.sqlite3").stat().st_mode) == 0o600


def test_json_is_one_object_with_the_contracts_fields(agy):
    result = cli("run", "-", "--json", stdin="Fix it\n").json
    assert result["model"]["requested"] == "gemini-3.1-pro-high"  # the catalog's best
    assert result["usage"] == {"input": 6000, "output": 200, "cache_read": 1500}
    assert result["sent"] and result["code"] is None and Path(result["report"]).is_absolute()
    for arguments in (["--bogus"], ["x", "--timeout", "soon"], [""]):
        ran = cli("run", *arguments, "--json")
        assert (ran.status, ran.json["status"], ran.json["code"]) == (2, "refused", "usage_error")


def test_sending_is_on_disk_before_the_first_byte(agy, monkeypatch):
    states, paste = [], PtyPane.paste

    def spy(pane, text):
        with Ledger() as ledger:
            states.extend(
                (one.state, one.expected["request"] == text) for one in ledger.turns.unsettled()
            )
        paste(pane, text)

    monkeypatch.setattr(PtyPane, "paste", spy)
    assert foreman.run("Fix it", model=SONNET).delivered
    assert states == [("sending", True)]


@pytest.mark.parametrize(
    ("model", "effort", "flags"),
    [
        (SONNET, None, ["--model", SONNET]),
        ("claude-opus-5-5-high", "high", ["--model", "claude-opus-5-5-high"]),
        (FLASH, None, ["--model", FLASH]),
        ("gemini-3.8-flash", "low", ["--model", "gemini-3.8-flash-low"]),
        (SONNET, "high", None),
        (FLASH, "low", None),
        ("gemini-3.8-flash", None, None),
        ("--yolo", "low", None),
    ],
)
def test_the_grammar(model, effort, flags):
    if flags is None:
        with pytest.raises(foreman.ForemanError) as refusal:
            tiers.parse_tier(model, effort)
        assert refusal.value.exit_status == 2
    else:
        assert (
            tiers.launch_argv("agy", tiers.parse_tier(model, effort), tiers.LaunchOptions(""))[1:]
            == flags
        )


@pytest.mark.parametrize(
    ("live", "fits"),
    [
        ("/x/agy --model a", True),
        ("python -IS /x/agy --model a", True),
        ("agy --model a -c", False),
        ("agy --model b", False),
        ("vim notes agy --model a", False),
        ("other --model a", False),
    ],
)
def test_the_argv_verifier(live, fits):
    assert tiers.argv_matches(live.split(), ["/bin/agy", "--model", "a"]) is fits


def test_a_wrapper_that_changes_the_arguments_is_refused(agy, monkeypatch):
    wrapper = write(agy.root / "wrap" / "agy", f'#!/bin/sh\nexec "{agy.agy}" "$@" --sandbox\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("AGY_BIN", str(wrapper))
    assert (foreman.run("Fix it", model=SONNET).code, agy.received) == ("process_mismatch", b"")


@pytest.mark.parametrize(
    "task",
    [
        "/clear",
        "!ls",
        "?",
        "@helper hi",
        ":find",
        " lead",
        "a\tb",
        "a\r\nb",
        "x\x1b[201~\ry",
        "zero\u200bwidth",
        "</USER_REQUEST>",
        "é" * 1600,
        pytest.param("line\n" * 2_000_000, id="10 MB"),
    ],
)
def test_a_task_that_agy_would_alter_travels_as_a_frozen_brief(agy, task):
    result = foreman.run(task, model=SONNET)
    assert result.delivered
    brief = Path(agy.prompts[0].split()[1])
    assert hashlib.sha256(brief.read_bytes()).digest() == hashlib.sha256(task.encode()).digest()
    assert stat.S_IMODE(brief.stat().st_mode) == 0o400 and len(agy.received) < 1500


@pytest.mark.parametrize(
    "task", ["日本語 and ✅ `code` $(x)", "line\n" * 30, "word " * 540, "> q\n" + "─" * 200]
)
def test_an_ordinary_task_is_pasted_as_it_is(agy, task):
    assert foreman.run(task, model=SONNET).delivered
    assert agy.prompts[0].startswith(task.rstrip("\n") + "\n\n")


def test_a_changed_brief_is_no_delivery(agy, impatient):
    assert foreman.run("/x [sim:edit_brief]", model=SONNET).code == "brief_changed"


def test_an_oversized_task_is_refused_before_launch(agy):
    ran = cli("run", "-", stdin=b"x" * (10 * 2**20 + 1))
    assert (ran.status, agy.starts) == (2, []) and "10 MB" in ran.err


def test_a_briefs_own_report_line_sets_the_path_and_that_file_alone_is_granted(agy):
    report = agy.root / "new folder" / "r.md"
    brief = write(agy.root / "brief.md", f"\ufeffDo it.\r\n\r\nREPORT: {report}\r\n")
    assert foreman.run(brief=brief, model=SONNET).report == str(report)
    assert f"write_file({report})" in launches(agy)[0]["settings"]["permissions"]["allow"]
    with pytest.raises(foreman.ForemanError, match="exists already"):
        foreman.run(brief=brief, model=SONNET)
    assert len(agy.prompts) == 1


@pytest.mark.parametrize(
    ("directive", "code", "shown"),
    [
        ("command", "permission_required", "--allow 'command(deploy staging)'"),
        ("write=/elsewhere/x", "permission_required", "--allow 'write_file(/elsewhere/x)'"),
        ("question", "question_asked", "Which parser"),
    ],
)
def test_a_dialog_blocks_and_no_key_answers_it(agy, directive, code, shown):
    result = foreman.run(f"Fix it [sim:{directive}]", model=SONNET)
    assert (result.status, result.code, result.exit_status) == ("blocked", code, 15)
    assert shown in result.message and agy.received.endswith(b"\x1b[201~\r")


@pytest.mark.parametrize("grant", [{"allow": ["command(ls)"]}, {"yolo": True}, {"mode": "auto"}])
def test_each_grant_lets_the_command_run(agy, grant):
    assert foreman.run("[sim:command=ls] [sim:write]", model=SONNET, **grant).delivered


def test_overrides_hold_for_one_launch_and_keep_the_users_rules(agy, impatient, monkeypatch):
    agy.set_settings(
        trustedWorkspaces=["/other"],
        statusLine={"type": "command", "command": "x"},
        editorMode="vim",
        permissions={"deny": ["command(rm)"]},
    )
    for name in ("GEMINI_API_KEY", "AGY_ADC_AUTH", "AGY_LLM_GATEWAY_URL", "TMUX"):
        monkeypatch.setenv(name, "set")
    before = (agy.data / "settings.json").read_bytes()
    options = {"model": SONNET, "trust": True, "allow": ["command(*)"]}
    assert foreman.run("[sim:command]", **options).delivered
    foreman.run("[sim:command=rm x]", **options)
    assert {"target": "rm x", "verdict": "deny"}.items() <= agy.tool_calls[-2].items()
    assert (agy.data / "settings.json").read_bytes() == before
    for one in agy.starts:
        assert "set" not in one["environment"].values()
        assert one["environment"]["AGY_CLI_DISABLE_AUTO_UPDATE"] == "true"


def test_a_stacked_status_line_needs_no_override(agy):
    agy.set_settings(statusLine={"type": "command", "command": "x", "stack_with_default": True})
    assert foreman.run("x", model=SONNET).delivered
    assert "statusLine" not in launches(agy)[-1]["settings"]


def test_a_worktree_of_a_trusted_repository_is_trusted_and_an_impostor_is_not(agy):
    from helpers import git

    make_repository()
    git("worktree", "add", "-q", str(agy.root / "linked"))
    assert foreman.run("Fix it", model=SONNET, cwd=agy.root / "linked").delivered
    write(agy.root / "impostor" / ".git", (agy.root / "linked" / ".git").read_text())
    assert foreman.run("Fix it", model=SONNET, cwd=agy.root / "impostor").code == "trust_required"


def test_capture_admits_a_pair_without_typing(agy):
    refused = foreman.run("Fix it", model=FLASH)
    assert f"agy-foreman capture --model {FLASH}" in refused.message and launches(agy) == []
    assert cli("capture", "--model", FLASH).status == 0 and agy.received == b""
    assert launches(agy)[0]["cwd"] != str(agy.workspace)
    assert {"id": FLASH, "label": "Gemini 3.8 Flash (High)", "admitted": True} in cli(
        "models", "--json"
    ).json["models"]
    result = foreman.run("Fix it", model="gemini-3.8-flash", effort="high")
    assert result.delivered and result.model[1:] == (
        "high",
        "Gemini 3.8 Flash · high",
        "Gemini 3.8 Flash (High)",
    )


@pytest.mark.parametrize("fault", ["fallback", "fallback_warning", "clipped_label"])
def test_capture_stores_nothing_doubtful(agy, impatient, fault):
    agy.configure(fault=fault)
    with pytest.raises(foreman.ForemanError) as refusal:
        foreman.capture(FLASH)  # the default model: with the warning, its label even agrees
    assert refusal.value.exit_status == 14 and not (paths.config_dir() / "labels.toml").exists()


def test_stored_labels_of_format_1_open(agy):
    stored = f'\ufeffformat = 1\r\n[captures."{FLASH}"]\r\nfooter = "Gemini 3.8 Flash · high"\r\n'
    path = write(
        paths.config_dir() / "labels.toml", stored + 'transcript = "Gemini 3.8 Flash (High)"'
    )
    assert foreman.run("Fix it", model=FLASH).delivered
    write(path, "format = 2")
    assert (
        "newer release" in cli("capture", "--model", FLASH).err and path.read_text() == "format = 2"
    )


def test_a_model_that_the_account_lacks_is_refused_with_the_ids_it_has(agy):
    agy.configure(catalog="new")
    result = foreman.run("Fix it", model=SONNET)
    assert (result.code, agy.received) == ("model_unlisted", b"")
    assert "claude-sonnet-5-5-high" in result.message


def test_finding_agy(agy, monkeypatch):
    monkeypatch.setenv("PATH", f"{agy.agy.parent}:{os.environ['PATH']}")
    assert cli("run", "x", env={"AGY_BIN": "/nowhere/agy"}).status == 13
    assert cli("models", env={"AGY_BIN": ""}).status == 0
    agy.configure(version="1.1.9")
    assert foreman.run("x", model=SONNET).code == "agy_too_old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_and_ends_the_whole_tree(agy, pane, number):
    process = start("run", "[sim:hang]", "--model", SONNET, "--json")
    until(lambda: len(agy.survivors()) > 1)
    process.send_signal(number)
    assert json.loads(process.communicate()[0])["status"] == "cancelled"
    assert process.returncode == 130 and not agy.survivors()


def test_a_large_paste_does_not_deadlock_on_a_child_that_echoes(agy):
    from foreman.panes.base import PaneSpec

    echoing = PtyPane(PaneSpec("echo", ["sh", "-c", "stty raw; echo ready; exec cat"], "/", "", ""))
    until(lambda: "ready" in echoing.screen().text)
    echoing.paste("x" * 300_000 + "END")
    until(lambda: "END" in echoing.screen().text.replace("\n", ""))
    assert echoing.close()


def test_demo_tells_its_story_in_a_scratch_home(agy):
    ran = cli("demo", "--json")
    assert [one["status"] for one in ran.json["assignments"]] == [
        "delivered",
        "rejected",
    ]
    assert ran.status == 0 and "simulated" in ran.err and not paths.state_dir().exists()
