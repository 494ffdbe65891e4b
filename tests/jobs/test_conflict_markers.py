"""Markers that the worker's own git left do not land, and those that it wrote on purpose do."""

import pytest
from support.helpers import commit_all, write

import foreman

ON_A_SIDE_BRANCH = "git commit -qam One; git branch side; git reset -q --hard HEAD^"
WRITE_ABOUT_MARKERS = "printf '<<<<<<< HEAD\\n=======\\n>>>>>>> main\\n' > guide.md"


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


@pytest.mark.parametrize("then", ["true", "git mv old.txt moved.txt"])
@pytest.mark.parametrize(
    ("putting_aside", "taking_back"),
    [
        ("git stash -q", "git stash pop; git commit -qam Settled"),
        (ON_A_SIDE_BRANCH, "git merge side; git commit -qam Settled"),
        (ON_A_SIDE_BRANCH, "git cherry-pick side; git commit -qam Settled"),
        (ON_A_SIDE_BRANCH, "git rebase side; git add -A; GIT_EDITOR=true git rebase --continue"),
    ],
    ids=["stash", "merge", "cherry-pick", "rebase"],
)
def test_markers_do_not_land_once_the_workers_index_has_forgotten_the_conflict(
    jobs, putting_aside, taking_back, then
):
    other_work = "echo two > old.txt; git commit -qam Two"
    work = ["echo one > old.txt", putting_aside, other_work, taking_back, "git reset --hard", then]
    assert jobs.run("a", *work, fixes=0).code == "check_failed"
    assert "Conflict markers remain" in foreman.merge("a", force=True)[0].message
    assert jobs.follow_up("a", "rm -f moved.txt; echo both > old.txt").delivered


def test_markers_do_not_land_from_a_merge_of_what_the_user_had_not_committed_at_first(jobs):
    write("old.txt", "mine\n")
    jobs.run("a", "echo theirs > old.txt")
    commit_all("Mine")
    jobs.follow_up("a", "git commit -qam Work; git merge main; git commit -qam Merged")
    write("later.txt", "")
    commit_all("Later")
    assert jobs.follow_up("a", "git merge main").code == "check_failed"
    assert "Conflict markers remain in old.txt" in foreman.merge("a", force=True)[0].message


def test_a_job_may_write_about_conflict_markers(jobs):
    jobs.run("a", WRITE_ABOUT_MARKERS)
    assert foreman.merge("a")[0].merged


def test_a_job_may_write_about_conflict_markers_while_it_settles_a_conflict(jobs):
    conflict = "echo two > old.txt; git commit -qam Two; git merge side"
    settling = f"{WRITE_ABOUT_MARKERS}; echo both > old.txt; git add -A; git commit -qm Settled"
    stashing = "echo idea > old.txt; git stash -q"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, conflict, settling, stashing)
    assert foreman.merge("a")[0].merged


def test_a_job_may_add_markers_to_a_guide_after_it_has_settled_a_conflict(jobs):
    write("guide.md", "")
    commit_all()
    on_the_side = f"echo side > guide.md; echo one > old.txt; {ON_A_SIDE_BRANCH}"
    conflict = "echo two > old.txt; git commit -qam Two; git merge side"
    settling = "echo both > old.txt; git commit -qam Settled"
    jobs.run("a", on_the_side, conflict, settling, f"{WRITE_ABOUT_MARKERS}; git commit -qam Guide")
    assert foreman.merge("a")[0].merged
