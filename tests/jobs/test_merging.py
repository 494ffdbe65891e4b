"""What `merge` takes, what it refuses, and what it says and leaves behind."""

import os
import subprocess
from pathlib import Path

import pytest
from support.helpers import commit_all, git, is_alive, make_repository, refusal, write
from support.stored_jobs import at_work, make_worktree, new_job, store, stored_job

import foreman
from foreman.ledger.jobs import Jobs
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, new_id
from foreman.model.batch import BatchRecord
from foreman.system.marks import MARK_VARIABLE

WORK = {"new.txt": "work\n"}


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository({".gitignore": "local*\n"})


def delivered(contents=WORK, after=(), **options):
    """Store the delivered job `a`, whose worker wrote these files."""
    job = new_job("a", make_worktree("a", contents, after=after))
    return store(job, options=Assignment(**options))


def merge(**options):
    (result,) = foreman.merge("a", **options)
    return result


def head():
    return git("rev-parse", "HEAD").strip()


def test_a_merge_reports_its_commit_and_checks_and_leaves_only_a_backup():
    job = delivered(check=["test -f new.txt"])
    result = merge()
    assert result.message == f"a is merged into main, as {head()[:10]}."
    assert result.commit == head()
    assert [check["exit"] for check in result.details["checks"]] == [0]
    assert not os.path.exists(job.worktree.path)
    assert git("show", f"refs/agy-foreman/{job.id}:new.txt") == "work\n"


def test_a_merge_from_elsewhere_names_the_repository(agy, monkeypatch):
    job = delivered()
    monkeypatch.chdir(agy.home)
    assert f"into main in {agy.workspace}, as " in foreman.merge(job.id)[0].message


@pytest.mark.parametrize("command", [foreman.merge, foreman.discard])
def test_a_name_from_another_repository_is_refused_with_the_id(agy, monkeypatch, command):
    job = delivered()
    before = head()
    make_repository(folder=agy.root / "other")
    with monkeypatch.context() as patch:
        patch.chdir(agy.root / "other")
        assert f"give the id {job.id}" in str(refusal(command, "a"))
    assert head() == before
    assert os.path.exists(job.worktree.path)


def test_a_change_that_the_branch_has_already_is_merged_without_a_commit_or_a_check():
    delivered(check=["false"])
    write("new.txt", "work\n")
    commit_all()
    before = head()
    for result in (merge(), merge()):
        assert result.message == "a is merged: it changed nothing that the branch lacks."
        assert result.commit is None
    assert head() == before


def test_a_merge_that_stopped_after_moving_the_branch_is_finished_and_not_repeated(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    delivered()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Jobs, "mark_merged", interrupt)
        merge()
    landed = head()
    git("revert", "--no-edit", "HEAD")
    assert merge().message == f"a is merged already, as {landed[:10]}."
    assert not os.path.exists("new.txt")


def test_a_batch_stands_for_its_delivered_jobs_that_still_have_a_worktree():
    with Ledger() as ledger:
        ledger.batches.save(BatchRecord("id", "night", "tasks.jsonl", os.getcwd()))
    store(new_job("in-place", batch="id", line=1))
    store(new_job("bad", make_worktree("bad"), batch="id", line=2), state="rejected")
    good = store(new_job("good", make_worktree("good", WORK), batch="id", line=3))
    assert [(one.id, one.merged) for one in foreman.merge("night")] == [(good.id, True)]
    assert foreman.merge("night") == []


def test_a_discarded_job_is_refused_with_no_advice_to_rebase():
    delivered()
    foreman.discard("a")
    result = merge(force=True)
    assert "It has been discarded." in result.message
    assert "resume" not in result.details


def test_a_job_without_a_worktree_is_refused_also_while_others_work():
    store(new_job("a"))
    with at_work(new_job("other")):
        assert "a has no worktree" in merge().message


def test_a_follow_up_whose_owner_died_is_no_obstacle():
    store(delivered(), id=new_id(), state="reserved", sent=False)
    assert merge().merged


def test_a_job_waits_only_for_the_unmerged_worktree_that_it_was_built_on():
    in_place = store(new_job("in-place"))
    first = store(new_job("first", make_worktree("first", {"first.txt": ""})))
    delivered(after=("pruned", in_place.id, first.id))
    assert "It was built on first." in merge().message
    assert [result.merged for result in foreman.merge("first", "a")] == [True, True]


def test_a_protected_file_that_was_edited_after_the_verdict_needs_force():
    job = delivered(protect=["old.txt"])
    write(Path(job.worktree.path, "old.txt"), "edited")
    assert "The job changed old.txt." in merge().message
    assert Path("old.txt").read_text() == "old\n"
    assert merge(force=True).merged


def test_an_edit_during_the_checks_is_neither_landed_nor_lost():
    late = Path(delivered(check=["true"]).worktree.path, "late.txt")
    result = merge(progress=lambda event: write(late, ""))
    assert "Its files changed during the checks." in result.message
    assert late.exists()
    assert not os.path.exists("new.txt")


def test_a_job_without_checks_runs_no_set_up_to_be_merged():
    delivered(setup="false")
    assert merge().merged


def test_a_failed_check_is_reported_with_the_way_to_fix_it():
    delivered(check=["false"])
    result = merge()
    assert [check["exit"] for check in result.details["checks"]] == [1]
    assert result.details["resume"] == "agy-foreman run --resume a --rebase"
    assert "uncommitted" not in result.message


def test_a_check_that_cannot_start_is_not_left_for_the_worker_to_fix():
    delivered(check=["no-such-program"])
    result = merge()
    assert result.code == "merge_refused"
    assert "no-such-program" in result.message
    assert "resume" not in result.details


def test_the_checks_of_a_merge_that_was_killed_are_ended():
    job = delivered(check=["true"])
    environment = os.environ | {MARK_VARIABLE: f"{job.id}-merge"}
    was_alive = []
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=environment) as leftover:
        merge(progress=lambda event: was_alive.append(is_alive(leftover.pid)))
    assert was_alive == [False]


@pytest.mark.parametrize(("project", "state"), [(None, "merged"), (False, "open")])
def test_what_the_project_has_opened_since_counts_unless_the_job_declined_its_defaults(
    monkeypatch, project, state
):
    monkeypatch.setenv("SHOP_TOKEN", "made-up")
    delivered(check=['test -n "$SHOP_TOKEN"'], project=project)
    foreman.project(check_allow="env:SHOP_TOKEN")
    merge()
    assert stored_job("a").state == state


@pytest.mark.parametrize(
    ("work", "obstacle"),
    [
        (
            "echo one > old.txt; git stash -q; echo two > old.txt; git commit -qam Two;"
            " git stash pop",
            "Conflict markers remain in old.txt",
        ),
        ("touch new.txt; git init -q tool; touch tool/work", "a repository of its own"),
        ("touch local.html", "only files that git ignores"),
    ],
    ids=["markers", "nested repository", "ignored files"],
)
def test_force_is_not_advised_where_it_would_be_refused_too(jobs, work, obstacle):
    assert not jobs.run("a", work, check="false", fixes=0).delivered
    refused = merge()
    assert obstacle in refused.message
    assert refused.message == merge(force=True).message


def test_force_is_not_advised_for_a_protected_file_beside_a_nested_repository():
    folder = delivered(protect=["old.txt"]).worktree.path
    write(Path(folder, "old.txt"), "edited")
    git("init", "-q", Path(folder, "tool"))
    write(Path(folder, "tool", "work"), "work")
    assert "a repository of its own" in merge().message
