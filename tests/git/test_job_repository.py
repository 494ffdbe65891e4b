"""A worktree job has a git directory of its own, and a branch in the user's repository."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import cli, commit_all, execute, git, launches, make_repository, write

import foreman
from foreman import files
from foreman.system import paths


@pytest.fixture
def job(agy):
    """Runs a job, or follows it up. As in real agy, its sandbox hides the user's checkout."""
    make_repository({".gitignore": "local*\n", "long.txt": "".join(f"{n}\n" for n in range(20))})
    turns = []

    def run(*commands, **options):
        turns.append(commands)
        agy.configure(script=turns, hides=[str(agy.workspace)])
        if len(turns) > 1:
            return foreman.run("Go on", resume="a", **options)
        return foreman.run("Do a\nin detail", name="a", worktree=True, **options)

    return run


def failures(result):
    return [failed["command"] for failed in result.details.get("failed_commands", ())]


def worktree_of(result):
    return Path(result.details["worktree"]["path"])


def subjects(revision="agy/a"):
    return git("log", "--format=%s", revision).splitlines()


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
def test_the_users_stash_and_branches_are_out_of_its_gits_reach(job, options):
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
    assert result.delivered and len(failures(result)) == 2
    assert git("status", "--porcelain") == "" and "outside" not in result.details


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
    assert result.details["changed"] and git("status", "--porcelain", cwd=agy.home) == ""


def test_its_git_settings_are_the_users_without_their_credentials(job):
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
    assert "example.invalid/x.git" in settings and "hunter2" not in settings
    assert len(failures(result)) == 3 and subjects() == ["Mine", "Start"]


def test_our_git_runs_nothing_that_the_worker_configured(agy, job):
    ran = agy.root / "ran"
    keys = ("core.fsmonitor", "filter.x.clean", "uploadpack.packObjectsHook")
    configure = "; ".join(f"git config {key} 'touch {ran}'" for key in keys)
    job(f"echo '* filter=x' > .gitattributes; git add -A; git commit -qm x; {configure}", yolo=True)
    job(rebase=True, yolo=True)
    assert foreman.merge("a")[0].code is None and not ran.exists()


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
    assert job("git log main").delivered and precious.read_text() == "kept"


def test_a_follow_up_keeps_a_repository_that_the_worker_made_in_place_of_ours(job):
    result = job("rm .git && git init -q && echo kept > .git/mine", yolo=True)
    assert job("true").delivered and (worktree_of(result) / ".git/mine").read_text() == "kept\n"


def test_a_follow_up_does_not_bring_back_a_submodule_that_the_worker_removed(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    result = job("rm -rf vendor", yolo=True)
    assert job("true").delivered and not (worktree_of(result) / "vendor").exists()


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


def everything_pushed(agy):
    git("init", "-q", "--bare", agy.root / "remote")
    git("push", "-q", agy.root / "remote", "agy/a")
    return git("cat-file", "--batch-all-objects", "--batch", cwd=agy.root / "remote")


def test_pushing_the_branch_sends_nothing_that_the_user_had_not_committed(agy, job):
    write("notes.txt", "PRIVATE notes\n")
    write("draft.txt", "PRIVATE draft\n")
    write("long.txt", "PRIVATE edit\n" + Path("long.txt").read_text())
    edits = "echo job >> long.txt; echo job >> draft.txt; echo job > new.txt"
    result = job(f"{edits}; git add -A; git commit -qm Mine", setup="echo PRIVATE > made.txt")
    assert "PRIVATE" not in everything_pushed(agy) and "draft.txt" in result.details["warning"]
    assert git("diff", "--name-only", "main", "agy/a").split() == ["long.txt", "new.txt"]


def test_no_snapshot_of_ours_is_in_the_branchs_history(job):
    os.remove("long.txt")
    write("empty.txt", "")
    result = job("touch new.txt; git add -A; git commit -qm Mine")
    assert subjects() == ["Do a", "Start"] and "warning" not in result.details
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
    assert "PRIVATE" not in everything_pushed(agy) and "new.txt" in git("ls-tree", "agy/a")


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
    assert foreman.merge("a")[0].code is None and os.path.exists("notes.txt")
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
    assert foreman.merge("a")[0].code is None and subjects()[0] == "Mine"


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
def test_nor_does_it_take_a_deleted_branch_that_the_worker_built_on(job, work):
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
    assert failures(job(*work)) == [] and subjects()[:2] == ["last", "passing"]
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
    assert cli(verb, "a").status == 0 and os.listdir(paths.state_dir() / "repositories") == []
    refs = git("for-each-ref", "--format=%(refname)").split()
    assert refs == [f"refs/agy-foreman/{id}", "refs/heads/main"]


def test_a_submodule_has_a_git_directory_of_its_own_too(agy, job):
    make_repository({}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    commit = "git -c user.name=x -c user.email=x commit -q --allow-empty -m Mine"
    result = job(f"cd vendor && {commit} && git branch side", "git status", "git -C vendor log")
    assert failures(result) == [] and "side" not in git("branch", cwd="vendor")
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


@pytest.fixture
def linked_job(agy, job):
    """A job as 0.2.0 left it: a linked worktree, on a branch that starts from uncommitted files."""
    write("notes.txt", "PRIVATE")
    facts = job("true").details["worktree"]
    path, id = facts["path"], os.path.basename(facts["path"])
    for folder in (path, paths.state_dir() / "repositories" / id):
        shutil.rmtree(folder)
    git("branch", "-D", "agy/a")
    git("worktree", "add", "-q", "-b", "agy/a", path, facts["base"])
    for ref in git("for-each-ref", "--format=%(refname)", "refs/agy-foreman").split():
        git("update-ref", "-d", ref)
    (paths.state_dir() / "workspaces" / id / "checkout").unlink()
    work = "echo one > old.txt; git commit -qam Earlier; touch local.kept; git add -f local.kept"
    assert execute(["sh", "-c", work], cwd=path).status == 0
    return Path(path)


def test_a_linked_worktree_of_0_2_0_is_merged_as_it_is(linked_job):
    assert foreman.merge("a")[0].code is None
    assert git("diff", "--name-only", "HEAD^").split() == ["local.kept", "old.txt"]
    assert len(git("worktree", "list").splitlines()) == 1 and "agy" not in git("branch")


def test_a_linked_worktree_of_0_2_0_gets_its_own_git_directory_when_continued(agy, job, linked_job):
    git("branch", "precious")
    result = job("git log | grep Earlier", "git commit -qm Later", "git branch -D precious")
    assert (failures(result), result.details["changed"]) == ([], ["local.kept", "old.txt"])
    assert "precious" in git("branch") and len(git("worktree", "list").splitlines()) == 1
    assert f"write_file({agy.workspace})" in launches(agy)[-1]["settings"]["permissions"]["deny"]
    assert "PRIVATE" not in everything_pushed(agy) and git("show", "agy/a:old.txt") == "one\n"
    assert foreman.merge("a")[0].code is None and files.read_text(Path("old.txt")) == "one\n"


def test_continuing_a_job_of_0_2_0_leaves_a_branch_that_the_user_took_over(job, linked_job):
    git("switch", "-qc", "side", cwd=linked_job)
    mine = git("commit-tree", "-p", "agy/a", "-m", "Mine", "agy/a^{tree}").strip()
    git("branch", "-f", "agy/a", mine)
    assert "moved" in job("true").details["warning"] and subjects()[0] == "Mine"
