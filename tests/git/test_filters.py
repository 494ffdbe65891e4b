"""A whole job in a repository that uses real Git LFS or real git-crypt."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import commit_all, git, write
from support.job_repositories import failures
from support.worktrees import collect_garbage, shell

import foreman

SETUPS = {
    "git-lfs": "git lfs install --local; git lfs track '*.dat'",
    "git-crypt": "git-crypt init; echo '*.dat filter=git-crypt diff=git-crypt' > .gitattributes",
}


@pytest.fixture(params=SETUPS, autouse=True)
def filtered_file(job, request):
    tool = request.param
    if not shutil.which(tool) and not os.environ.get("CI"):
        pytest.skip(f"needs {tool}")
    shell(SETUPS[tool])
    write("a.dat", "FIRST\n")
    commit_all()


def test_the_note_on_a_conflict_gives_the_worker_both_contents(job):
    job("echo JOB > a.dat")
    write("a.dat", "USER\n")
    commit_all()
    settling = "grep -o 'git cat-file.*' a.dat.CONFLICT | sh > both; mv both a.dat; rm *.CONFLICT"
    assert job(settling, rebase=True).delivered
    assert foreman.merge("a")[0].merged
    assert Path("a.dat").read_text() == "USER\nJOB\n"


def test_the_worker_its_checks_and_the_user_see_content_and_git_stores_none(job):
    work = ["echo SECOND >> a.dat; git status; git commit -qam Work", "echo THIRD > b.dat"]
    result = job(*work, check="grep -q FIRST a.dat && grep -q THIRD b.dat", fixes=0)
    assert (result.status, failures(result)) == ("delivered", [])
    write("c.dat", "FOURTH\n")
    commit_all()
    collect_garbage()
    assert failures(job("grep FOURTH c.dat", "git stash; git stash pop", rebase=True)) == []

    stored = git("cat-file", "--batch-all-objects", "--batch")
    assert [word for word in ("FIRST", "SECOND", "THIRD", "FOURTH") if word in stored] == []
    (merged,) = foreman.merge("a")
    assert merged.merged, merged.message
    assert "hook" not in merged.message
    assert [Path(name).read_text() for name in ("a.dat", "b.dat")] == ["FIRST\nSECOND\n", "THIRD\n"]
    assert git("status", "--porcelain") == ""
