"""Turns, batch lines, batches, merges and discards each have a result of their own."""

import pytest
from support.batches import backlog
from support.helpers import cli, git, make_repository

import foreman


@pytest.fixture
def unconfirmed(agy, impatient):
    make_repository()
    agy.configure(script=[["touch new"]])
    result = foreman.run("[sim:no_marker]", name="job", worktree=True)
    assert result.status == "unconfirmed"
    return result


def test_a_forced_merge_of_an_unconfirmed_job_exits_0(unconfirmed):
    assert cli("merge", "job", "--force").status == 0
    assert "new" in git("ls-files")


def test_a_merge_says_whether_it_merged_and_keeps_the_jobs_status(unconfirmed):
    (refused,) = foreman.merge("job")
    assert (refused.merged, refused.commit, refused.exit_status) == (False, None, 23)
    (merged,) = foreman.merge("job", force=True)
    assert isinstance(merged, foreman.MergeResult)
    assert (merged.merged, merged.status, merged.exit_status) == (True, "unconfirmed", 0)
    assert merged.commit == git("rev-parse", "HEAD").strip()
    assert merged.to_json().keys() == unconfirmed.to_json().keys()


def test_discarding_an_unconfirmed_job_succeeds(unconfirmed):
    (discarded,) = foreman.discard("job")
    assert isinstance(discarded, foreman.DiscardResult)
    assert discarded.exit_status == 0
    assert "new" in git("ls-tree", "--name-only", discarded.backup)


def test_a_line_has_a_turns_result_only_once_it_has_started(agy):
    lines = foreman.batch(backlog({"task": "x", "name": "line"}), name="night")
    queued = foreman.status("line")
    assert isinstance(queued, foreman.LineResult)
    assert (queued.status, queued.sent, queued.name) == ("queued", False, "line")
    list(lines)
    assert isinstance(foreman.status("line"), foreman.TurnResult)
    assert foreman.status("line").id == queued.id


def test_a_batch_counts_its_lines_and_exits_as_its_worst_does(agy):
    list(foreman.batch(backlog("x", "[sim:transcript_model]"), name="night"))
    batch = foreman.status("night")
    assert isinstance(batch, foreman.BatchResult)
    assert batch.counts == {"delivered": 1, "unconfirmed": 1}
    assert batch.exit_status == 16


@pytest.mark.parametrize("command", ["trace", "peek"])
def test_a_command_about_a_turn_says_that_a_queued_line_has_none(agy, command):
    foreman.batch(backlog({"task": "x", "name": "line"}))
    ran = cli(command, "line", "--json")
    assert (ran.status, ran.json["code"]) == (2, "not_found")


def test_a_line_that_never_started_still_gets_a_bug_report_and_no_advice_about_git(agy):
    foreman.batch(backlog({"task": "x", "name": "line"}))
    assert cli("bug-report", "line", "--out", "bug.zip").status == 0
    assert "line has not started" in foreman.merge("line")[0].message
