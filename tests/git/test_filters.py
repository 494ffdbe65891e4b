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


@pytest.mark.parametrize("tool", SETUPS)
def test_the_worker_its_checks_and_the_user_see_content_and_git_stores_none(job, tool):
    if not shutil.which(tool) and not os.environ.get("CI"):
        pytest.skip(f"needs {tool}")
    shell(SETUPS[tool])
    write("a.dat", "FIRST\n")
    commit_all()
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
