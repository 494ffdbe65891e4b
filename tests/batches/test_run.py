import json
import shlex
from pathlib import Path

from helpers import SONNET, cli, start, until, write

import foreman


def batch_file(*lines):
    rows = [json.dumps({"task": line} if isinstance(line, str) else line) for line in lines]
    return write("../tasks.jsonl", "\ufeff" + "\r\n\r\n".join(rows) + "\r\n")


def by_line(ran):
    results = map(json.loads, ran.out.splitlines())
    return sorted(results, key=lambda one: one["details"]["line"])


def test_one_failure_touches_no_other_and_a_rerun_repeats_nothing(agy):
    lines = ["a", "a", "[sim:crash]", {"task": "b", "cwd": str(agy.root)}]
    ran = cli("batch", batch_file(*lines))
    first = by_line(ran)
    assert [one["status"] for one in first] == ["delivered", "delivered", "failed", "refused"]
    assert ran.status == 1 and "2 delivered" in ran.err and len(agy.prompts) == 3

    edited = ["new", {"task": "b", "cwd": str(agy.root), "trust": True}, *lines[:3]]
    again = by_line(cli("batch", batch_file(*edited)))
    assert [one["id"] for one in again[2:]] == [one["id"] for one in first[:3]]
    assert ["earlier" in one["details"] for one in again] == [False, False, True, True, True]
    assert sorted(prompt.split()[0] for prompt in agy.prompts[3:]) == ["b", "new"]

    for _ in range(2):
        continued = cli("batch", batch_file(*edited), "--follow-up")
        assert continued.status == 0 and len(agy.prompts) == 6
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


def test_spent_quota_starts_no_more(agy):
    ran = cli("batch", batch_file("[sim:quota]", "later"), "--jobs", 1)
    assert (ran.status, len(agy.prompts)) == (10, 1) and by_line(ran)[1]["sent"] is False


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


def test_64_workers_with_one_task_in_one_directory_each_get_their_own(agy):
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


def test_a_line_is_known_by_its_own_report_and_not_by_the_default_model(agy):
    one, two = ({"task": "same", "report": name} for name in ("1.md", "2.md"))
    named = {"task": "x", "name": "n"}
    assert cli("batch", batch_file(one, named)).status == 0
    assert cli("batch", batch_file(two, one, named), "--model", SONNET).status == 0
    assert len(agy.prompts) == 3 and Path("2.md").exists()


def test_a_follow_up_by_hand_counts_and_a_question_is_left_for_a_person(agy):
    path = batch_file({"task": "[sim:command]", "report": "r.md"}, "[sim:question]")
    blocked, _ = by_line(cli("batch", path))
    assert cli(*shlex.split(blocked["details"]["resume"])[1:]).status == 0
    again = by_line(cli("batch", path, "--follow-up"))
    assert [one["status"] for one in again] == ["delivered", "blocked"]
    assert len(agy.prompts) == 3 and Path("r.md").exists()
