"""Redirecting a job: steering, approving and handing over."""

from support.helpers import SONNET, cli, make_repository

import foreman


def test_steer_stops_the_turn_and_keeps_the_conversation_and_the_checks(agy, pane):
    make_repository()
    first = foreman.run("[sim:hang]", name="p", check="test -f new.txt", detach=True)
    assert cli("steer", "p", "Instead [sim:write]").status == 0
    (result,) = foreman.wait("p")
    assert result.delivered
    assert result.conversation_id == first.conversation_id
    assert result.details["checks"][0]["exit"] == 0
    assert foreman.status(first.id).status == "cancelled"


def test_approve_grants_what_was_asked_for_and_no_more(agy, pane):
    agy.configure(script=[["git push origin HEAD"]] * 2)
    assert foreman.run("x", name="p").details["grant"] == ["command(git push)"]
    assert "granting command(git push)" in cli("approve", "p").err
    assert foreman.wait("p")[0].delivered
    assert cli("approve", "p").status == 2


def test_a_handover_goes_on_in_the_same_worktree_on_another_model(agy):
    make_repository()
    first = foreman.run("Fix the lexer", name="p", worktree=True)
    assert cli("run", "more", "--resume", "p", "--model", SONNET).status == 2
    second = foreman.run(resume="p", handover=True, model=SONNET)
    assert second.delivered
    assert second.conversation_id != first.conversation_id
    assert second.details["worktree"]["path"] == first.details["worktree"]["path"]
    assert all(part in agy.prompts[1] for part in ("Fix the lexer", "did as it", "1 file changed"))
    assert foreman.run("more", resume="p").conversation_id == second.conversation_id
