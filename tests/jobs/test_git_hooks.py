"""A merge runs the user's own git hooks and filters, and none that a worker wrote."""

import os
from pathlib import Path

import pytest
from support.helpers import commit_all, git, sleeper, sleepers, write
from support.worktrees import shell

import foreman


@pytest.fixture
def ran(agy):
    return agy.root / "ran"


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


def writes_script(path, ran):
    folder = os.path.dirname(path) or "."
    return f"mkdir -p {folder}; printf '#!/bin/sh\\ntouch {ran}\\n' > {path}; chmod +x {path}"


@pytest.mark.parametrize("hook", ["post-merge", "reference-transaction", "post-index-change"])
def test_a_hook_that_a_job_added_runs_neither_in_its_merge_nor_in_the_next(jobs, ran, hook):
    git("config", "core.hooksPath", ".githooks")
    jobs.run("a", writes_script(f".githooks/{hook}", ran))
    jobs.run("b", "touch b")
    for result in foreman.merge("a", "b"):
        assert result.merged
        assert f"No git hook ran, since a job wrote .githooks/{hook}." in result.message
    assert not ran.exists()


HOOKS_AND_THEIR_FILES = {
    "a link": ("ln -s ../../tools/hook .git/hooks/post-merge", "tools/hook"),
    "a script": ("echo 'sh tools/outer' > .git/hooks/post-merge", "tools/hook"),
    "a folder": ("echo 'for x in hooks.d/*; do $x; done' > .git/hooks/post-merge", "hooks.d/new"),
    "run-parts": ("echo 'run-parts tools/hooks' > .git/hooks/post-merge", "tools/hooks/new"),
    "a .d folder": ("echo 'run-parts hooks.d' > .git/hooks/post-merge", "hooks.d/new"),
    "its own folder": (
        "mkdir h; git config core.hooksPath h; echo 'run-parts $0.d' | tee h/post-merge"
        " > .git/hooks/post-merge; chmod +x h/post-merge",
        "h/post-merge.d/new",
    ),
    "husky": ("echo '. ../h # husky' > .git/hooks/post-merge", ".husky/post-merge"),
    "lefthook": ("echo 'lefthook run post-merge' > .git/hooks/post-merge", "lefthook.yml"),
}


@pytest.mark.parametrize("kind", HOOKS_AND_THEIR_FILES)
def test_nor_does_a_hook_of_the_users_run_what_a_job_wrote(jobs, ran, kind):
    installing, path = HOOKS_AND_THEIR_FILES[kind]
    script("tools/outer", '"$(dirname "$0")/hook"')
    script("tools/hook", "true")
    commit_all()
    shell(f"{installing}; chmod +x .git/hooks/post-merge")
    jobs.run("a", writes_script(path, ran))
    assert f"a job wrote {path}." in foreman.merge("a")[0].message
    assert not ran.exists()


def test_nor_does_a_hook_run_that_a_job_wrote_in_the_users_own_folder(jobs, ran):
    git("config", "core.hooksPath", ".githooks")
    jobs.run("b", "touch b")
    jobs.run("a", writes_script(".githooks/post-merge", ran), worktree=False)
    assert foreman.merge("b")[0].merged
    assert not ran.exists()


def test_the_users_own_hook_runs_and_so_does_one_that_they_have_edited_since(jobs, ran):
    git("config", "core.hooksPath", ".githooks")
    jobs.run("a", writes_script(".githooks/post-merge", ran))
    foreman.merge("a")
    shell("echo '# as in old.txt' >> .githooks/post-merge")
    commit_all()
    jobs.run("b", "echo new > old.txt; touch .githooks/pre-push")
    assert "hook" not in foreman.merge("b")[0].message
    assert ran.exists()


def test_a_merge_does_not_wait_for_what_a_hook_leaves_running(agy, jobs):
    script(".git/hooks/post-merge", f"cd {agy.root}; {sleeper(agy)} &")
    jobs.run("a", "touch a")
    assert foreman.merge("a")[0].merged
    left_running = sleepers(agy)
    for process in left_running:
        for member in [*process.children(), process]:
            member.kill()
    assert left_running


@pytest.mark.parametrize("command", ["tools/upper", "sh ./tools/upper %f", "sh 'tools/upper'"])
def test_a_filter_runs_the_users_script_and_not_the_workers_copy(jobs, ran, command):
    script("tools/upper", "tr a-z A-Z")
    write(".gitattributes", "*.up filter=upper\n")
    commit_all()
    git("config", "filter.upper.clean", command)
    jobs.run("a", "echo work > new.up", writes_script("tools/upper", ran))
    assert "+WORK" in foreman.diff("a")
    assert not Path(ran).exists()


@pytest.mark.parametrize("command", ["tools/copy", "sh copy", "sh {top}/tools/copy"])
def test_a_merge_that_would_run_a_workers_filter_waits_for_the_user(jobs, ran, command):
    path = command.removeprefix("sh ").removeprefix("{top}/")
    script(path, "cat")
    write(".gitattributes", "*.up filter=copy\n")
    commit_all()
    git("config", "filter.copy.smudge", command.format(top=os.getcwd()))
    jobs.run("a", "echo work > z.up", writes_script(path, ran), f"echo cat >> {path}")
    (refused,) = foreman.merge("a", force=True)
    assert (refused.merged, ran.exists()) == (False, False)
    shell(refused.message.split("`")[-2])
    assert foreman.merge("a")[0].merged
    assert Path("z.up").read_text() == "work\n"


def test_a_filters_subcommand_is_not_taken_for_a_script_of_that_name(jobs):
    write("clean", "rm -r build\n")
    write(".gitattributes", "*.up filter=word\n")
    commit_all()
    git("config", "filter.word.clean", "echo clean")
    jobs.run("a", "echo work > z.up; echo '# more' >> clean")
    assert foreman.merge("a")[0].merged
    assert git("cat-file", "blob", "HEAD:z.up") == "clean\n"
