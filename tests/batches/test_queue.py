"""The order of a batch's lines: shared folders and dependencies."""

from pathlib import Path

import pytest
from support.batches import backlog
from support.helpers import cli, git, make_repository, until, write

import foreman


def test_lines_in_one_folder_run_one_at_a_time_so_no_edit_is_lost(agy):
    write("count", "0")
    agy.configure(script=[["n=$(cat count); sleep 0.2; echo $((n + 1)) > count"]])
    assert "one at a time" in cli("batch", backlog(*"abcd")).err
    assert Path("count").read_text() == "4\n"


def test_a_line_starts_from_the_changes_it_comes_after_and_the_batch_merges(agy):
    make_repository()
    last = {"task": "Run `cat a b > c`", "after": ["a", "b"], "check": "test $(wc -l < c) = 2"}
    firsts = ({"task": f"Write `x` to `{name}`", "name": name} for name in "ab")
    assert cli("batch", backlog(last, *firsts), "--worktree", "--name", "n").status == 0
    assert cli("merge", "n").status == 0
    assert git("ls-files").split() == ["a", "b", "c", "old.txt"]


def test_a_failed_line_holds_back_its_dependants(agy):
    chain = [{"task": "[sim:crash]", "name": "a"}, {"task": "x", "name": "b", "after": "a"}]
    *_, held, held_too = foreman.batch(backlog(*chain, {"task": "y", "after": "b"}))
    assert held.code == held_too.code == "dependency_failed"
    assert "after a" in held.message
    assert len(agy.prompts) == 1


@pytest.mark.parametrize(("after", "said"), [("a", "circle"), ("nobody", "No line has")])
def test_a_cycle_or_an_unknown_name_is_refused_up_front(agy, after, said):
    ran = cli("batch", backlog("fine", {"task": "x", "name": "a", "after": after}))
    assert (ran.status, agy.prompts) == (2, [])
    assert said in ran.err


def test_a_steered_line_still_lets_its_dependants_start(agy):
    tasks = {"name": "a", "task": "[sim:hang]"}, {"task": "b", "after": ["a"]}
    cli("batch", backlog(*tasks), "--name", "n", "--detach")
    until(lambda: agy.prompts)
    foreman.steer("a", "Stop that")
    assert [one.status for one in foreman.wait("n", timeout=30)] == ["delivered"] * 2


def test_a_line_approved_while_the_batch_runs_lets_its_dependants_start(agy):
    tasks = [{"name": "a", "task": "[sim:command]"}, {"task": "b", "after": ["a"]}]
    tasks.append({"name": "slow", "task": "[sim:hang]"})
    cli("batch", backlog(*tasks), "--name", "n", "--detach", "--shared-folder")
    until(lambda: foreman.status("a").status == "blocked")
    foreman.approve("a")
    foreman.cancel("slow")
    assert [one.status for one in foreman.wait("n", timeout=30)][:2] == ["delivered"] * 2


def test_a_blocked_line_that_nobody_approves_holds_back_its_dependants(agy):
    tasks = {"name": "a", "task": "[sim:command]"}, {"task": "b", "after": ["a"]}
    codes = [result.code for result in foreman.batch(backlog(*tasks))]
    assert codes == ["permission_required", "dependency_failed"]


def test_a_line_after_a_worktree_job_starts_from_its_changes(agy):
    make_repository()
    first = {"name": "a", "task": "Run `echo 1 > a`", "worktree": True}
    second = {"task": "Run `cp a b`", "after": ["a"], "check": "test -s b"}
    assert cli("batch", backlog(first, second)).status == 0
