"""Auto arrives after the sign-in, and proves nothing about the host's sandbox."""

import shutil

import pytest
from support.helpers import COMMAND, SONNET, cli, execute, launches

import foreman


def edit(command, task="Fix it", **options):
    if command == "ask":
        return foreman.ask(task, type="implement", model=SONNET, **options)
    return foreman.run(task, model=SONNET, **options)


def modes_asked_for(agy):
    return [start["settings"]["agentMode"] for start in launches(agy)]


@pytest.mark.parametrize("seconds", [0.7, 2.5])
@pytest.mark.parametrize("fault", ["", "quiet_log"])
def test_a_pane_waits_until_auto_mode_is_on(agy, pane, seconds, fault):
    agy.configure(auto_seconds=seconds, fault=fault)
    result = edit("run")
    assert (result.status, result.details["level"]) == ("delivered", "auto")
    assert modes_asked_for(agy) == ["auto"]
    assert "--mode" not in launches(agy)[0]["argv"]


@pytest.mark.parametrize("mode", [None, "auto"])
def test_a_question_that_edits_gets_auto_with_no_warning(agy, mode):
    result = edit("ask", mode=mode)
    assert (result.status, result.details["level"]) == ("delivered", "auto")
    assert "warning" not in result.details


def test_a_refused_auto_costs_one_relaunch_a_day_with_nothing_typed(agy):
    agy.configure(auto=False)
    assert [edit("run").details["level"] for _ in range(2)] == ["sandbox", "sandbox"]
    assert modes_asked_for(agy) == ["auto", "accept-edits", "accept-edits"]
    assert len(agy.prompts) == 2


def test_a_question_wastes_no_turn_where_auto_turns_out_to_be_refused(agy):
    agy.configure(auto=False)
    results = [edit("ask", "Fix it. Run `touch built`.") for _ in range(2)]
    assert [(one.status, one.details["level"]) for one in results] == [("delivered", "sandbox")] * 2
    assert (agy.workspace / "built").exists()
    assert modes_asked_for(agy) == ["auto", "accept-edits"]


@pytest.mark.parametrize(
    ("command", "scenario"),
    [
        ("run", {"fault": "slow_switches"}),
        ("run", {"fault": "quiet_log", "auto": False}),
        ("ask", {"fault": "slow_switches"}),
    ],
    ids=str,
)
def test_auto_mode_is_not_cached_while_agy_has_not_decided(agy, impatient, command, scenario):
    agy.configure(**scenario)
    assert [edit(command).details["level"] for _ in range(2)] == ["sandbox", "sandbox"]
    assert modes_asked_for(agy).count("auto") == 2


@pytest.mark.parametrize("command", ["run", "ask"])
def test_an_explicit_mode_is_kept_or_refused(agy, command):
    agy.configure(auto=False)
    assert (edit(command, mode="auto").code, agy.prompts) == ("mode_unavailable", [])


def test_a_turn_fails_if_its_explicit_mode_turns_out_to_be_unavailable(agy):
    agy.configure(fault="slow_switches")
    assert edit("ask", mode="auto").code == "mode_unavailable"


def test_agy_reporting_no_sandbox_overrides_our_probe(agy):
    agy.configure(sandbox=False)
    assert edit("run").details["level"] == "rules"
    assert foreman.ask("x").details["level"] == "no-commands"


@pytest.fixture
def in_container(agy):
    """Runs the command where the kernel refuses new namespaces, as it does in Docker."""
    confined = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    if not shutil.which("bwrap") or execute([*confined, "true"]).status:
        pytest.skip("bubblewrap can't disable user namespaces here")
    agy.configure(fault="broken_sandbox")

    def run(*arguments):
        argv = [*confined, *COMMAND, *arguments, "--model", SONNET, "--json"]
        return execute(argv, env={"AGY_FOREMAN_SANDBOX": ""}).json

    return run


def test_a_sandbox_that_cannot_start_is_detected_though_agy_grants_auto(agy, in_container):
    assert cli("ask", "x", env={"AGY_FOREMAN_SANDBOX": ""}).status == 0  # the host shares its state
    details = in_container("run", "Fix it")["details"]
    assert (details["level"], details.get("failed_commands")) == ("rules", None)
    assert in_container("ask", "x")["details"]["level"] == "no-commands"
    assert in_container("run", "x", "--mode", "auto")["code"] == "mode_unavailable"


def test_a_host_without_a_sandbox_is_named_and_tested_again(agy, in_container, monkeypatch):
    assert "sandbox can't start" in cli("doctor", env={"AGY_FOREMAN_SANDBOX": "off"}).out
    monkeypatch.delenv("AGY_FOREMAN_SANDBOX")
    with monkeypatch.context() as broken:
        broken.setattr("foreman.agy.machine._TRY_NAMESPACES", "raise SystemExit(1)")
        assert foreman.ask("x").details["level"] == "no-commands"
    assert foreman.ask("x").details["level"] == "read-only"


def test_a_host_that_can_sandbox_passes_the_test(in_container):
    ran = cli("ask", "x", "--json", env={"AGY_FOREMAN_SANDBOX": ""})
    assert ran.json["details"]["level"] == "read-only"
