"""handoff runs a task until its check passes."""

import pytest
from support.helpers import make_repository, until, write

import foreman


@pytest.mark.parametrize(
    ("turns", "status", "exit_status", "fixups"),
    [
        ([["touch ok"]], "pass", 0, 0),
        ([["touch other"], ["touch ok"]], "pass", 0, 1),
        ([["touch other"]], "fail", 4, 1),
        ([["true"]], "fail", 4, 0),
        ([["echo > old.txt", "touch ok", "git commit -qam Hide"]], "tests_modified", 6, 0),
    ],
)
def test_handoff_reports_its_status_fixups_and_exit_status(
    agy, shim, turns, status, exit_status, fixups
):
    make_repository()
    agy.set_settings(trustedWorkspaces=[], permissions={"allow": ["command(git)"]})
    agy.configure(script=turns)
    ran = shim("agy-handoff", "--json", "--verify", "[[ -f ok ]]", "--tests", "old.txt", "Do it")
    summary = ran.json
    assert (summary["status"], summary["fixups"]) == (status, fixups)
    assert ran.status == summary["exit"] == exit_status
    assert summary["tests_modified"] == (["old.txt"] if exit_status == 6 else [])
    assert summary["executor_usage"]["calls"] == fixups + 1
    assert summary["executor_usage"]["input"]


def test_handoff_honours_the_projects_check_allow(agy, shim, monkeypatch):
    make_repository()
    monkeypatch.setenv("API_KEY", "key")
    agy.configure(script=[["date > ok"]])
    handoff = ("agy-handoff", "--allow-dirty", "--verify", '[[ -n "$API_KEY" ]]', "Do it")
    assert shim(*handoff).status != 0
    foreman.project(check_allow="env:API_KEY")
    agy.configure(script=[["date > other"]])
    assert shim(*handoff).status == 0


def test_handoff_prints_json_when_agy_fails_though_the_check_passes(agy, shim):
    make_repository()
    ran = shim("agy-handoff", "--json", "--verify", "true", "[sim:quota]")
    assert (ran.status, ran.json["status"]) == (10, "agy_failed")


def test_handoff_refuses_no_check_and_a_dirty_tree_and_can_go_to_the_background(agy, shim):
    make_repository()
    assert shim("agy-handoff", "x").status == 1
    write("dirty", "")
    assert (shim("agy-handoff", "--no-verify", "x").status, agy.prompts) == (1, [])
    id = shim("agy-handoff", "--no-verify", "--allow-dirty", "--background", "Fix it").out.strip()
    until(lambda: "status: unverified" in shim("agy-job", "result", id).out)


def test_handoff_refuses_tests_that_are_not_there(agy, shim):
    make_repository()
    assert "Check --tests" in shim("agy-handoff", "--verify", "true", "--tests", "tset", "x").err
