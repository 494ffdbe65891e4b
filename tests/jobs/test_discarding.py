"""`discard` removes a worktree only when nobody works in it and a ref holds all of its work."""

import os
from pathlib import Path

import pytest
from support.helpers import git, make_repository, refusal
from support.stored_jobs import at_work, make_worktree, new_job, store, stored_job

import foreman
from foreman.jobs import locks
from foreman.model.assignment import new_id


@pytest.fixture
def job(agy):
    make_repository()
    return store(new_job("a", make_worktree("a", {"new.txt": "work\n"})))


def has_its_work(job):
    return Path(job.worktree.path, "new.txt").exists()


def test_the_worktree_goes_and_a_second_discard_leaves_the_backup_as_it_is(job):
    (first,) = foreman.discard("a")
    assert not os.path.exists(job.worktree.path)
    backup = git("rev-parse", first.details["backup"])
    (second,) = foreman.discard("a")
    assert git("rev-parse", second.details["backup"]) == backup
    assert git("show", f"{second.details['backup']}:new.txt") == "work\n"


def test_one_job_without_a_worktree_stops_all_of_them(job):
    store(new_job("in-place"))
    assert "in-place has no worktree" in refusal(foreman.discard, "a", "in-place").detail
    assert has_its_work(job)


def test_a_repository_that_the_worker_made_is_not_deleted(job):
    make_repository(folder=Path(job.worktree.path, "nested"))
    assert "No ref can keep nested" in refusal(foreman.discard, "a").detail
    assert Path(job.worktree.path, "nested/old.txt").exists()
    assert stored_job("a").state == "open"


def test_a_job_that_another_command_is_landing_is_refused(job):
    with locks.try_lock(job.id):
        assert refusal(foreman.discard, "a").code == "conversation_busy"
    assert has_its_work(job)


def test_a_job_is_refused_while_it_has_a_turn_even_in_another_folder(job):
    with at_work(job, id="question", cwd=job.folder, side=True):
        assert refusal(foreman.discard, "a").code == "conversation_busy"
    assert has_its_work(job)


def test_a_job_is_refused_while_another_works_in_its_worktree(job):
    with at_work(new_job("guest", folder=f"{job.worktree.path}/sub")):
        assert "is still at work in a" in refusal(foreman.discard, "a").detail
    assert has_its_work(job)


def test_a_job_at_work_elsewhere_is_no_obstacle(job):
    with at_work(new_job("other")):
        foreman.discard("a")
    assert stored_job("a").state == "discarded"


def test_a_follow_up_whose_owner_died_is_no_obstacle(job):
    store(job, id=new_id(), state="reserved", sent=False)
    foreman.discard("a")
    assert stored_job("a").state == "discarded"
