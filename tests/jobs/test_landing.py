"""diff, merge, discard and prune, on real git."""

import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support.helpers import COMMAND, cli, commit_all, execute, git, make_repository, write

import foreman
from foreman.system import paths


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
    assert "+one" in patch
    assert "+two" in patch
    assert patch == foreman.diff("a")
    assert "2 files changed" in cli("diff", "a", "--stat").out


def test_merge_lands_jobs_in_order_and_leaves_the_users_edits_uncommitted(job):
    write("old.txt", "mine")
    write("staged.txt", "mine")
    git("add", "staged.txt")
    before = git("status", "--porcelain")
    job("a", "touch a", check="test -f a")
    job("b", "touch b", check="test -f b")
    assert cli("merge", "a", "b").status == 0
    assert subjects() == ["Do b", "Do a", "Start"]
    assert git("diff", "--name-only", "HEAD~2", "HEAD") == "a\nb\n"
    assert git("status", "--porcelain") == before
    assert git("branch").split() == ["*", "main"]
    assert len(git("worktree", "list").splitlines()) == 1


def test_a_conflict_changes_nothing_and_its_follow_up_resolves_it(agy, job):
    job("a", "echo theirs > old.txt")
    write("old.txt", "ours\n")
    commit_all()
    (refused,) = foreman.merge("a")
    assert (refused.exit_status, git("status", "--porcelain"), len(subjects())) == (23, "", 2)
    agy.configure(script=[[], ["grep -q '<<<' old.txt && echo both > old.txt"]])
    assert cli(*shlex.split(refused.details["resume"])[1:]).status == 0
    assert not foreman.merge("a")[0].code
    assert Path("old.txt").read_text() == "both\n"


def test_checks_run_on_the_merged_result(job):
    job("a", "touch a")
    job("b", "touch b", check="test ! -e a")
    assert [result.code for result in foreman.merge("a", "b")] == [None, "merge_refused"]
    assert not os.path.exists("b")


def test_a_merge_never_overwrites_the_users_uncommitted_file(job):
    job("a", "echo theirs > new.txt")
    write("new.txt", "mine")
    assert foreman.merge("a")[0].code
    assert Path("new.txt").read_text() == "mine"


def test_only_a_delivered_job_merges_unless_forced(job):
    job("a", "echo x > old.txt", protect="old.txt")
    assert cli("merge", "a").status == 23
    assert cli("merge", "a", "--force").status == 0


def test_discard_prints_how_to_get_the_work_back(job):
    tree = job("a", "echo work > new.txt").details["worktree"]
    command = cli("discard", "a").out.partition("back: ")[2]
    assert not os.path.exists(tree["path"])
    assert execute(["sh", "-c", command]).status == 0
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
    assert status == 0
    assert calls > 4
    assert "+work" in foreman.diff("a")
    assert subjects() == (["Do a", "Start"] if verb == "merge" else ["Start"])


@pytest.mark.parametrize("work", ["touch new", "touch local", "git commit -q --allow-empty -m x"])
def test_prune_keeps_a_worktree_that_holds_anything_and_its_record(job, work):
    kept, idle = job("kept", work), job("idle", "true")
    assert foreman.prune(0, dry_run=True) == [idle.id]
    assert os.path.exists(idle.report)
    assert foreman.prune(0) == [idle.id]
    assert foreman.status("kept") == kept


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
    assert foreman.prune(0) == []
    assert foreman.cancel(guest.id).status == "cancelled"


def test_prune_keeps_new_reports_once_the_ledger_was_moved_aside(agy):
    report = foreman.run("x").report
    for path in paths.state_dir().glob("ledger.sqlite3*"):
        path.unlink()
    foreman.prune()
    assert os.path.exists(report)


def test_a_merge_onto_a_detached_head_is_refused(job):
    job("a", "touch a")
    git("checkout", "-q", "--detach")
    assert "on no branch" in foreman.merge("a")[0].message
    assert not os.path.exists("a")
    git("checkout", "-qb", "release")
    assert "into release" in foreman.merge("a")[0].message


def test_a_branchs_merge_options_cannot_fake_a_merge(job):
    git("config", "branch.main.mergeOptions", "--squash")
    job("a", "touch a")
    assert not foreman.merge("a")[0].code
    assert subjects() == ["Do a", "Start"]


def test_a_switch_of_branch_during_the_checks_is_refused(agy, job):
    write(agy.root / "switch.sh", f"git -C {agy.workspace} switch -c other")
    check = f"test ! -e {agy.root}/go || sh {agy.root}/switch.sh"
    job("a", "touch a", check=check, check_allow="all")
    write(agy.root / "go", "")
    assert "during the checks" in foreman.merge("a")[0].message
    assert subjects() == ["Start"]


def test_the_worker_decides_which_ignored_files_are_tracked(job):
    untrack = "git rm -q --cached old.txt; echo old.txt >> .gitignore"
    job("a", untrack, "touch local.kept local.other; git add -f local.kept")
    foreman.merge("a")
    assert git("ls-files").split() == [".gitignore", "local.kept"]


def test_a_merge_does_not_delete_a_jobs_only_output(job):
    path = job("a", "touch local.html").details["worktree"]["path"]
    assert foreman.merge("a")[0].code
    assert os.path.exists(f"{path}/local.html")


def test_a_merge_names_the_uncommitted_file_that_its_checks_lack(job):
    write("helper.txt", "")
    job("a", "touch a", check="cat helper.txt")
    assert "your uncommitted helper.txt" in foreman.merge("a")[0].message


def test_a_job_outlives_the_linked_worktree_that_it_came_from(agy, job):
    git("worktree", "add", "-q", "../linked")
    job("a", "touch a", cwd="../linked", trust=True)
    git("worktree", "remove", "../linked")
    assert not foreman.merge("a")[0].code
    assert os.path.exists("a")


def test_discard_keeps_commits_made_after_the_worktree_was_removed(job):
    tree = job("a", "touch a").details["worktree"]
    shutil.rmtree(tree["path"])
    git("checkout", "-q", tree["branch"])
    write("more.txt", "")
    commit_all()
    git("checkout", "-q", "main")
    kept = git("ls-tree", "--name-only", foreman.discard("a")[0].details["backup"]).split()
    assert {"a", "more.txt"} <= set(kept)


def rebased(agy, *commands):
    agy.configure(script=[[], commands])
    return foreman.run(resume="a", rebase=True, fixes=0)


@pytest.mark.parametrize("users", ["echo ours > old.txt", "printf '\\0' > old.txt", "rm old.txt"])
def test_a_conflict_that_the_worker_leaves_is_not_delivered(agy, job, users):
    job("a", "echo theirs > old.txt")
    execute(["sh", "-c", users])
    commit_all()
    result = rebased(agy, "git grep --untracked -l '^<<<<<<<'")
    assert result.code == "check_failed"
    assert "failed_commands" not in result.details
    assert foreman.merge("a", force=True)[0].code


def test_a_rebase_sets_up_again_and_lands_none_of_that(agy, job):
    job("a", "echo theirs > old.txt", setup="mkdir made && touch made/it", check="cat made/it")
    write("old.txt", "ours")
    commit_all()
    assert rebased(agy, "cat made/it && echo both > old.txt").details["changed"] == ["old.txt"]
    assert not foreman.merge("a")[0].code
    assert not os.path.exists("made")


def test_a_file_that_both_the_set_up_and_the_job_changed_lands(job):
    job("a", "echo job >> old.txt", setup="echo locked > old.txt")
    assert not foreman.merge("a")[0].code
    assert Path("old.txt").read_text() == "locked\njob\n"


def test_a_rebase_follows_a_submodule_that_the_user_moved(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    job("a", "touch a")
    write("vendor/new", "")
    commit_all(cwd="vendor")
    commit_all()
    assert rebased(agy, "cp vendor/new b").details["changed"] == ["a", "b"]


def test_a_job_as_0_2_0_left_it_is_continued_and_merged(agy, job):
    job("a", "touch a", check="test -f a")
    id = foreman.status("a").id
    state = paths.state_dir()
    with closing(sqlite3.connect(state / "ledger.sqlite3")) as ledger, ledger:
        ledger.execute("UPDATE jobs SET workspace = json_remove(workspace, '$.installed_for')")
    shutil.rmtree(state / "checkouts" / id)
    (state / "workspaces" / id / "dependencies").unlink()
    git("worktree", "add", "-q", "--detach", state / "checkouts" / f"{id}-check")
    assert foreman.run("More", resume="a").delivered
    assert foreman.merge("a")[0].code is None
    assert len(git("worktree", "list").splitlines()) == 1
