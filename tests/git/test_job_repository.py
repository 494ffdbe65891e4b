"""A worktree job has a git directory of its own, and can't reach the user's."""

import os

import pytest
from support.helpers import commit_all, git, launches, make_repository, write
from support.job_repositories import failures, subjects, worktree_of
from support.worktrees import worktree_after

import foreman
from foreman.git.job_repository import JobRepository


def test_the_worker_commits_branches_and_stashes_and_sees_the_history(job):
    git("tag", "v1")
    result = job(
        "echo one > old.txt && git commit -qam One",
        "git switch -qc side && git switch -q -",
        "echo two > old.txt && git stash -q && grep one old.txt && git stash pop -q",
        "git diff --quiet main v1 && git describe --tags | grep ^v1-1",
    )
    assert (failures(result), result.details["changed"]) == ([], ["old.txt"])
    assert git("branch", "--format=%(refname:short)").split() == ["agy/a", "main"]


@pytest.mark.parametrize("options", [{}, {"yolo": True}], ids=str)
def test_the_workers_git_cannot_change_the_users_stash_or_branches(job, options):
    git("branch", "precious")
    write("old.txt", "stashed")
    git("stash", "-q")
    before = git("for-each-ref", "refs/heads/main", "refs/heads/precious", "refs/stash")
    result = job(
        "git stash; git stash pop",
        "git branch -D precious",
        "git commit -q --allow-empty -m Mine && git update-ref refs/heads/main HEAD",
        "git gc -q --prune=now",
        **options,
    )
    assert (failures(result), result.details["changed"]) == (["git stash; git stash pop"], [])
    assert git("for-each-ref", "refs/heads/main", "refs/heads/precious", "refs/stash") == before


@pytest.mark.parametrize("rule", [None, "*", "{root}", "{workspace}/.git"])
def test_the_users_own_rules_open_neither_their_checkout_nor_its_git_folder(agy, rule):
    make_repository()
    if rule:
        target = rule.format(root=agy.root, workspace=agy.workspace)
        agy.set_settings(permissions={"allow": [f"write_file({target})"]})
    old, head = agy.workspace / "old.txt", agy.workspace / ".git/HEAD"
    task = f"Write `x` to `{old}`. Run `echo x > {old}`. Run `rm {head}`. Write `x` to `{head}`."
    result = foreman.run(task, worktree=True)
    assert result.delivered
    assert len(failures(result)) == 2
    assert git("status", "--porcelain") == ""
    assert "outside" not in result.details


def test_the_checkout_that_a_linked_worktree_belongs_to_is_closed_too(agy):
    make_repository()
    git("worktree", "add", "-q", "../linked")
    task = f"Write `x` to `{agy.workspace}/old.txt`. Write `x` to `{agy.root}/linked/old.txt`."
    assert foreman.run(task, worktree=True, cwd="../linked").delivered
    assert git("status", "--porcelain") + git("status", "--porcelain", cwd="../linked") == ""


def test_a_report_and_a_grant_inside_the_checkout_work_and_open_nothing_else(agy):
    make_repository({"docs/kept.md": "kept", "out/kept.md": "kept"})
    os.symlink("out", "link")
    commit_all()
    agy.set_settings(permissions={"allow": [f"write_file({agy.root})"]})
    targets = ["out/new.txt", "old.txt", "docs/kept.md", ".git/HEAD"]
    task = " ".join(f"Write `x` to `{agy.workspace / path}`." for path in targets)
    task += f" Run `touch {agy.workspace}/new.txt`."
    result = foreman.run(task, worktree=True, report="docs/r.md", allow="write_file(out)")
    assert result.delivered, result.message
    assert git("status", "--porcelain").split() == ["??", "docs/r.md", "??", "out/new.txt"]
    assert "/link" not in str(launches(agy)[-1]["settings"]["permissions"]["deny"])


def test_a_grant_of_the_whole_checkout_leaves_its_git_folder_closed(agy):
    make_repository()
    task = " ".join(f"Write `x` to `{agy.workspace / path}`." for path in ("old.txt", ".git/HEAD"))
    assert foreman.run(task, worktree=True, allow="write_file(.)").delivered
    assert git("status", "--porcelain") == " M old.txt\n"


def test_a_versioned_home_does_not_close_the_worktree_inside_it(agy):
    make_repository({".gitignore": ".local\n.gemini\n.config\n"}, agy.home)
    task = f"Fix it. Run `git commit --allow-empty -m Mine`. Write `x` to `{agy.home}/old.txt`."
    notes = write(agy.data / "brain" / "task.md", "")
    result = foreman.run(f"{task} Write `x` to `{notes}`.", worktree=True, cwd=agy.home, trust=True)
    assert notes.read_text() == "x\n"
    assert (result.status, failures(result)) == ("delivered", [])
    assert result.details["changed"]
    assert git("status", "--porcelain", cwd=agy.home) == ""


def test_a_jobs_git_settings_are_the_users_without_their_credentials(job):
    git("remote", "add", "origin", "https://me:hunter2@example.invalid/x.git")
    git("config", "http.extraHeader", "Authorization: hunter2")
    git("config", "commit.gpgSign", "true")
    write(".git/info/exclude", "private\n")
    result = job(
        "touch private; git config -l > settings; git add -A; git commit -qm Mine",
        "git ls-files | grep -x private",
        "git config a.b c",
        "echo gitdir: /tmp > .git",
    )
    settings = (worktree_of(result) / "settings").read_text()
    assert "example.invalid/x.git" in settings
    assert "hunter2" not in settings
    assert len(failures(result)) == 3
    assert subjects() == ["Mine", "Start"]


def test_our_git_runs_nothing_that_the_worker_configured(agy, job):
    ran = agy.root / "ran"
    keys = ("core.fsmonitor", "filter.x.clean", "uploadpack.packObjectsHook")
    configure = "; ".join(f"git config {key} 'touch {ran}'" for key in keys)
    job(f"echo '* filter=x' > .gitattributes; git add -A; git commit -qm x; {configure}", yolo=True)
    job(rebase=True, yolo=True)
    assert foreman.merge("a")[0].code is None
    assert not ran.exists()


def test_a_follow_up_sees_the_users_refs_anew_and_keeps_the_workers(job):
    git("branch", "theirs")
    git("branch", "moving")
    job("git branch mine; git switch -q theirs; git pack-refs --all")
    newer = git("commit-tree", "-p", "HEAD", "-m", "Newer", "HEAD^{tree}").strip()
    for branch in ("theirs", "moving"):
        git("branch", "-f", branch, newer)
    looks = ["git log mine", "git log moving | grep Newer", "! git log HEAD | grep Newer"]
    assert failures(job(*looks)) == []


def test_we_follow_no_link_that_the_worker_left_in_its_git_directory(agy, job):
    precious = write(agy.root / "precious", "kept")
    job(f'ln -sf {precious} "$(git rev-parse --git-dir)/packed-refs"')
    assert job("git log main").delivered
    assert precious.read_text() == "kept"


def test_a_follow_up_keeps_a_repository_that_the_worker_made_in_place_of_ours(job):
    result = job("rm .git && git init -q && echo kept > .git/mine", yolo=True)
    assert job("true").delivered
    assert (worktree_of(result) / ".git/mine").read_text() == "kept\n"


def test_a_follow_up_does_not_bring_back_a_submodule_that_the_worker_removed(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    result = job("rm -rf vendor", yolo=True)
    assert job("true").delivered
    assert not (worktree_of(result) / "vendor").exists()


def test_a_submodule_has_a_git_directory_of_its_own_too(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    commit = "git -c user.name=x -c user.email=x commit -q --allow-empty -m Mine"
    result = job(f"cd vendor && {commit} && git branch side", "git status", "git -C vendor log")
    assert failures(result) == []
    assert "side" not in git("branch", cwd="vendor")
    assert "vendor" in job("touch vendor/new").details["warning"]
    assert git("diff", "main", "agy/a") == ""
    backup = foreman.discard("a")[0].details["backup"]
    assert "Mine" in git("log", backup, cwd="vendor")


@pytest.mark.parametrize(
    "clone",
    [["--depth", "1"], ["--shared"], ["--sparse"], ["--separate-git-dir", "../elsewhere"]],
    ids=" ".join,
)
def test_git_works_for_the_worker_in_other_kinds_of_clone(agy, clone):
    origin = agy.home / "origin"
    make_repository({"folder/inner.txt": ""}, origin)
    git("commit", "-q", "--allow-empty", "-m", "Second", cwd=origin)
    source = origin if "--shared" in clone else f"file://{origin}"
    git("clone", "-q", *clone, source, ".")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")
    work = ['test -z "$(git status -s)"', "git log", "echo x > old.txt; git commit -qam Mine"]
    agy.configure(script=[work])
    result = foreman.run("x", name="a", worktree=True)
    assert (failures(result), result.details["changed"]) == ([], ["old.txt"])
    assert subjects()[:2] == ["Mine", "Second"]


def test_a_job_in_a_jobs_worktree_is_trusted_and_can_use_git(agy, job):
    host = worktree_of(job("touch new.txt"))
    agy.configure(script=[["git add -A; git commit -qm Guest"]])
    assert failures(foreman.run("x", cwd=host)) == []
    assert failures(foreman.ask("Run `git log`", resume="a")) == []


def test_a_line_of_the_reflog_that_names_no_commit_is_left_out(agy):
    make_repository()
    repository = JobRepository(worktree_after("git commit -q --allow-empty -m Mine"))
    with open(repository.git_dir / "logs" / "HEAD", "a") as reflog:
        reflog.write("cut short\tcommit (merge): Merged\n")
    assert repository.reflog() == [(repository.head(), "commit: Mine")]
