"""Failures that people who automate agy have reported, each replayed on the simulator."""

from pathlib import Path

import pytest
from helpers import FLASH, SONNET, cli, launches

import foreman

# report: agy's version, the simulator's fault, and the code from `run` and from `ask`
REPORTS = {
    "the default model runs in silence": ("1.4.10", "fallback", *["model_substituted"] * 2),
    "a timeout exits 0 on half a reply": ("1.4.10", "early_timeout", None, "timed_out"),
    "a denied tool exits 0": ("1.4.10", "command", *["permission_required"] * 2),
    "the turn ends before its own wake-up": ("1.5.14", "wake_up", None, None),
    "idle while a subagent generates": ("1.5.14", "subagent", None, None),
    "print mode leaves its subagent": ("1.4.10", "subagent", None, "tasks_killed"),
    "a paste before the screen is up vanishes": ("1.4.10", "late_label torn", None, None),
    "a hang outlasts --print-timeout": ("1.4.10", "hang", "timed_out", "timed_out"),
    "a hang before any output": ("1.4.10", "stuck_turn", "request_unrecorded", "timed_out"),
    "the ready screen changes": ("1.4.10", "card no_credits", None, None),
    "agy outlives its session": ("1.4.10", "orphan ignores_signals", None, None),
    "spent quota is retried in silence": ("1.4.10", "silent_quota", *["quota_exhausted"] * 2),
    "spent quota ends with no output": ("1.4.10", "quota_row silent", *["quota_exhausted"] * 2),
}


@pytest.mark.parametrize("command", ["run", "ask"])
@pytest.mark.parametrize("report", REPORTS)
def test_report(agy, impatient, report, command):
    version, fault, *codes = REPORTS[report]
    expected = codes[command == "ask"]
    agy.configure(version=version, fault=fault, think_seconds=0.05, task_seconds=1, explores=False)
    timeout = 2 if expected == "timed_out" else 30
    result = getattr(foreman, command)("Look at it", model=SONNET, timeout=timeout)
    assert result.code == expected, result.message
    assert len(agy.prompts) <= 1 and (expected or "Done." in result.response)


@pytest.mark.parametrize("version", ["1.4.10", "1.5.14"])
@pytest.mark.parametrize("prompt", ["-", "--model other", "x" * 300_000], ids=lambda text: text[:9])
def test_a_dash_a_flag_or_an_oversized_prompt_arrives_whole(agy, version, prompt):
    agy.configure(version=version)
    assert cli("ask", "-", stdin=prompt).out == "Done.\n"
    (sent,) = agy.prompts
    assert prompt == (
        Path(sent.split()[1]).read_text()
        if sent.startswith("Read /")
        else sent.partition("\n\n")[0]
    )


def test_the_effort_travels_in_the_id_and_never_as_a_flag(agy):
    assert foreman.ask("x", model=FLASH.removesuffix("-high"), effort="high").delivered
    assert foreman.ask("x", model=SONNET).delivered
    assert foreman.ask("x", model="gpt-oss-120b-medium").delivered
    assert ["--effort" in start["argv"] for start in agy.starts[-3:]] == [False] * 3
    assert agy.starts[-3]["argv"][:2] == ["--model", FLASH]


def test_quota_comes_from_the_official_command_alone(agy):
    assert foreman.measure()["failed_agents"] == []
    assert agy.starts[-1]["argv"][:2] == ["-p", "/usage"] and agy.prompts == []


@pytest.mark.parametrize("fault", ["tall_composer", "bare_footer", "reworded_hint", "themed"])
@pytest.mark.parametrize("mode", [None, "accept-edits"])
def test_an_idle_screen_is_known_without_its_usual_words(agy, pane, impatient, fault, mode):
    agy.configure(fault=fault, think_seconds=0.05)
    with foreman.Worker.launch(model=SONNET, mode=mode, timeout=15) as worker:
        results = [worker.assign(task) for task in ("Run `ls`", "Run `pwd`")]
    assert [result.code for result in results] == [None, None] and len(launches(agy)) == 1


@pytest.mark.parametrize("start", [foreman.run, foreman.ask])
@pytest.mark.parametrize(
    ("fault", "allowed", "grant"),
    [
        ("", [], ["command(git push)"]),
        ("asks_to_bypass", [], ["command(git push)", "unsandboxed(git push)"]),
        ("asks_to_bypass", ["command(git push)"], ["unsandboxed(git push)"]),
    ],
)
def test_one_approval_lets_a_command_leave_the_sandbox(agy, start, fault, allowed, grant):
    agy.configure(fault=fault, script=[["cd . && git push"]] * 2)
    blocked = start("x", allow=allowed)
    assert blocked.details["grant"] == grant
    assert foreman.wait(foreman.approve(blocked.id).id)[0].delivered


@pytest.mark.parametrize("task", ["Read `missing`.", "Read `quota exceeded, timed out`."])
def test_a_failed_tool_call_does_not_spoil_the_whole_answer_after_it(agy, task):
    agy.configure(fault="tool_error_status")
    result = foreman.ask(task)
    assert (result.status, result.response) == ("delivered", "Done."), result.message


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("sticky_error", "agy_failed"),
        ("tool_error_status empty", "agy_failed"),
        ("tool_error_status late_timeout", "timed_out"),
    ],
)
def test_a_failed_tool_call_excuses_no_other_error(agy, fault, code):
    agy.configure(fault=fault)
    assert foreman.ask("Read `missing`.").code == code


@pytest.mark.parametrize(
    ("fault", "grant"),
    [
        ("blocked_tray", ["command(deploy alpha)", "command(deploy beta)"]),
        ("blocked_tray one_blocked", None),
        ("subagent_asks card_below", ["read_file(/srv/x.py)"]),
    ],
)
def test_a_blocked_subagent_ends_the_turn_as_blocked(agy, fault, grant):
    agy.configure(fault=fault)
    result = foreman.run("x", timeout=10, grace=3)
    assert (result.code, result.details.get("grant")) == ("permission_required", grant)
