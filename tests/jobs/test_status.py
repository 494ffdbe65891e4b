"""`status` shows a job: a first turn and its follow-ups, under one name."""

from support.helpers import cli, launches, make_repository, until

import foreman


def test_a_name_refers_to_the_jobs_latest_turn(agy):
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
    assert again.delivered
    assert launches(agy)[-1]["cwd"] == cut.details["worktree"]["path"]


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
    )
    assert action == "writing the report"
    assert len(cli("status", "--all").out.splitlines()) == 3
    assert len(cli("status", "--json").json["assignments"]) == 3
    assert all(task in cli("status", "parser").out for task in ("Fix it", "More"))


def test_a_running_result_says_what_the_worker_last_did(agy):
    agy.configure(script=[["sleep 30"]])
    id = foreman.run("x", detach=True).id
    until(lambda: foreman.status(id).details["progress"]["last_action"] == "run_command(sleep 30)")
    progress = foreman.status(id).details["progress"]
    assert progress["steps"] == 5
    assert 0 <= progress["idle_seconds"] <= progress["seconds"]
    assert "progress" not in foreman.cancel(id).details
