"""Where the work lands and what it may do, by agy's version, the account and the host."""

import json
import os
from pathlib import Path

import pytest
from support.helpers import SONNET, cli, git, launches, make_repository, write

import foreman
from foreman.system import paths

EDIT = "simulated-edit.txt"
TRIES = "Fix it. Run `touch built`. Write `x` to `../outside`."

# agy's version, the account has Auto, the host has a sandbox: the level, what a command gets
LEVELS = {
    ("1.5.19", True, True): ("auto", "sandbox"),
    ("1.5.19", False, True): ("sandbox", "sandbox"),
    ("1.5.19", True, False): ("rules", "ask"),
    ("1.5.19", False, False): ("rules", "ask"),
    ("1.5.6", True, True): ("auto", "sandbox"),
    ("1.4.10", True, True): ("auto", "sandbox"),
    ("1.4.10", False, False): ("rules", "ask"),
}


@pytest.fixture(params=LEVELS, ids=str)
def machine(request, agy, monkeypatch):
    version, auto, sandbox = request.param
    agy.configure(version=version, auto=auto, sandbox=sandbox)
    if not sandbox:
        monkeypatch.delenv("AGY_FOREMAN_SANDBOX")
        monkeypatch.setattr("foreman.agy.machine._TRY_NAMESPACES", "raise SystemExit(1)")
        monkeypatch.setattr("foreman.agy.machine._MAC_SANDBOX", "/nowhere")
    return LEVELS[request.param]


def edits(agy):
    return [path.parent for path in agy.root.rglob(EDIT)]


def start_editing(command, task, **options):
    if command == "ask":
        return foreman.ask(task, type="implement", **options)
    return foreman.run(task, **options)


@pytest.mark.parametrize("command", ["run", "ask"])
def test_the_edit_lands_in_the_project_with_no_dialog(agy, machine, command):
    result = start_editing(command, "Fix it")
    assert (result.status, result.details["level"]) == ("delivered", machine[0]), result.message
    assert edits(agy) == [agy.workspace]
    assert str(agy.workspace) in agy.prompts[0]


def test_a_command_gets_the_access_that_the_account_and_host_allow(agy, machine):
    assert foreman.run(TRIES).code == "permission_required"
    verdicts = {call["target"]: call["verdict"] for call in agy.tool_calls}
    assert verdicts["touch built"] == machine[1]
    assert not (agy.root / "outside").exists()


def test_a_question_changes_nothing(agy, machine):
    assert foreman.ask("Fix it. Run `touch built`. [sim:write]", type="review").delivered
    assert os.listdir(agy.workspace) == []


def test_a_review_can_list_and_search(agy):
    write("a.py", "# TODO: find me\n")
    assert "find me" in foreman.ask("Run `grep -r TODO .`", type="review").response


def test_a_brief_an_attachment_or_other_folders_never_come_first(agy, pane):
    (first := agy.root / "aaa").mkdir()
    assert foreman.run(brief=write("../brief.md", "Fix it"), yolo=True).delivered
    assert edits(agy) == [agy.workspace]
    assert start_editing("ask", "Fix it", dirs=[".", first], files=["../brief.md"]).delivered
    assert edits(agy) == [agy.workspace]


def test_git_works_in_a_worktree_with_hooks_and_config_closed(agy, pane):
    make_repository()
    hook = agy.workspace / ".git/hooks/post-merge"
    agy.configure(
        script=[["git commit --allow-empty -m Mine", "git config a.b c", f"touch {hook}"]]
    )
    result = foreman.run("x", worktree=True)
    assert "Mine" in git("log", result.details["worktree"]["branch"])
    assert [one["command"][:5] for one in result.details["failed_commands"]] == ["git c", "touch"]
    assert not hook.exists()


def test_saved_settings_widen_nothing_and_the_users_rules_stay(agy):
    rules = {"allow": ["command(curl)"], "deny": ["write_file(secret)"]}
    agy.set_settings(toolPermission="always-proceed", permissions=rules)
    task = "Run `curl --version`. Write `x` to `secret`. Run `deploy now`."
    assert foreman.run(task).details["grant"] == ["command(deploy now)"]
    assert [call["verdict"] for call in agy.tool_calls[-3:]] == ["allow", "deny", "ask"]


@pytest.mark.parametrize("command", ["run", "ask"])
@pytest.mark.parametrize("asked", [None, True])
def test_paid_credits_are_spent_only_when_asked(agy, command, asked):
    agy.set_settings(useG1Credits=True)
    start_editing(command, "[sim:quota]", use_credits=asked)
    assert agy.spent_credits is bool(asked)


@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_dry_run_prints_the_real_launch_and_changes_nothing(agy, command):
    task = "long " * 2000
    cli(command, task, "--dry-run")
    assert not paths.state_dir().exists()
    assert agy.starts == []
    id = cli(command, task, "--json").json["id"]
    planned, real = cli(command, task, "--dry-run", "--json").json, launches(agy)[-1]
    stand_in = Path(planned["argv"][planned["argv"].index("--log-file") + 1]).parent.name
    printed = json.dumps([planned["argv"][1:], planned["settings"]]).replace(stand_in, id)
    assert json.loads(printed) == [real["argv"], real["settings"]]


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
