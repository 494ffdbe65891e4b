"""diff, merge, discard and prune, on real git."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, cli, commit_all, execute, git, make_repository, write

import foreman
from foreman import paths


@pytest.fixture
def job(agy):
    make_repository({".gitignore": "local*\n"})

    def run(name, *commands, **options):
        agy.configure(script=[commands])
        return foreman.run(f"Do {name}\nin detail", name=name, worktree=True, **options)

    return run


def subjects():
    return git("log", "--format=%s").splitlines()


def test_diff_shows_committed_uncommitted_and_new_files(job):
    job("a", "echo one > old.txt", "git commit -qam One", "echo two > new.txt")
    patch = cli("diff", "a").out
    assert "+one" in patch and "+two" in patch and patch == foreman.diff("a")
    assert "2 files changed" in cli("diff", "a", "--stat").out


def test_merge_lands_jobs_in_order_and_leaves_the_users_edits_uncommitted(job):
    write("old.txt", "mine")
    write("staged.txt", "mine")
    git("add", "staged.txt")
    before = git("status", "--porcelain")
    job("a", "touch a", check="test -f a")
    job("b", "touch b", check="test -f b")
    assert cli("merge", "a", "b").status == 0 and subjects() == ["Do b", "Do a", "Start"]
    assert git("diff", "--name-only", "HEAD~2", "HEAD") == "a\nb\n"
    assert git("status", "--porcelain") == before and git("branch").split() == ["*", "main"]
    assert len(git("worktree", "list").splitlines()) == 1


def test_a_conflict_changes_nothing_and_its_follow_up_mends_it(agy, job):
    job("a", "echo theirs > old.txt")
    write("old.txt", "ours\n")
    commit_all()
    (refused,) = foreman.merge("a")
    assert (refused.exit_status, git("status", "--porcelain"), len(subjects())) == (23, "", 2)
    agy.configure(script=[[], ["grep -q '<<<' old.txt && echo both > old.txt"]])
    assert cli(*shlex.split(refused.details["resume"])[1:]).status == 0
    assert not foreman.merge("a")[0].code and Path("old.txt").read_text() == "both\n"


def test_checks_run_on_the_merged_result(job):
    job("a", "touch a")
    job("b", "touch b", check="test ! -e a")
    assert [result.code for result in foreman.merge("a", "b")] == [None, "merge_refused"]
    assert not os.path.exists("b")


def test_a_merge_never_overwrites_the_users_uncommitted_file(job):
    job("a", "echo theirs > new.txt")
    write("new.txt", "mine")
    assert foreman.merge("a")[0].code and Path("new.txt").read_text() == "mine"


def test_only_a_delivered_job_merges_unless_forced(job):
    job("a", "echo x > old.txt", protect="old.txt")
    assert cli("merge", "a").status == 23 and cli("merge", "a", "--force").status == 0


def test_discard_prints_how_to_get_the_work_back(job):
    tree = job("a", "echo work > new.txt").details["worktree"]
    command = cli("discard", "a").out.partition("back: ")[2]
    assert not os.path.exists(tree["path"]) and execute(["sh", "-c", command]).status == 0
    assert git("show", f"{tree['branch']}:new.txt") == "work\n"


@pytest.mark.parametrize("verb", ["merge", "discard"])
def test_kill_9_after_any_git_command_loses_nothing(agy, job, verb):
    """Each attempt is killed one git command later than the one before."""
    job("a", "echo work > new.txt", check="test -f new.txt")
    counter = agy.root / "left"
    killer = f"""#!/bin/sh
        {shutil.which("git")} "$@"; status=$?
        left=$(($(cat {counter}) - 1)); echo $left > {counter}
        [ $left = 0 ] && kill -9 $PPID; exit $status"""
    write(agy.root / "wrap" / "git", killer).chmod(0o755)
    environment = os.environ | {"PATH": f"{agy.root / 'wrap'}:{os.environ['PATH']}"}
    for calls in range(1, 80):
        write(counter, str(calls))
        if (status := subprocess.call([*COMMAND, verb, "a"], env=environment)) != -9:
            break
        assert "+work" in foreman.diff("a")
    assert status == 0 and calls > 4 and "+work" in foreman.diff("a")
    assert subjects() == (["Do a", "Start"] if verb == "merge" else ["Start"])


@pytest.mark.parametrize("work", ["touch new", "touch local", "git commit -q --allow-empty -m x"])
def test_prune_keeps_a_worktree_that_holds_anything_and_its_record(job, work):
    kept, idle = job("kept", work), job("idle", "true")
    assert foreman.prune(0, dry_run=True) == [idle.id] and os.path.exists(idle.report)
    assert foreman.prune(0) == [idle.id] and foreman.status("kept") == kept


def test_prune_keeps_work_under_a_submodules_path(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    job("checked out", "touch vendor/work")
    git("submodule", "deinit", "-f", "vendor")
    job("not checked out", "touch vendor/work")
    assert foreman.prune(0) == []


def test_prune_keeps_a_worktree_in_whose_subfolder_a_job_runs(agy, job):
    (inside := Path(job("a", "true").details["worktree"]["path"], "sub")).mkdir()
    guest = foreman.run("[sim:hang]", cwd=inside, trust=True, detach=True)
    assert foreman.prune(0) == [] and foreman.cancel(guest.id).status == "cancelled"


def test_prune_keeps_new_reports_once_the_ledger_was_moved_aside(agy):
    report = foreman.run("x").report
    for path in paths.state_dir().glob("ledger.sqlite3*"):
        path.unlink()
    foreman.prune()
    assert os.path.exists(report)
