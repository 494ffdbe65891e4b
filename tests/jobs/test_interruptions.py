"""A merge or a rebase that fails or is killed halfway is finished or undone."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support.helpers import COMMAND, commit_all, git, sleeper, sleepers, start, until, write
from support.job_repositories import subjects, worktree_of
from support.kills import FragileFiles, is_killed, kill_after
from support.worktrees import shell

import foreman

# git writes files in the order of their names, so the fragile one fails in the middle.
BEFORE = {"a.txt": "a\n", "deleted/file": "d\n", "e": "file\n", "fragile": "f\n", "z.txt": "z\n"}
WORK = """
    echo new >> a.txt; echo new > fragile; echo new > z.txt; rm -r deleted e
    mkdir b e; echo new > b/added; echo new > e/inside; ln -s a.txt c
"""


@pytest.fixture
def fragile(agy, jobs):
    for name, text in BEFORE.items():
        write(name, text)
    commit_all("Files")
    return FragileFiles(agy.root)


def checkout(folder="."):
    """Every file and folder, with its content."""
    found = {}
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] != ".git":
            found[str(name)] = path.read_bytes() if path.is_file() else None
    return found


def kill_halfway(fragile, call, *arguments, **options):
    def doomed():
        fragile.kill_git_and_this_process()
        call(*arguments, **options)

    assert is_killed(doomed)


# The fast-forward


def test_a_filter_that_fails_halfway_leaves_the_users_files_as_they_were(jobs, fragile):
    jobs.run("a", WORK)
    write("old.txt", "uncommitted")
    before = checkout()
    fragile.keep_failing()
    (result,) = foreman.merge("a")
    assert "smudge filter fragile failed" in result.message
    assert (checkout(), git("status", "--porcelain")) == (before, " M old.txt\n")
    fragile.work_again()
    assert foreman.merge("a")[0].merged


def test_a_file_that_does_not_fit_on_the_disk_is_not_left_cut(jobs, fragile):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    jobs.run("a", WORK, "yes | head -c 3000000 > z.txt")
    before = checkout()
    merge = subprocess.run([*COMMAND, "merge", "a"], preexec_fn=limit_file_size)
    assert (merge.returncode, checkout(), git("status", "--porcelain")) == (23, before, "")


def test_a_branch_that_cannot_be_moved_leaves_the_index_as_it_was_too(jobs, fragile):
    jobs.run("a", WORK)
    before = checkout()
    hook = '#!/bin/sh\n! grep -q refs/heads/main || test "$1" != prepared\n'
    write(".git/hooks/reference-transaction", hook).chmod(0o755)
    assert not foreman.merge("a")[0].merged
    assert (checkout(), git("status", "--porcelain")) == (before, "")


@pytest.mark.parametrize(
    "next_step",
    [
        foreman.recover,
        lambda: foreman.discard("a"),
        lambda: foreman.run("x"),
        lambda: foreman.run("x", worktree=True),
        lambda: foreman.run("x", worktree=True, base="HEAD"),
        lambda: foreman.run("x", resume="a"),
    ],
    ids=["recover", "discard", "in place", "worktree", "base", "follow-up"],
)
def test_a_merge_that_was_killed_halfway_is_undone_by_the_next_command(
    agy, jobs, fragile, next_step
):
    jobs.run("a", WORK)
    agy.configure(script=[[], []])
    before = checkout()
    kill_halfway(fragile, foreman.merge, "a")
    assert checkout() != before
    next_step()
    assert (checkout(), git("status", "--porcelain")) == (before, "")
    assert not os.path.exists(".git/index.lock")


def test_undoing_spares_what_the_user_has_edited_since(jobs, fragile):
    jobs.run("a", WORK)
    kill_halfway(fragile, foreman.merge, "a")
    write("a.txt", "mine")
    write("b/mine", "mine")
    write("z.txt", "mine too")
    assert "uncommitted edits in a.txt" in foreman.merge("a")[0].message
    assert git("status", "--porcelain", "-uall") == " M a.txt\n M z.txt\n?? b/mine\n"
    assert Path("a.txt").read_text() == "mine"


def test_undoing_spares_what_the_user_has_committed_since(jobs, fragile):
    jobs.run("a", WORK)
    kill_halfway(fragile, foreman.merge, "a")
    shell("rm .git/index.lock; git commit -qm Mine a.txt; git add b")
    foreman.discard("a")
    assert (git("status", "--porcelain"), Path("a.txt").read_text()) == ("", "a\nnew\n")


def test_the_lock_of_a_git_that_is_still_running_is_left_alone(jobs, fragile):
    jobs.run("a", WORK)
    kill_halfway(fragile, foreman.merge, "a")
    with subprocess.Popen(["git", "cat-file", "--batch"], stdin=subprocess.PIPE):
        assert "index.lock" in foreman.merge("a")[0].message


def test_a_refused_merge_does_not_take_an_empty_file_of_the_users_for_its_own(jobs):
    jobs.run("a", "echo work > local.txt; git add -f local.txt")
    write("local.txt", "")
    assert not foreman.merge("a")[0].merged
    assert os.path.exists("local.txt")


# A merge that died after the branch had moved


@pytest.mark.parametrize("then", ["true", "git commit -q --amend -m Reworded"])
@pytest.mark.parametrize("rebase", [None, True])
def test_a_follow_up_after_a_merge_died_is_merged_too(jobs, rebase, then):
    jobs.run("a", "echo first > old.txt; touch dropped")
    kill_after("merge", foreman.merge, "a")
    shell(then)
    assert jobs.follow_up("a", "echo second > old.txt; rm dropped", rebase=rebase).delivered
    assert foreman.merge("a")[0].merged
    assert (Path("old.txt").read_text(), os.path.exists("dropped")) == ("second\n", False)


def test_discard_says_what_a_merge_that_died_has_landed(jobs):
    jobs.run("a", "touch first")
    kill_after("merge", foreman.merge, "a")
    commit = git("rev-parse", "--short=10", "HEAD").strip()
    assert f"had landed it as {commit}" in foreman.discard("a")[0].message


def test_all_of_the_job_lands_if_the_user_took_the_first_merge_back(jobs):
    jobs.run("a", "touch first")
    kill_after("merge", foreman.merge, "a")
    jobs.follow_up("a", "touch second")
    git("reset", "-q", "--hard", "HEAD^")
    assert foreman.merge("a")[0].merged
    assert git("diff", "--name-only", "HEAD^").split() == ["first", "second"]


@pytest.mark.parametrize("allow", [[], ["all"]], ids=str)
def test_the_check_of_a_killed_merge_ends_with_it(agy, jobs, allow):
    check = f"test ! -e hang || {sleeper(agy)}"
    jobs.run("a", "touch a", check=check, check_allow=allow)
    write("hang", "")
    commit_all()
    with start("merge", "a") as merge:
        until(lambda: sleepers(agy))
        merge.kill()
    until(lambda: not sleepers(agy), seconds=10)


# The rebase


@pytest.fixture
def conflicting(jobs, fragile):
    job = jobs.run("a", "echo theirs > a.txt; touch local.kept; git add -f local.kept")
    shell(f"{WORK}\n echo ours > a.txt")
    commit_all("Mine")
    return worktree_of(job)


def test_a_rebase_that_fails_halfway_leaves_the_worktree_as_it_was(jobs, fragile, conflicting):
    before = checkout(conflicting)
    fragile.keep_failing()
    assert jobs.follow_up("a", rebase=True).status == "refused"
    assert checkout(conflicting) == before


def test_a_rebase_that_was_killed_halfway_is_undone_before_the_job_is_read(
    jobs, fragile, conflicting
):
    patch = foreman.diff("a")
    kill_halfway(fragile, jobs.follow_up, "a", rebase=True)
    assert "<<<<<<<" in (conflicting / "a.txt").read_text()
    assert foreman.diff("a") == patch


@pytest.mark.parametrize("last_command", ["checkout-index", "check-ignore"])
def test_no_marker_lands_wherever_a_rebase_was_killed(jobs, conflicting, last_command):
    kill_after(last_command, jobs.follow_up, "a", rebase=True)
    shell("echo by hand >> a.txt", cwd=conflicting)
    assert "Conflict markers remain in a.txt" in foreman.merge("a", force=True)[0].message
    assert jobs.follow_up("a", "echo both > a.txt", rebase=True).delivered
    assert foreman.merge("a")[0].merged
    assert git("diff", "--name-only", "HEAD^").split() == ["a.txt", "local.kept"]


@pytest.mark.parametrize("work", ["mv a.txt moved.txt", "grep -v '^<<' a.txt > x; mv x a.txt"])
def test_markers_that_were_moved_or_half_removed_do_not_land(jobs, conflicting, work):
    assert jobs.follow_up("a", work, rebase=True).code == "check_failed"
    assert not foreman.merge("a", force=True)[0].merged


@pytest.mark.parametrize("then", ["true", "git commit -qam Merged"])
def test_markers_from_the_workers_own_merge_do_not_land(jobs, conflicting, then):
    work = ["git commit -qam Work", "git merge main", then]
    assert jobs.follow_up("a", *work).code == "check_failed"
    assert not foreman.merge("a", force=True)[0].merged
    assert jobs.follow_up("a", "echo both > a.txt").delivered
    assert foreman.merge("a")[0].merged
    assert subjects("main")[:2] == ["Do a", "Mine"]
    assert git("diff", "--name-only", "HEAD^").split() == ["a.txt", "local.kept"]
    assert "b/added" not in foreman.diff("a")


def test_a_rebase_does_not_hide_the_markers_of_the_workers_own_merge(jobs, conflicting):
    jobs.follow_up("a", "git commit -qam Work", "git merge main", "git commit -qam Merged")
    for _ in range(2):
        assert jobs.follow_up("a", rebase=True).code == "check_failed"
    assert not foreman.merge("a", force=True)[0].merged
    assert jobs.follow_up("a", "echo both > a.txt").delivered


def test_a_second_rebase_of_the_same_files_keeps_the_commits_from_before_the_first(jobs):
    jobs.run("a", "echo draft > new.txt; git add -A; git commit -qm Draft", "echo final > new.txt")
    for _ in range(2):
        jobs.follow_up("a", rebase=True)
    foreman.discard("a")
    assert "Draft" in git("log", "--all", "--format=%s").splitlines()


def test_an_ignored_file_that_the_set_up_overwrites_after_a_rebase_is_saved(jobs):
    work = "touch new.txt; echo workers > local.env; echo kept > local.log"
    jobs.run("a", work, setup="echo example > local.env")
    jobs.follow_up("a", rebase=True)
    saved = Path(foreman.merge("a")[0].details["saved"])
    assert (saved / "local.env.before-rebase-1").read_text() == "workers\n"
    assert [path.name for path in saved.glob("local.log*")] == ["local.log"]


def test_what_a_set_up_left_when_its_rebase_was_killed_does_not_land(agy, jobs):
    setup = f"touch made; test ! -e hang || {{ rm hang; {sleeper(agy)}; }}"
    jobs.run("a", "touch new.txt", setup=setup)
    write("hang", "")
    commit_all()
    with start("run", "--resume", "a", "--rebase") as rebase:
        until(lambda: sleepers(agy))
        rebase.kill()
    assert foreman.merge("a")[0].merged
    assert git("diff", "--name-only", "HEAD^").split() == ["new.txt"]


def test_a_rebase_saves_an_ignored_file_that_the_user_has_since_committed(jobs):
    jobs.run("a", "touch new.txt; echo workers > local.cfg")
    shell("echo users > local.cfg; git add -f local.cfg; git commit -qm Mine")
    jobs.follow_up("a", rebase=True)
    saved = foreman.merge("a")[0].details["saved"]
    assert Path(saved, "local.cfg").read_text() == "workers\n"


def test_a_rebase_keeps_the_work_that_a_sparse_checkout_hides(jobs, fragile):
    git("sparse-checkout", "set", "other")
    shell("git commit -q --allow-empty -m Mine")
    work = "git sparse-checkout add new; mkdir new; touch new/file; git add new; git commit -m x"
    jobs.run("a", work, "git sparse-checkout set other", yolo=True)
    shell("git commit -q --allow-empty -m Later")
    assert jobs.follow_up("a", rebase=True).details["changed"] == ["new/file"]
