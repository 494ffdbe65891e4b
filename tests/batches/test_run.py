"""Running, following and cancelling a batch."""

import json
import os
import random
import shlex
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from support.batches import backlog, batch_file, by_line
from support.helpers import COMMAND, SONNET, cli, make_repository, start, until, write

import foreman
from foreman.system import paths
from foreman.turns.launch import live_launches


def test_a_failed_line_affects_no_other_and_a_rerun_repeats_nothing(agy):
    lines = ["a", "a", "[sim:crash]", {"task": "b", "cwd": str(agy.root)}]
    ran = cli("batch", batch_file(*lines))
    first = by_line(ran)
    assert [one["status"] for one in first] == ["delivered", "delivered", "failed", "refused"]
    assert ran.status == 1
    assert "2 delivered" in ran.err
    assert len(agy.prompts) == 3

    edited = ["new", {"task": "b", "cwd": str(agy.root), "trust": True}, *lines[:3]]
    again = by_line(cli("batch", batch_file(*edited)))
    assert [one["id"] for one in again[2:]] == [one["id"] for one in first[:3]]
    assert ["earlier" in one["details"] for one in again] == [False, False, True, True, True]
    assert sorted(prompt.split()[0] for prompt in agy.prompts[3:]) == ["b", "new"]

    for _ in range(2):
        continued = cli("batch", batch_file(*edited), "--follow-up")
        assert continued.status == 0
        assert len(agy.prompts) == 6
    assert by_line(continued)[4]["conversation_id"] == first[2]["conversation_id"]


def test_the_whole_file_is_validated_before_anything_starts(agy):
    lines = ["fine", {"task": "x", "modle": "y"}, {"task": "x", "model": SONNET, "effort": "high"}]
    lines += [{"task": 3}, {}, {"task": "x", "report": "r"}, {"task": "y", "report": "r"}]
    path = batch_file(*lines)
    write(path, path.read_bytes().decode() + '{"task": "x",}')
    ran = cli("batch", path)
    assert (ran.status, agy.starts) == (2, [])
    assert [line.split(":")[0] for line in ran.err.splitlines() if line.startswith("line")] == [
        f"line {number}" for number in (3, 5, 7, 9, 13, 14)
    ]


def test_cancelling_one_line_leaves_the_batch_running(agy):
    process = start(
        "batch", batch_file({"task": "[sim:hang]", "name": "slow"}, "next"), "--jobs", 1, "--json"
    )
    until(lambda: agy.prompts)
    foreman.cancel("slow")
    assert json.loads(process.communicate()[0])["counts"] == {"cancelled": 1, "delivered": 1}


def test_a_batch_can_detach(agy):
    results = Path(cli("batch", batch_file("a", "b"), "--detach").out.strip())
    until(lambda: results.read_text().count('"delivered"') == 2)
    until(lambda: foreman.prune(0) == [] and not results.exists())


def test_64_workers_with_one_task_in_one_directory_each_get_their_own_result(agy):
    agy.configure(think_seconds=2)
    results = list(
        foreman.batch(
            [foreman.Assignment(task="same", model=SONNET)] * 64, jobs=64, shared_folder=True
        )
    )
    assert [result.message for result in results if not result.delivered] == []
    assert len({r.conversation_id for r in results}) == len({r.report for r in results}) == 64
    assert all(result.response.endswith(result.report) for result in results)
    assert len(agy.prompts) == 64


def test_a_lines_identity_includes_its_report_but_not_the_default_model(agy):
    one, two = ({"task": "same", "report": name} for name in ("1.md", "2.md"))
    named = {"task": "x", "name": "n"}
    assert cli("batch", batch_file(one, named)).status == 0
    assert cli("batch", batch_file(two, one, named), "--model", SONNET).status == 0
    assert len(agy.prompts) == 3
    assert Path("2.md").exists()


def test_a_follow_up_by_hand_counts_and_a_question_is_left_for_a_person(agy):
    path = batch_file({"task": "[sim:command]", "report": "r.md"}, "[sim:question]")
    blocked, _ = by_line(cli("batch", path))
    assert cli(*shlex.split(blocked["details"]["resume"])[1:]).status == 0
    again = by_line(cli("batch", path, "--follow-up"))
    assert [one["status"] for one in again] == ["delivered", "blocked"]
    assert len(agy.prompts) == 3
    assert Path("r.md").exists()


def statuses(name):
    return [line["status"] for line in cli("status", name, "--json").json["assignments"]]


def test_a_named_batch_and_its_queued_lines_can_be_followed_and_cancelled(agy):
    tasks = ["[sim:hang]", {"task": "b", "name": "b"}, "c"]
    assert cli("batch", backlog(*tasks), "--name", "night", "--detach").status == 0
    until(lambda: agy.prompts)
    assert statuses("night") == ["running", "queued", "queued"]
    assert cli("wait", "b", "--timeout", 0.1).status == 12
    assert foreman.cancel("b").status == foreman.cancel("night").status == "cancelled"
    assert len(agy.prompts) == 1
    assert not agy.survivors()
    assert cli("batch", "--resume", "night").status == 130
    assert statuses("night") == ["delivered", "cancelled", "delivered"]


def test_a_batch_whose_output_has_gone_keeps_its_results(agy):
    process = start("batch", backlog("a", "b"), "--name", "n")
    process.stdout.close()
    process.wait(30)
    assert statuses("n") == ["delivered"] * 2


def test_follow_up_leaves_a_blocked_line_until_its_grants_change(agy):
    path = backlog("[sim:command]")
    assert cli("batch", path).status == cli("batch", path, "--follow-up").status == 15
    assert len(agy.prompts) == 1
    assert cli("batch", path, "--follow-up", "--allow", "command(deploy)").status == 0


def test_notify_runs_for_each_line_and_at_the_end(agy):
    cli("batch", backlog("a", "[sim:command]"), "--name", "n", "--notify", "cat >> ../notices")
    _, line, batch = map(json.loads, (agy.root / "notices").read_text().splitlines())
    assert (line["status"], batch["details"]["counts"]) == (
        "blocked",
        {"delivered": 1, "blocked": 1},
    )


def kill_between_requests(supervisor):
    """Kill it unless a request is under way, since such a line rightly ends unconfirmed."""
    with closing(sqlite3.connect(paths.state_dir() / "ledger.sqlite3", timeout=30)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")  # nothing can be sent while we hold the lock
        under_way = "SELECT 1 FROM assignments WHERE state IN ('sending', 'accepted')"
        if ledger.execute(under_way).fetchone():
            return False
        supervisor.kill()
    return True


def test_a_long_batch_survives_quota_resets_a_suspend_and_kill_9(agy):
    """Lines with dependencies and checks, two resets, a suspend and a kill -9."""
    line_count = int(os.environ.get("NIGHT_LINES", "64"))
    quota = line_count * 3 // 8
    make_repository()
    agy.configure(quota_turns=quota, quota_seconds=2, explores=False)
    chance = random.Random(0)
    tasks = []
    for number in range(line_count):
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
    until(lambda: len(agy.prompts) > quota * 1.5, 120, pause=0.1)
    until(lambda: kill_between_requests(supervisor), 60, pause=0.01)
    resumed = subprocess.run(
        [*COMMAND, "batch", "--resume", "night"], capture_output=True, timeout=200
    )

    assert statuses("night") == ["delivered"] * line_count, resumed.stderr.decode()[-3000:]
    sent = [prompt.split("\n")[0] for prompt in agy.prompts if prompt.startswith("Write")]
    assert sorted(sent) == sorted(task["task"] for task in tasks)
    cut_short = [one["at"] for one in agy.moments if one["what"] == "out of quota"]
    assert 2 <= len(cut_short) <= 2 * 4
    assert cut_short[-1] - cut_short[0] > 2
    assert not agy.survivors()
    assert live_launches() == []
    assert not any(paths.state_dir().glob("probes/*"))


@pytest.mark.parametrize("wrong", ["false", "./absent.sh"])
def test_a_follow_up_takes_a_corrected_check(agy, wrong):
    make_repository()
    cli("batch", backlog("[sim:write]"), "--name", "n", "--check", wrong, "--fixes", 0)
    assert cli("batch", "--resume", "n", "--follow-up", "--check", "true").status == 0
