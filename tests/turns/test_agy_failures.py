"""Ways in which agy is known to fail or mislead, each replayed on the simulator."""

import pytest
from support.helpers import SONNET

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
def test_each_known_failure_ends_with_its_expected_code(agy, impatient, report, command):
    version, fault, *codes = REPORTS[report]
    expected = codes[command == "ask"]
    agy.configure(version=version, fault=fault, think_seconds=0.05, task_seconds=1, explores=False)
    timeout = 2 if expected == "timed_out" else 30
    result = getattr(foreman, command)("Look at it", model=SONNET, timeout=timeout)
    assert result.code == expected, result.message
    assert len(agy.prompts) <= 1
    assert expected or "Done." in result.response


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
def test_print_modes_status_is_checked_against_the_transcript(agy, impatient, fault, code):
    agy.configure(fault=fault)
    assert foreman.ask("x", timeout=20).code == code


@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_timeout_names_the_cause_in_the_log(agy, command):
    agy.configure(fault="stuck_mcp")
    assert (
        "still connecting after 30s: tickets" in getattr(foreman, command)("x", timeout=1.5).message
    )
