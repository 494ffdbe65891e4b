"""A job is a first turn and its follow-ups, under one name."""

import json
import os

import pytest
from helpers import SONNET, cli, launches, make_repository, start, until, write

import foreman


def test_a_name_stands_for_the_latest_turn(agy):
    first = foreman.run("x", name="p")
    second = foreman.run("[sim:hang]", resume="p", detach=True)
    assert foreman.wait("p", timeout=0.1)[0].status == "running"
    assert (foreman.cancel("p").id, foreman.status("p").status) == (second.id, "cancelled")
    assert foreman.status(first.id).delivered


def test_a_side_question_changes_neither_the_outcome_nor_the_grants(agy):
    make_repository()
    cut = foreman.run("[sim:crash]", name="p", worktree=True, allow="command(deploy)")
    assert foreman.ask("How far did you get?", resume="p").delivered
    assert foreman.status("p").status == "failed"
    again = foreman.run("[sim:command]", resume="p")
    assert again.delivered and launches(agy)[-1]["cwd"] == cut.details["worktree"]["path"]


def test_status_has_one_row_a_job_of_this_repository(agy):
    make_repository()
    foreman.run("Fix it", name="parser")
    foreman.run("More", resume="parser")
    foreman.run("Elsewhere", cwd=agy.home, trust=True)
    _, row = cli("status").out.splitlines()
    name, _, state, turns, _, files, action = row.split(maxsplit=6)
    assert (name, state, turns, files) == (
        "parser",
        "delivered",
        "2",
        "1",
    ) and action == "writing the report"
    assert len(cli("status", "--all").out.splitlines()) == 3
    assert len(cli("status", "--json").json["assignments"]) == 3
    assert all(task in cli("status", "parser").out for task in ("Fix it", "More"))


def test_a_running_result_says_what_the_worker_last_did(agy):
    agy.configure(script=[["sleep 30"]])
    id = foreman.run("x", detach=True).id
    until(lambda: foreman.status(id).details["progress"]["last_action"] == "run_command(sleep 30)")
    progress = foreman.status(id).details["progress"]
    assert progress["steps"] == 5 and 0 <= progress["idle_seconds"] <= progress["seconds"]
    assert "progress" not in foreman.cancel(id).details


def test_trace_follows_to_the_end_and_shows_a_tail(agy):
    id = foreman.run("[sim:think=1]", detach=True).id
    followed = cli("trace", id, "--follow").out
    assert followed == cli("trace", id).out and "REPORT:" in followed.splitlines()[-1]
    assert cli("trace", id, "--tail", 2).out.splitlines()[1:] == followed.splitlines()[-2:]


def test_a_follow_up_keeps_its_schema_though_the_file_is_gone(agy):
    agy.configure(reply='{"a": 1}')
    first = foreman.ask("x", schema=write("s.json", {"type": "object"}))
    os.unlink("s.json")
    agy.configure(reply="Prose.")
    assert foreman.ask("more", resume=first.id).code == "schema_mismatch"


def test_steer_stops_the_turn_and_keeps_the_conversation_and_the_checks(agy, pane):
    make_repository()
    first = foreman.run("[sim:hang]", name="p", check="test -f new.txt", detach=True)
    assert cli("steer", "p", "Instead [sim:write]").status == 0
    (result,) = foreman.wait("p")
    assert result.delivered and result.conversation_id == first.conversation_id
    assert result.details["checks"][0]["exit"] == 0
    assert foreman.status(first.id).status == "cancelled"


def test_approve_grants_what_was_asked_for_and_no_more(agy, pane):
    agy.configure(script=[["git push origin HEAD"]] * 2)
    assert foreman.run("x", name="p").details["grant"] == ["command(git push)"]
    assert "granting command(git push)" in cli("approve", "p").err
    assert foreman.wait("p")[0].delivered and cli("approve", "p").status == 2


def test_a_handover_goes_on_in_the_same_worktree_on_another_model(agy):
    make_repository()
    first = foreman.run("Fix the lexer", name="p", worktree=True)
    assert cli("run", "more", "--resume", "p", "--model", SONNET).status == 2
    second = foreman.run(resume="p", handover=True, model=SONNET)
    assert second.delivered and second.conversation_id != first.conversation_id
    assert second.details["worktree"]["path"] == first.details["worktree"]["path"]
    assert all(part in agy.prompts[1] for part in ("Fix the lexer", "did as it", "1 file changed"))
    assert foreman.run("more", resume="p").conversation_id == second.conversation_id


def test_project_defaults_apply_are_announced_and_give_way_to_flags(agy):
    make_repository()
    agy.set_settings(trustedWorkspaces=[])
    assert cli("project", "--trust", "--worktree", "--check", "true").status == 0
    ran = cli("run", "Fix it")
    assert ran.status == 0 and "project defaults: --trust --worktree --check true" in ran.err
    plain = cli("run", "x", "--no-worktree", "--no-check", "--json").json
    assert plain["status"] == "delivered" and not {"worktree", "checks"} & plain["details"].keys()
    assert cli("run", "x", "--no-trust").status == cli("run", "x", "--no-project").status == 15
    assert cli("project", "--clear", "--json").json["defaults"] == {}


def test_a_worker_cannot_write_the_project_defaults(agy):
    foreman.project(check="true")
    stored = agy.home / ".config/agy-foreman/projects.toml"
    before = stored.read_bytes()
    foreman.run(f"Write `x` to `{stored}`", cwd=agy.root, trust=True)
    assert stored.read_bytes() == before and agy.tool_calls[-2]["verdict"] == "deny"


@pytest.mark.parametrize(("task", "status"), [("x", "delivered"), ("[sim:command]", "blocked")])
def test_notify_gets_the_result_on_stdin(agy, task, status):
    assert foreman.run(f"$(touch owned) {task}", notify="cat >> notice").status == status
    assert json.loads((agy.workspace / "notice").read_text())["status"] == status
    assert not os.path.exists("owned")


def test_a_folder_whose_name_is_not_utf_8_can_be_resumed(agy):
    os.mkdir(folder := os.fsdecode(b"caf\xe9"))
    first = foreman.run("x", cwd=folder, trust=True)
    assert first.delivered and foreman.run("more", resume=first.id).delivered


def test_a_dead_owner_is_not_writing_its_report(agy):
    with start("run", "[sim:hang]", "--report", "r.md") as owner:
        until(lambda: agy.prompts)
        assert "is writing" in cli("run", "x", "--report", "r.md").err
        owner.kill()
    assert foreman.run("x", report="r.md").delivered
