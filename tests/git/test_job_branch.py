"""A job's branch in the user's repository holds its work and nothing private."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import cli, commit_all, git, make_repository, write
from support.job_repositories import everything_pushed, failures, subjects, worktree_of

import foreman
from foreman.system import paths


def test_the_branch_holds_the_work_after_each_turn_and_only_moves_forward(job):
    job("echo one > new.txt")
    first = git("rev-parse", "agy/a").strip()
    assert (subjects(), git("show", "agy/a:new.txt")) == (["Do a", "Start"], "one\n")
    assert git("log", "-1", "--format=%an", "agy/a") == "test\n"
    job("true")
    assert git("rev-parse", "agy/a").strip() == first
    job("echo two > new.txt; git add -A; git commit -qm Mine")
    assert (git("rev-parse", "agy/a^").strip(), git("show", "agy/a:new.txt")) == (first, "two\n")


def test_the_branch_keeps_the_workers_own_commits(job):
    job("echo one > old.txt; git commit -qam One", "echo two > new.txt")
    assert subjects() == ["Do a", "One", "Start"]


def test_work_that_was_not_delivered_is_on_the_branch_too(job):
    assert job("touch new.txt", "deploy now").status == "blocked"
    assert git("diff", "--name-only", "main", "agy/a") == "new.txt\n"


def test_pushing_the_branch_sends_nothing_that_the_user_had_not_committed(agy, job):
    write("notes.txt", "PRIVATE notes\n")
    write("draft.txt", "PRIVATE draft\n")
    write("long.txt", "PRIVATE edit\n" + Path("long.txt").read_text())
    edits = "echo job >> long.txt; echo job >> draft.txt; echo job > new.txt"
    result = job(f"{edits}; git add -A; git commit -qm Mine", setup="echo PRIVATE > made.txt")
    assert "PRIVATE" not in everything_pushed(agy)
    assert "draft.txt" in result.details["warning"]
    assert git("diff", "--name-only", "main", "agy/a").split() == ["long.txt", "new.txt"]


def test_no_snapshot_of_ours_is_in_the_branchs_history(job):
    os.remove("long.txt")
    write("empty.txt", "")
    result = job("touch new.txt; git add -A; git commit -qm Mine")
    assert subjects() == ["Do a", "Start"]
    assert "warning" not in result.details
    assert git("diff", "--name-only", "main", "agy/a") == "new.txt\n"


def test_an_included_file_that_the_worker_commits_is_not_pushed(agy, job):
    write(".worktreeinclude", "local.env")
    commit_all()
    write("local.env", "PRIVATE")
    job(
        "echo more >> local.env; git add -f local.env; git commit -qm Oops",
        "git rm -q local.env; git commit -qm Undo",
    )
    job("touch new.txt")
    assert "PRIVATE" not in everything_pushed(agy)
    assert "new.txt" in git("ls-tree", "agy/a")


@pytest.mark.parametrize(
    "work",
    [
        "git mv config settings",
        "git mv config settings; git add -A; git commit -qm Moved",
        "echo job >> NEWS",
        "sed -i.bak s/19/job/ long.txt",
    ],
)
def test_nothing_private_reaches_the_branch_by_a_move_a_copy_or_a_merge_driver(agy, job, work):
    committed = {
        ".gitignore": "config/secret.env",
        ".worktreeinclude": "secret.env",
        ".gitattributes": "NEWS merge=union",
        "config/plain": "",
        "NEWS": "first\n",
    }
    for name, text in committed.items():
        write(name, text)
    commit_all()
    write("config/secret.env", "PRIVATE")
    if "mv" not in work:
        write("NEWS", "first\nPRIVATE\n")
        write("long.txt", "PRIVATE\n" + Path("long.txt").read_text())
    assert "lacks the change" in job(work).details["warning"]
    assert "PRIVATE" not in everything_pushed(agy)


@pytest.mark.parametrize("is_dirty", [False, True])
def test_the_worker_itself_can_push_only_what_holds_no_uncommitted_file(agy, job, is_dirty):
    git("init", "-q", "--bare", agy.root / "remote")
    git("remote", "add", "origin", agy.root / "remote")
    if is_dirty:
        write("notes.txt", "PRIVATE")
    result = job(
        "git commit -q --allow-empty -m x", "git push origin HEAD", allow="command(git push)"
    )
    assert bool(failures(result)) == is_dirty == (git("ls-remote", "origin") == "")


@pytest.mark.parametrize(
    "leave", ["git switch -q main", "git switch -qc side main", "git reset -q --soft main"]
)
def test_a_worker_that_goes_back_to_main_does_not_undo_the_users_uncommitted_work(job, leave):
    write("notes.txt", "mine")
    write("long.txt", "mine\n" + Path("long.txt").read_text())
    result = job(leave, "echo job >> long.txt; git commit -qam Mine", protect="notes.txt")
    assert (result.status, result.details["changed"]) == ("delivered", ["long.txt"])
    commit_all()
    assert foreman.merge("a")[0].code is None
    assert os.path.exists("notes.txt")
    assert Path("long.txt").read_text().split()[::21] == ["mine", "job"]


def test_a_dependent_jobs_branch_holds_what_it_was_built_on(agy):
    make_repository()
    write("notes.txt", "PRIVATE")
    foreman.run("Write `b` to `b.txt`", name="b", worktree=True)
    foreman.run("Write `a` to `a.txt`", name="a", after="b")
    assert git("diff", "--name-only", "main", "agy/a").split() == ["a.txt", "b.txt"]
    assert "PRIVATE" not in everything_pushed(agy)


def test_after_a_rebase_the_branch_starts_from_the_users_new_commit(job):
    job("touch new.txt")
    write("old.txt", "newer")
    commit_all("Newer")
    assert failures(job("git log -1 --format=%s main | grep Newer", rebase=True)) == []
    assert subjects() == ["Do a", "Newer", "Start"]


def test_a_branch_that_the_user_has_checked_out_or_moved_is_left_alone(job):
    job("touch one")
    git("switch", "-q", "agy/a")
    assert "checked out" in job("touch two").details["warning"]
    assert git("status", "--porcelain") == ""
    write("mine.txt", "")
    commit_all("Mine")
    git("switch", "-q", "main")
    assert "moved" in job("touch three").details["warning"]
    assert foreman.merge("a")[0].code is None
    assert subjects()[0] == "Mine"


def test_without_an_identity_the_branch_still_gets_the_work(job, monkeypatch):
    git("config", "--remove-section", "user")
    git("config", "user.useConfigOnly", "true")
    job("touch new.txt")
    assert subjects() == ["Do a", "Start"]


def test_the_users_garbage_collection_takes_nothing_that_the_job_needs(job):
    write("notes.txt", "uncommitted")
    git("branch", "doomed", git("commit-tree", "-m", "Doomed", "HEAD^{tree}").strip())
    job("true")
    git("branch", "-D", "doomed")
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "-q", "--prune=now")
    assert failures(job("git show HEAD:notes.txt", "git log --all", "git fsck")) == []
    assert foreman.discard("a")[0].code is None


@pytest.mark.parametrize(
    "work",
    ["git switch -q doomed", "git branch side $(git commit-tree -p doomed -m x HEAD^{tree})"],
)
def test_garbage_collection_keeps_a_deleted_branch_that_the_worker_built_on(job, work):
    git("branch", "doomed", git("commit-tree", "-p", "HEAD", "-m", "Doomed", "HEAD^{tree}").strip())
    write("notes.txt", "uncommitted")
    job(work, "touch new.txt")
    git("branch", "-D", "doomed")
    git("reflog", "expire", "--expire=now", "--all")
    git("gc", "-q", "--prune=now")
    assert foreman.merge("a")[0].code is None


@pytest.mark.skipif(
    not shutil.which("git-lfs") and not os.environ.get("CI"), reason="needs git-lfs"
)
def test_large_files_that_the_worker_stashed_or_committed_reach_the_users_store(job):
    git("lfs", "install", "--local")
    git("lfs", "track", "*.bin")
    write("a.bin", "first")
    commit_all()
    work = ["echo stashed > a.bin; git stash -q", "grep first a.bin"]
    work += [f"echo {word} > a.bin; git commit -qam {word}" for word in ("passing", "last")]
    work.append("cd $(git rev-parse --git-dir)/lfs/objects; mkdir -p aa/aa; echo x > aa/aa/aaaa")
    assert failures(job(*work)) == []
    assert subjects()[:2] == ["last", "passing"]
    foreman.discard("a")
    stored = [path.read_text() for path in Path(".git/lfs/objects").glob("*/*/*")]
    assert sorted(stored) == ["first", "last\n", "passing\n", "stashed\n"]


@pytest.mark.parametrize(
    "work",
    [
        "echo hidden > old.txt; git stash -q; echo later > old.txt; git stash -q",
        "git switch -qc side; echo hidden > old.txt; git commit -qam x; git switch -q -; git gc -q",
    ],
)
@pytest.mark.parametrize("is_deleted", [False, True])
def test_what_the_worker_put_aside_outlives_prune_and_discard(job, work, is_deleted):
    result = job(work)
    if is_deleted:
        shutil.rmtree(worktree_of(result))
    assert foreman.prune(0) == []
    backup = foreman.discard("a")[0].details["backup"]
    assert "+hidden" in git("log", "-m", "-p", backup)


@pytest.mark.parametrize("verb", ["merge", "discard"])
def test_only_the_backup_is_left_of_a_job(job, verb):
    id = job("touch new.txt").id
    assert cli(verb, "a").status == 0
    assert os.listdir(paths.state_dir() / "repositories") == []
    refs = git("for-each-ref", "--format=%(refname)").split()
    assert refs == [f"refs/agy-foreman/{id}", "refs/heads/main"]
