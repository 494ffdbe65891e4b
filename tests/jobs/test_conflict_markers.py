"""Markers that the worker's own git left do not land, and those that it wrote on purpose do."""

import re

import pytest
from support.helpers import commit_all, execute, git, write

import foreman

ON_A_SIDE_BRANCH = "git commit -qam One; git branch side; git reset -q --hard HEAD^"
WRITE_ABOUT_MARKERS = "printf '<<<<<<< HEAD\\n=======\\n>>>>>>> main\\n' > guide.md"
CONTINUE = "git add -A; GIT_EDITOR=true git {} --continue"
OTHER_WORK = "echo two > old.txt; git commit -qam Two"
TEN_LINES = "".join(f"This is line {number}.\n" for number in range(10))


@pytest.fixture(params=["our hooks", "core.hooksPath"])
def any_hooks(request, jobs):
    """Where the project has its own folder of hooks, git runs none of ours."""
    if request.param == "core.hooksPath":
        git("config", "core.hooksPath", ".githooks")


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
    work = ["echo one > old.txt", putting_aside, OTHER_WORK, taking_back, then]
    assert jobs.run("a", *work, fixes=0).code == "check_failed"
    assert not foreman.merge("a", force=True)[0].merged


@pytest.mark.parametrize("then", ["true", "git mv old.txt moved.txt"])
@pytest.mark.parametrize("command", ["merge", "cherry-pick", "rebase"])
def test_markers_do_not_land_once_the_workers_index_has_forgotten_the_conflict(
    jobs, any_hooks, command, then
):
    write(".gitattributes", "old.txt -diff\n")
    commit_all()
    conflict = f"git {command} side; {CONTINUE.format(command)}"
    work = ["echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, conflict, "git reset --hard", then]
    assert jobs.run("a", *work, fixes=0).code == "check_failed"
    assert "Conflict markers remain" in foreman.merge("a", force=True)[0].message
    assert jobs.follow_up("a", "rm -f moved.txt; echo both > old.txt").delivered


@pytest.mark.parametrize(
    ("putting_aside", "taking_back"),
    [
        ("git stash -q", "git stash pop; git commit -qam Settled; git stash drop"),
        (ON_A_SIDE_BRANCH, "git merge --squash side; git commit -qam Settled"),
        (ON_A_SIDE_BRANCH, "git cherry-pick -n side; git commit -qam Settled"),
        (ON_A_SIDE_BRANCH, f"git revert side; {CONTINUE.format('revert')}"),
        (ON_A_SIDE_BRANCH, "git rebase side; git commit -qam Settled; git rebase --continue"),
        (ON_A_SIDE_BRANCH, "git merge side; git add -A; git stash; git stash pop; git commit -amS"),
        (ON_A_SIDE_BRANCH, "git show side | git apply -3; git commit -qam Settled"),
    ],
    ids=["dropped stash", "squash", "cherry-pick -n", "revert", "in rebase", "stashed", "apply"],
)
def test_markers_do_not_land_from_a_conflict_that_leaves_no_trace_in_the_history(
    jobs, putting_aside, taking_back
):
    work = ["echo one > old.txt", putting_aside, OTHER_WORK, taking_back, "git reset --hard"]
    assert jobs.run("a", *work, fixes=0).code == "check_failed"
    assert "Conflict markers remain in old.txt" in foreman.merge("a", force=True)[0].message


def test_markers_do_not_land_from_a_merge_that_the_worker_ran_without_hooks(jobs):
    without_hooks = "git -c core.hooksPath=/dev/null"
    merging = f"{without_hooks} merge side; {without_hooks} commit -qam M; git reset --hard"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, merging, fixes=0)
    assert "Conflict markers remain in old.txt" in foreman.merge("a", force=True)[0].message


def test_markers_do_not_land_in_a_file_that_the_other_side_renamed(jobs, any_hooks):
    write("old.txt", TEN_LINES)
    commit_all()
    renaming = f"git mv old.txt new.txt; sed -i s/5/one/ new.txt; {ON_A_SIDE_BRANCH}"
    editing = "sed -i s/5/two/ old.txt; git commit -qam Two"
    jobs.run("a", renaming, editing, "git merge side; git commit -qam M; git reset --hard", fixes=0)
    assert "Conflict markers remain in new.txt" in foreman.merge("a", force=True)[0].message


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


def test_a_job_may_write_about_conflict_markers_while_it_settles_a_conflict(jobs, any_hooks):
    conflict = f"{OTHER_WORK}; git merge side"
    settling = f"{WRITE_ABOUT_MARKERS}; echo both > old.txt; git add -A; git commit -qm Settled"
    stashing = "echo idea > old.txt; git stash -q"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, conflict, settling, stashing)
    assert foreman.merge("a")[0].merged


def test_a_job_may_add_markers_to_a_guide_after_it_has_settled_a_conflict(jobs, any_hooks):
    write("guide.md", "")
    commit_all()
    on_the_side = f"echo side > guide.md; echo one > old.txt; {ON_A_SIDE_BRANCH}"
    conflict = f"{OTHER_WORK}; git merge side"
    settling = "echo both > old.txt; git commit -qam Settled"
    jobs.run("a", on_the_side, conflict, settling, f"{WRITE_ABOUT_MARKERS}; git commit -qam Guide")
    assert foreman.merge("a")[0].merged


@pytest.mark.parametrize("command", ["merge", "cherry-pick", "rebase"])
@pytest.mark.parametrize("guide_is_on_side", [True, False])
def test_a_guide_may_come_through_a_conflict_in_another_file(
    jobs, any_hooks, command, guide_is_on_side
):
    write("guide.md", "")
    commit_all()
    work = ["echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK]
    work.insert(0 if guide_is_on_side else 2, WRITE_ABOUT_MARKERS)
    settling = f"git {command} side; echo both > old.txt; {CONTINUE.format(command)}"
    jobs.run("a", *work, settling, fixes=0)
    assert foreman.merge("a")[0].merged
    assert "<<<<<<<" in git("show", "HEAD:guide.md")


def test_a_job_may_add_markers_to_a_guide_in_the_commit_that_settles_a_conflict(jobs):
    write("guide.md", "")
    commit_all()
    settling = f"git merge side; {WRITE_ABOUT_MARKERS}; echo both > old.txt; git commit -qam M"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, settling, fixes=0)
    jobs.follow_up("a", rebase=True)
    assert foreman.merge("a")[0].merged


def test_a_job_that_keeps_a_stash_may_write_about_stashes(jobs):
    guide = WRITE_ABOUT_MARKERS.replace("main", "Stashed changes")
    jobs.run("a", "echo idea > old.txt; git stash -q", guide, fixes=0)
    assert foreman.merge("a")[0].merged


def test_a_job_may_write_about_markers_after_a_conflict_over_a_file_that_it_deleted(jobs):
    deleting = "git rm -q old.txt; git commit -qm Gone; git merge side; git merge --abort"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, deleting, WRITE_ABOUT_MARKERS, fixes=0)
    assert foreman.merge("a")[0].merged


def test_a_rebase_lets_a_job_write_markers_in_a_file_whose_conflict_it_had_settled(jobs):
    settling = "git merge side; echo both > old.txt; git commit -qam Settled"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, settling)
    jobs.follow_up("a", WRITE_ABOUT_MARKERS.replace("guide.md", "old.txt"), rebase=True)
    assert foreman.merge("a")[0].merged


def test_a_job_may_write_about_markers_after_it_gave_up_a_merge_and_deleted_the_file(jobs):
    giving_up = "git merge side; git merge --abort; git rm -q old.txt"
    work = ["echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, giving_up, WRITE_ABOUT_MARKERS]
    jobs.run("a", *work, fixes=0)
    assert foreman.merge("a")[0].merged


def test_a_job_may_write_about_markers_after_it_settled_a_conflict_and_deleted_the_file(jobs):
    settling = "git merge side; echo both > old.txt; git add -A; git commit -qm M; rm old.txt"
    work = ["echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, settling, WRITE_ABOUT_MARKERS]
    jobs.run("a", *work, fixes=0)
    assert foreman.merge("a")[0].merged


@pytest.mark.parametrize(
    ("inside", "after"),
    [("same", ""), ("", ""), ("base", ""), ("example", "one")],
    ids=["on both sides", "blank", "only in the base", "outside the markers"],
)
def test_a_guide_that_shares_a_line_with_a_conflict_is_not_taken_for_a_copy(jobs, inside, after):
    write("old.txt", "same\nbase\n")
    commit_all()
    first_side = f"printf 'same\\none\\n\\n' > old.txt; {ON_A_SIDE_BRANCH}"
    second_side = "printf 'same\\ntwo\\n' > old.txt; git commit -qam Two"
    settling = "git merge side; echo both > old.txt; git commit -qam Settled"
    guide = f"printf '<<<<<<< HEAD\\n{inside}\\n=======\\n>>>>>>> main\\n{after}\\n' > guide.md"
    jobs.run("a", first_side, second_side, settling, guide, fixes=0)
    assert foreman.merge("a")[0].merged


def test_markers_do_not_land_from_a_copy_of_a_file_that_was_settled(jobs):
    copying = "git merge side; cp old.txt copy.txt; echo both > old.txt; git commit -qam Settled"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, copying, fixes=0)
    assert "Conflict markers remain in copy.txt." in foreman.merge("a", force=True)[0].message


def test_markers_do_not_land_from_a_file_that_both_sides_renamed(jobs):
    write("old.txt", TEN_LINES)
    commit_all()
    renaming = "git mv old.txt {0}.txt; sed -i s/5/{0}/ {0}.txt"
    work = [renaming.format("one"), ON_A_SIDE_BRANCH, renaming.format("two"), "git commit -qam Two"]
    jobs.run("a", *work, "git merge side; git commit -qam M; git reset --hard", fixes=0)
    assert "Conflict markers remain in one.txt" in foreman.merge("a", force=True)[0].message


@pytest.mark.parametrize("by_worker", [True, False])
def test_markers_of_another_size_do_not_land(jobs, by_worker):
    write(".gitattributes", "old.txt conflict-marker-size=32\n")
    commit_all()
    jobs.run("a", OTHER_WORK)
    write("old.txt", "mine\n")
    commit_all("Mine")
    if by_worker:
        jobs.follow_up("a", "git merge main; git commit -qam Merged")
    else:
        jobs.follow_up("a", rebase=True)
    assert "Conflict markers remain in old.txt.\n" in foreman.merge("a", force=True)[0].message


def test_markers_of_another_size_do_not_land_from_a_cherry_pick(jobs, any_hooks):
    write(".gitattributes", "old.txt conflict-marker-size=32\n")
    commit_all()
    picking = f"git cherry-pick side; {CONTINUE.format('cherry-pick')}; git reset --hard"
    jobs.run("a", "echo one > old.txt", ON_A_SIDE_BRANCH, OTHER_WORK, picking, fixes=0)
    assert "Conflict markers remain in old.txt" in foreman.merge("a", force=True)[0].message


def test_the_search_that_a_rebase_asks_for_finds_markers_of_another_size(agy, jobs):
    write(".gitattributes", "old.txt conflict-marker-size=32\n")
    commit_all()
    worktree = jobs.run("a", OTHER_WORK).details["worktree"]
    write("old.txt", "mine\n")
    commit_all("Mine")
    agy.configure(script=[[], []])
    foreman.run(resume="a", rebase=True, fixes=0)
    search = re.search(r"`(git grep .*?)`", agy.prompts[-1])[1]
    assert execute(["sh", "-c", search], cwd=worktree["path"]).out == "old.txt\n"
