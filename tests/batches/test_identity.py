"""Batches as things: identity, order, the quota, and a whole night."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, SONNET, as_lines, cli, git, make_repository, start, until, write

import foreman
from foreman.batches import lines, run
from foreman.system import paths
from foreman.turns.launch import live_launches


def backlog(*tasks, name="../tasks.jsonl"):
    return write(name, as_lines({"task": one} if isinstance(one, str) else one for one in tasks))


def statuses(name):
    return [line["status"] for line in cli("status", name, "--json").json["assignments"]]


def test_lines_in_one_folder_run_one_at_a_time_so_no_edit_is_lost(agy):
    write("count", "0")
    agy.configure(script=[["n=$(cat count); sleep 0.2; echo $((n + 1)) > count"]])
    assert "one at a time" in cli("batch", backlog(*"abcd")).err
    assert Path("count").read_text() == "4\n"


def test_a_named_batch_and_its_queued_lines_can_be_followed_and_cancelled(agy):
    tasks = ["[sim:hang]", {"task": "b", "name": "b"}, "c"]
    assert cli("batch", backlog(*tasks), "--name", "night", "--detach").status == 0
    until(lambda: agy.prompts)
    assert statuses("night") == ["running", "queued", "queued"]
    assert cli("wait", "b", "--timeout", 0.1).status == 12
    assert foreman.cancel("b").status == foreman.cancel("night").status == "cancelled"
    assert len(agy.prompts) == 1 and not agy.survivors()
    assert cli("batch", "--resume", "night").status == 130
    assert statuses("night") == ["delivered", "cancelled", "delivered"]


def test_markdown_items_are_tasks():
    text = "\ufeff# Plan\r\n- [ ] One\r\n  more\r\n  - [ ] part\r\n- [x] Done\r\n\r\n"
    text += "```\n- [ ] code\n```\n> - [ ] quoted\n\n<!--\n- [ ] hidden\n-->\n1. [ ] Two\n* plain\n"
    written = lines.parse(text, "plan.md", lines.Faults("plan.md"))
    assert [one.options["task"] for one in written if not one.done] == [
        "One\nmore\n- [ ] part",
        "Two",
    ]


@pytest.mark.parametrize("task", ["Strip `<!--` marks", "Drop <!-- a --> b", "A\n```\n<!--\n```"])
def test_a_comment_mark_in_a_task_hides_nothing(task):
    text = "- [ ] " + task.replace("\n", "\n  ") + "\n- [ ] Next\n"
    written = lines.parse(text, "plan.md", lines.Faults("plan.md"))
    assert [one.options["task"] for one in written] == [task, "Next"]


def test_a_ticked_box_sends_nothing_again(agy):
    brief = write("brief.md", "- [ ] a step")
    for path in (backlog({"brief": "brief.md"}), plan := write("plan.md", "- [ ] A\n  - [ ] b\n")):
        assert cli("batch", path).status == 0
    write(brief, "- [x] a step")
    write(plan, "- [ ] A\n  - [x] b\n")
    assert cli("batch", "../tasks.jsonl").status == cli("batch", plan).status == 0
    assert len(agy.prompts) == 2


@pytest.mark.parametrize("change", ["renamed", "from a subfolder"])
def test_the_same_lines_by_another_way_stop_and_say_how_to_go_on(agy, change):
    make_repository({"sub/a": ""})
    path = backlog("a").resolve()
    cli("batch", path, "--name", "first")
    if change == "renamed":
        path = path.rename(path.with_name("other.jsonl"))
    else:
        os.chdir("sub")
    stopped = cli("batch", path, "--trust")
    assert (stopped.status, len(agy.prompts)) == (2, 1) and "--resume first" in stopped.err
    assert cli("batch", path, "--trust", "--fresh").status == 0 and len(agy.prompts) == 2


def test_piped_batches_are_told_apart(agy):
    for tasks in ("ab", "ac", "ac"):
        assert cli("batch", "-", stdin=as_lines({"task": one} for one in tasks)).status == 0
    assert len(agy.prompts) == 4


def test_a_batch_whose_output_has_gone_keeps_its_results(agy):
    process = start("batch", backlog("a", "b"), "--name", "n")
    process.stdout.close()
    process.wait(30)
    assert statuses("n") == ["delivered"] * 2


def test_a_line_starts_from_the_changes_it_comes_after_and_the_batch_merges(agy):
    make_repository()
    last = {"task": "Run `cat a b > c`", "after": ["a", "b"], "check": "test $(wc -l < c) = 2"}
    firsts = ({"task": f"Write `x` to `{name}`", "name": name} for name in "ab")
    assert cli("batch", backlog(last, *firsts), "--worktree", "--name", "n").status == 0
    assert cli("merge", "n").status == 0 and git("ls-files").split() == ["a", "b", "c", "old.txt"]


def test_a_failed_line_holds_its_dependants(agy):
    chain = [{"task": "[sim:crash]", "name": "a"}, {"task": "x", "name": "b", "after": "a"}]
    *_, held, held_too = foreman.batch(backlog(*chain, {"task": "y", "after": "b"}))
    assert held.code == held_too.code == "dependency_failed" and "after a" in held.message
    assert len(agy.prompts) == 1


@pytest.mark.parametrize(("after", "said"), [("a", "circle"), ("nobody", "No line has")])
def test_a_cycle_or_an_unknown_name_is_refused_up_front(agy, after, said):
    ran = cli("batch", backlog("fine", {"task": "x", "name": "a", "after": after}))
    assert (ran.status, agy.prompts) == (2, []) and said in ran.err


def test_follow_up_leaves_a_blocked_line_until_its_grants_change(agy):
    path = backlog("[sim:command]")
    assert cli("batch", path).status == cli("batch", path, "--follow-up").status == 15
    assert len(agy.prompts) == 1
    assert cli("batch", path, "--follow-up", "--allow", "command(deploy)").status == 0


def test_nothing_is_sent_to_a_spent_model_and_others_go_on(agy):
    agy.configure(quota_turns=1)
    assert [foreman.run("x").code for _ in range(2)] == [None, "quota_exhausted"]
    spent = foreman.run("x")
    assert (spent.code, spent.sent, len(agy.prompts)) == ("quota_exhausted", False, 2)
    assert foreman.run("x", ignore_quota=True).sent and foreman.run("x", model=SONNET).sent


def test_a_reading_that_shows_room_lifts_the_refusal(agy):
    assert foreman.run("[sim:quota]").code == "quota_exhausted" and foreman.run("x").delivered


def test_the_reserve_stops_starting_lines(agy):
    agy.configure(quota_turns=4)
    ran = cli("batch", backlog(*"abcd"), "--reserve", 60)
    assert (ran.status, len(agy.prompts)) == (10, 2) and "below the reserve" in ran.out


def test_a_sleeping_batch_says_why_and_can_be_cancelled(agy):
    cli("batch", backlog("[sim:quota]", "b"), "--name", "n", "--wait-for-quota", "--detach")
    until(lambda: "sleeping until" in cli("status").out)
    assert "is spent" in foreman.status("n").message and foreman.cancel("n").status == "cancelled"


def test_a_suspend_does_not_prolong_the_wait(agy, monkeypatch):
    """The wall clock jumps two hours while the monotonic one goes on as before."""
    monkeypatch.setattr(run, "LONGEST_SLEEP", 0.1)
    now = time.time

    def suspend(event):
        if event.stage == "sleeping":
            monkeypatch.setattr(time, "time", lambda: now() + 7200)

    (result,) = foreman.batch(["[sim:quota]"], wait_for_quota=True, progress=suspend)
    assert result.delivered and len(agy.prompts) == 2


def test_notify_hears_of_each_line_and_of_the_end(agy):
    cli("batch", backlog("a", "[sim:command]"), "--name", "n", "--notify", "cat >> ../notices")
    _, line, batch = map(json.loads, (agy.root / "notices").read_text().splitlines())
    assert (line["status"], batch["details"]["counts"]) == (
        "blocked",
        {"delivered": 1, "blocked": 1},
    )


def test_a_night(agy):
    """200 lines with dependencies and checks, two resets, a suspend and a kill -9."""
    make_repository()
    agy.configure(quota_turns=75, quota_seconds=2, explores=False)
    chance, tasks = random.Random(0), []
    for number in range(200):
        after = [f"t{one}" for one in chance.sample(range(number), 2)] if number % 5 == 4 else []
        check = " && ".join(f"test -f {name}" for name in [f"t{number}", *after])
        tasks.append(
            {
                "name": f"t{number}",
                "task": f"Write `x` to `t{number}`",
                "after": after,
                "check": check,
            }
        )
    flags = ["--name", "night", "--worktree", "--wait-for-quota", "--detach", "--json"]
    supervisor = psutil.Process(cli("batch", backlog(*tasks), *flags).json["pid"])
    until(lambda: "resets_at" in foreman.status("night").details, 120, pause=0.2)
    supervisor.send_signal(signal.SIGSTOP)
    time.sleep(3.5)  # the machine sleeps through the reset
    supervisor.send_signal(signal.SIGCONT)
    until(lambda: len(agy.prompts) > 110, 120, pause=0.1)
    supervisor.kill()
    resumed = subprocess.run(
        [*COMMAND, "batch", "--resume", "night"], capture_output=True, timeout=200
    )

    assert statuses("night") == ["delivered"] * 200, resumed.stderr.decode()[-3000:]
    sent = [prompt.split("\n")[0] for prompt in agy.prompts if prompt.startswith("Write")]
    assert sorted(sent) == sorted(task["task"] for task in tasks)
    cut_short = [one["at"] for one in agy.moments if one["what"] == "out of quota"]
    assert (
        2 <= len(cut_short) <= 2 * 4 and cut_short[-1] - cut_short[0] > 2
    )  # those in flight alone
    assert (
        not agy.survivors()
        and live_launches() == []
        and not any(paths.state_dir().glob("probes/*"))
    )


@pytest.mark.parametrize("wrong", ["false", "./absent.sh"])
def test_a_follow_up_takes_a_corrected_check(agy, wrong):
    make_repository()
    cli("batch", backlog("[sim:write]"), "--name", "n", "--check", wrong, "--fixes", 0)
    assert cli("batch", "--resume", "n", "--follow-up", "--check", "true").status == 0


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


def test_a_blocked_line_that_nobody_approves_holds_its_dependants(agy):
    tasks = {"name": "a", "task": "[sim:command]"}, {"task": "b", "after": ["a"]}
    codes = [result.code for result in foreman.batch(backlog(*tasks))]
    assert codes == ["permission_required", "dependency_failed"]


def test_a_lost_sign_in_stops_the_batch_and_resume_goes_on(agy):
    agy.configure(fault="signed_out_midway")
    cli("batch", backlog(*"abc"), "--name", "n")
    assert len(agy.prompts) == 1
    agy.configure(fault="")
    assert cli("batch", "--resume", "n").status == 0


def test_a_note_under_a_finished_item_sends_nothing_again(agy):
    cli("batch", write("../plan.md", "- [ ] A\n"))
    cli("batch", write("../plan.md", "- [ ] A\n  - done, please review\n- [ ] B\n"))
    assert [prompt[0] for prompt in agy.prompts] == ["A", "B"]


def test_fresh_says_that_a_name_is_sent_only_once(agy):
    cli("batch", path := backlog({"name": "a", "task": "a"}))
    assert "Give the line another name" in cli("batch", path, "--fresh").err


def test_a_line_after_a_worktree_job_starts_from_its_changes(agy):
    make_repository()
    first = {"name": "a", "task": "Run `echo 1 > a`", "worktree": True}
    second = {"task": "Run `cp a b`", "after": ["a"], "check": "test -s b"}
    assert cli("batch", backlog(first, second)).status == 0
