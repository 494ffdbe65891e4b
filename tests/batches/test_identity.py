"""How a batch's lines are read and recognised, so that none is sent twice."""

import os

import pytest
from support.batches import backlog
from support.helpers import as_lines, cli, make_repository, write

from foreman.batches import reading


def test_markdown_items_are_tasks():
    text = "\ufeff# Plan\r\n- [ ] One\r\n  more\r\n  - [ ] part\r\n- [x] Done\r\n\r\n"
    text += "```\n- [ ] code\n```\n> - [ ] quoted\n\n<!--\n- [ ] hidden\n-->\n1. [ ] Two\n* plain\n"
    written = reading.parse(text, "plan.md", reading.LineErrors("plan.md"))
    assert [one.options["task"] for one in written if not one.done] == [
        "One\nmore\n- [ ] part",
        "Two",
    ]


@pytest.mark.parametrize("task", ["Strip `<!--` marks", "Drop <!-- a --> b", "A\n```\n<!--\n```"])
def test_a_comment_mark_in_a_task_hides_nothing(task):
    text = "- [ ] " + task.replace("\n", "\n  ") + "\n- [ ] Next\n"
    written = reading.parse(text, "plan.md", reading.LineErrors("plan.md"))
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
def test_a_batch_rerun_under_another_path_or_folder_stops_and_suggests_resume(agy, change):
    make_repository({"sub/a": ""})
    path = backlog("a").resolve()
    cli("batch", path, "--name", "first")
    if change == "renamed":
        path = path.rename(path.with_name("other.jsonl"))
    else:
        os.chdir("sub")
    stopped = cli("batch", path, "--trust")
    assert (stopped.status, len(agy.prompts)) == (2, 1)
    assert "--resume first" in stopped.err
    assert cli("batch", path, "--trust", "--fresh").status == 0
    assert len(agy.prompts) == 2


def test_piped_batches_are_told_apart(agy):
    for tasks in ("ab", "ac", "ac"):
        assert cli("batch", "-", stdin=as_lines({"task": one} for one in tasks)).status == 0
    assert len(agy.prompts) == 4


def test_a_note_under_a_finished_item_sends_nothing_again(agy):
    cli("batch", write("../plan.md", "- [ ] A\n"))
    cli("batch", write("../plan.md", "- [ ] A\n  - done, please review\n- [ ] B\n"))
    assert [prompt[0] for prompt in agy.prompts] == ["A", "B"]


def test_fresh_says_that_a_name_is_sent_only_once(agy):
    cli("batch", path := backlog({"name": "a", "task": "a"}))
    assert "Give the line another name" in cli("batch", path, "--fresh").err
