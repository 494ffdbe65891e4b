"""The level, the folders and the refusals of a launch's plan."""

import pytest
from support.helpers import SONNET, SONNET_LABEL, refusal, write

from foreman.agy import agent_files
from foreman.agy.binary import Agy
from foreman.agy.machine import Machine
from foreman.model.assignment import Assignment
from foreman.system import paths
from foreman.tiers import Tier
from foreman.turns.planning.intent import EarlierConversation, new_intent
from foreman.turns.planning.plan import Model
from foreman.turns.planning.planner import plan_launch

pytestmark = pytest.mark.usefixtures("agy")


def plan(command, earlier=None, **options):
    intent = new_intent(command, Assignment(task="x", **options))._replace(earlier=earlier)
    return plan_launch(intent, Machine(asking=False), model=Model(Tier(SONNET), SONNET_LABEL))


@pytest.mark.parametrize(
    ("command", "options", "sandbox", "level"),
    [
        ("run", {}, "on", "auto"),
        ("run", {}, "off", "rules"),
        ("run", {"yolo": True}, "on", "yolo"),
        ("ask", {}, "on", "read-only"),
        ("ask", {}, "off", "no-commands"),
        ("ask", {"type": "implement"}, "on", "auto"),
        ("ask", {"mode": "auto"}, "on", "auto"),
        ("ask", {"no_tools": True}, "on", "no-tools"),
    ],
)
def test_the_options_and_the_host_decide_the_level(monkeypatch, command, options, sandbox, level):
    monkeypatch.setenv("AGY_FOREMAN_SANDBOX", sandbox)
    assert plan(command, **options).access.level == level


def test_auto_is_refused_on_a_host_with_no_sandbox(monkeypatch):
    monkeypatch.setenv("AGY_FOREMAN_SANDBOX", "off")
    assert refusal(plan, "run", mode="auto").code == "mode_unavailable"


def test_only_a_question_is_refused_auto_before_its_launch(monkeypatch):
    monkeypatch.setattr(Machine, "refuses_auto", lambda _: True)
    assert refusal(plan, "ask", mode="auto").code == "mode_unavailable"
    assert plan("run", mode="auto").access.level == "auto"


def test_an_agy_that_takes_no_settings_is_not_launched(monkeypatch):
    monkeypatch.setattr(Machine, "agy", lambda _: Agy("agy", (1, 4, 9)))
    assert refusal(plan, "run").code == "agy_too_old"


def test_a_request_that_cannot_be_sent_is_refused_when_it_is_planned(agy, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", f"{agy.root}/a\ttab")
    assert refusal(plan, "run").next_step == "Move XDG_STATE_HOME."


def test_untrusted_hooks_stop_a_question_since_only_a_pane_would_ask_about_them(agy):
    agy.set_settings(trustedWorkspaces=[])
    write(".agents/hooks.json", {})
    assert refusal(plan, "ask").code == "trust_required"
    assert not plan("run").access.trusted


def test_a_workers_hook_is_refused_when_the_launch_is_planned(agy):
    write(".agents/hooks.json", {})
    (hooks,) = agent_files.find(str(agy.workspace))
    hooks.note_author("worker")
    assert refusal(plan, "run").code == "trust_required"


def test_only_a_grant_that_is_left_out_is_noted(agy):
    assert not plan("run", allow=["command(make)"]).intent.notes
    agy.set_settings(permissions={"allow": ["write_file(*.log)", "command(make)"]})
    assert plan("run").intent.notes == [
        "left out your write_file(*.log): agy's sandbox takes no pattern"
    ]


def test_a_search_may_read_the_web():
    assert "read_url(*)" in plan("ask", type="search").access.allowed


def test_a_run_writes_its_project_and_its_files_and_reads_those_of_earlier_turns(agy):
    launch = plan("run", EarlierConversation("1", SONNET_LABEL, folders=["/earlier"]))
    assert launch.access.allowed == [
        "read_file(/earlier)",
        f"write_file({launch.files})",
        f"write_file({agy.workspace})",
    ]


def test_a_question_with_no_tools_cannot_read_the_project():
    launch = plan("ask", no_tools=True)
    assert launch.access.allowed == [f"read_file({launch.files})"]


def test_a_question_closes_its_whole_checkout_unless_that_holds_the_home(agy):
    for top in (agy.workspace, agy.home):
        (top / ".git").mkdir()
        (top / "src").mkdir()
    assert f"write_file({agy.workspace})" in plan("ask", cwd="src").access.denied
    write(agy.home / ".profile", "")
    closed = [agy.home / "src", paths.config_dir(), agy.data / "settings.json"]
    denied = plan("ask", cwd=agy.home / "src").access.denied
    assert [rule for rule in denied if rule.startswith("write_file(/")] == [
        f"write_file({path})" for path in closed
    ]
