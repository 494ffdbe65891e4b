"""A permission dialog blocks the turn, and a grant lets it go on."""

import pytest
from support.helpers import SONNET, write

import foreman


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
    assert shown in result.message
    assert agy.received.endswith(b"\x1b[201~\r")


@pytest.mark.parametrize("grant", [{"allow": ["command(ls)"]}, {"yolo": True}, {"mode": "auto"}])
def test_each_grant_lets_the_command_run(agy, grant):
    assert foreman.run("[sim:command=ls] [sim:write]", model=SONNET, **grant).delivered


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


def test_an_edit_dialog_names_the_file_of_the_tool_call(agy):
    path = write(agy.root / "outside.py", "old")
    assert foreman.run(f"Write `x` to `{path}`").details["grant"] == [f"write_file({path})"]


def test_a_subagents_approval_card_names_the_file_to_grant(agy, pane):
    result = foreman.run("[sim:subagent_asks]")
    assert result.details["grant"] == ["read_file(/srv/x.py)"]
    foreman.cancel(result.id)


def test_a_plan_that_waits_for_review_blocks(agy):
    assert foreman.run("[sim:insists_on_review]").status == "blocked"
