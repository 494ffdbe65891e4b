"""Nothing of a worktree is removed before it is saved, and no ref that is not ours is touched."""

from pathlib import Path

import pytest
from support.helpers import cli, commit_all, git, refusal, write
from support.job_repositories import subjects, worktree_of
from support.worktrees import shell

import foreman
from foreman.checks import checker
from foreman.git import ignored_work

ENDINGS = [foreman.merge, foreman.discard]
CACHES = """
    mkdir -p out/node_modules out/env out/target __pycache__; touch out/node_modules/x
    touch out/env/pyvenv.cfg out/env/lib out/target/CACHEDIR.TAG __pycache__/a.pyc
"""


def saved_files(result):
    folder = Path(result.details["saved"])
    assert str(folder) in result.message
    saved = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_text() for path in saved}


@pytest.fixture
def included_env():
    write(".worktreeinclude", "local.env\nlocal.other\n")
    commit_all()
    write("local.env", "KEY=1\n")
    write("local.other", "untouched\n")


@pytest.mark.parametrize("end", ENDINGS)
def test_the_ignored_files_that_a_worker_made_or_edited_are_saved(jobs, included_env, end):
    work = "echo KEY=2 > local.env; echo rows > out/data.csv; echo more >> out/edited"
    tracked = "echo tracked > out/added; git add -f out/added"
    job = jobs.run("a", CACHES, work, tracked, setup="mkdir out; touch out/built out/edited")
    write("local.other", "the user has changed it since\n")
    (result,) = end("a")
    assert saved_files(result) == {
        "local.env": "KEY=2\n",
        "out/data.csv": "rows\n",
        "out/edited": "more\n",
    }
    assert not worktree_of(job).exists()
    assert Path("local.env").read_text() == "KEY=1\n"


def test_a_file_that_the_worker_edited_and_stopped_tracking_is_saved(jobs):
    jobs.run("a", "echo edited > old.txt; git rm -q --cached old.txt; echo old.txt >> .gitignore")
    assert saved_files(foreman.merge("a")[0]) == {"old.txt": "edited\n"}


def test_what_the_set_up_and_the_tests_leave_is_no_work(jobs, included_env):
    idle = jobs.run("idle", CACHES, setup="touch local.built")
    assert foreman.prune(0) == [idle.id]
    jobs.run("a", CACHES, setup="touch local.built")
    (result,) = foreman.merge("a")
    assert result.merged
    assert "saved" not in result.details


def test_a_job_with_a_set_up_that_made_only_ignored_files_is_not_called_merged(jobs):
    job = jobs.run("a", "touch local.html", setup="touch local.built")
    assert "only files that git ignores: local.html." in foreman.merge("a")[0].message
    assert (worktree_of(job) / "local.html").exists()


def test_prune_keeps_a_worktree_whose_only_work_is_an_edit_to_an_included_file(jobs, included_env):
    jobs.run("a", "echo KEY=2 > local.env")
    assert foreman.prune(0) == []
    saved = Path(foreman.discard("a")[0].details["saved"])
    assert foreman.prune("1d") == []
    assert saved.exists()
    assert len(foreman.prune(0)) == 1
    assert not saved.exists()


@pytest.mark.parametrize("work", ["true", "echo KEY=2 > out/.gradle/settings"])
def test_an_included_file_in_a_folder_of_caches_is_work_once_it_is_edited(jobs, work):
    write(".worktreeinclude", "out/.gradle/settings\n")
    commit_all()
    write("out/.gradle/settings", "KEY=1\n")
    jobs.run("a", work)
    assert bool(foreman.prune(0)) == (work == "true")


@pytest.mark.parametrize("end", ENDINGS)
def test_a_worktree_with_too_much_to_save_stays_until_that_is_gone(jobs, monkeypatch, end):
    monkeypatch.setattr(ignored_work, "MAX_SAVED_BYTES", 4)
    worktree = worktree_of(jobs.run("a", "touch new.txt; echo large > local.bin"))
    (result,) = end("a")
    assert (result.code, result.details["saved"]) == (None, str(worktree))
    assert f"stays in {worktree}" in result.message
    assert foreman.prune(0) == []
    (worktree / "local.bin").unlink()
    assert f"`agy-foreman discard {result.id}`" in result.message  # its name may be taken again
    foreman.discard(result.id)
    assert not worktree.exists()


@pytest.mark.parametrize("end", ENDINGS)
def test_edits_in_a_worktree_whose_removal_was_interrupted_are_kept(jobs, monkeypatch, end):
    def interrupt(*_):
        raise KeyboardInterrupt

    worktree = worktree_of(jobs.run("a", "touch new.txt"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checker, "remove_workspace", interrupt)
        end("a")
    write(worktree / "late.txt", "late")
    assert foreman.prune(0) == []
    ref = end("a")[0].message.partition("are kept as ")[2].partition(".")[0]
    assert git("show", f"{ref}:late.txt") == "late"
    assert not worktree.exists()


@pytest.mark.parametrize("verb", ["merge", "discard"])
def test_a_command_that_is_run_inside_a_worktree_that_it_removes_goes_on(agy, jobs, verb):
    first = worktree_of(jobs.run("a", "touch a"))
    second = worktree_of(jobs.run("b", "touch b", check="test -f b"))
    ran = cli(verb, "a", "b", cwd=first)
    assert ran.status == 0, ran.err
    assert f"cd {agy.workspace}" in ran.out
    assert [first.exists(), second.exists()] == [False, False]


def test_a_worktree_stays_while_another_jobs_worktree_borrows_from_it(jobs):
    host = jobs.run("host", "true")
    guest = jobs.run("guest", "echo work > new.txt", cwd=worktree_of(host))
    assert "guest started from its worktree" in refusal(foreman.discard, "host").detail
    assert foreman.prune(0) == []
    assert [result.merged for result in foreman.merge(guest.id, "host")] == [True, True]
    assert Path("new.txt").read_text() == "work\n"


@pytest.mark.parametrize("then", ["true", "git switch -q main"])
def test_a_restored_branch_is_the_users_whatever_follows(jobs, then):
    jobs.run("a", "touch new.txt")
    shell(foreman.discard("a")[0].message.partition("back: ")[2])
    shell(f"git switch -q agy/a; git commit -q --allow-empty -m Mine; {then}")
    foreman.discard("a")
    assert len(foreman.prune(0)) == 1
    assert subjects("agy/a")[0] == "Mine"


@pytest.mark.parametrize("allow", [[], ["all"]], ids=str)
def test_a_check_that_switches_branch_moves_none_of_the_users(jobs, allow):
    git("branch", "precious")
    before = git("rev-parse", "precious")
    check = "git switch -q precious && git commit -q --allow-empty -m Check"
    assert jobs.run("a", "touch first", check=check, check_allow=allow).delivered
    assert jobs.follow_up("a", "touch second").delivered
    assert foreman.merge("a")[0].merged
    assert git("rev-parse", "precious") == before
