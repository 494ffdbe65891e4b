"""Markers that the worker's own git left do not land, and those that it wrote on purpose do."""

import pytest

import foreman


@pytest.mark.parametrize(
    "then", ["git add -A", "git commit -qam Settled", "mv old.txt moved.txt; git add -A"]
)
@pytest.mark.parametrize(
    ("putting_aside", "taking_back"),
    [
        ("git stash -q", "git stash pop"),
        ("git commit -qam One; git tag one; git reset -q --hard HEAD^", "git cherry-pick one"),
    ],
    ids=["stash", "cherry-pick"],
)
def test_markers_that_the_worker_staged_do_not_land(jobs, putting_aside, taking_back, then):
    other_work = "echo two > old.txt; git commit -qam Two"
    work = ["echo one > old.txt", putting_aside, other_work, taking_back, then]
    assert jobs.run("a", *work, fixes=0).code == "check_failed"
    assert not foreman.merge("a", force=True)[0].merged


def test_a_job_may_write_about_conflict_markers(jobs):
    jobs.run("a", "printf '<<<<<<< HEAD\\n=======\\n>>>>>>> main\\n' > guide.md")
    assert foreman.merge("a")[0].merged
