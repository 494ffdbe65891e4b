"""A job that comes after others starts from their changes, at a cost that does not grow."""

import logging
from pathlib import Path

import pytest
from support.helpers import commit_all, git, write
from support.job_repositories import worktree_of
from support.worktrees import collect_garbage

import foreman


@pytest.mark.parametrize("base", ["start", "main"])
def test_a_merged_job_counts_also_where_the_base_lacks_it(jobs, base):
    git("tag", "start")
    jobs.run("a", "echo a >> old.txt", base=base)
    foreman.merge("a")
    collect_garbage()
    assert jobs.run("b", "echo b >> old.txt", after="a", base=base).delivered
    assert foreman.merge("b")[0].merged
    assert Path("old.txt").read_text() == "old\na\nb\n"


def test_so_does_a_job_that_worked_in_the_users_folder(jobs):
    jobs.run("a", "echo a >> old.txt", worktree=False)
    write("notes.txt", "mine")
    later = worktree_of(jobs.run("b", "true", after="a", base="HEAD"))
    assert (later / "old.txt").read_text() == "old\na\n"
    assert not (later / "notes.txt").exists()


def test_a_merged_change_that_does_not_fit_the_base_costs_no_turn(jobs):
    git("tag", "start")
    write("old.txt", "later\n")
    commit_all()
    jobs.run("a", "echo a > old.txt")
    foreman.merge("a")
    result = jobs.run("b", "true", after="a", base="start")
    assert (result.code, result.sent) == ("dependency_failed", False)
    assert "does not fit this job's --base" in result.message


def test_each_job_of_a_chain_runs_git_as_often_as_the_last(jobs, caplog):
    caplog.set_level(logging.DEBUG, "foreman.git.command")
    jobs.run("0", "echo 0 >> old.txt")
    calls = []
    for number in range(1, 6):
        write("notes.txt", f"The user goes on working: {number}")
        caplog.clear()
        last = jobs.run(f"{number}", f"echo {number} >> old.txt", after=f"{number - 1}")
        calls.append(sum(record.name == "foreman.git.command" for record in caplog.records))
    assert 0 < calls[2] == calls[3] == calls[4]
    assert (worktree_of(last) / "old.txt").read_text().split() == ["old", *"012345"]
    assert (worktree_of(last) / "notes.txt").read_text().endswith("5")


def test_a_later_turn_of_a_job_far_up_the_chain_is_not_missed(jobs):
    jobs.run("a", "touch a")
    jobs.run("b", "touch b", after="a")
    jobs.follow_up("a", "mv a renamed")
    last = worktree_of(jobs.run("c", "true", after="b"))
    assert [(last / name).exists() for name in ("a", "renamed", "b")] == [False, True, True]
