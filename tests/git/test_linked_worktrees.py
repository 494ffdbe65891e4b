"""The linked worktrees that release 0.2.0 made still work."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import execute, git, launches, write
from support.job_repositories import everything_pushed, failures, subjects

import foreman
from foreman import files
from foreman.system import paths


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
    assert len(git("worktree", "list").splitlines()) == 1
    assert "agy" not in git("branch")


def test_a_linked_worktree_of_0_2_0_gets_its_own_git_directory_when_continued(agy, job, linked_job):
    git("branch", "precious")
    result = job("git log | grep Earlier", "git commit -qm Later", "git branch -D precious")
    assert (failures(result), result.details["changed"]) == ([], ["local.kept", "old.txt"])
    assert "precious" in git("branch")
    assert len(git("worktree", "list").splitlines()) == 1
    assert f"write_file({agy.workspace})" in launches(agy)[-1]["settings"]["permissions"]["deny"]
    assert "PRIVATE" not in everything_pushed(agy)
    assert git("show", "agy/a:old.txt") == "one\n"
    assert foreman.merge("a")[0].code is None
    assert files.read_text(Path("old.txt")) == "one\n"


def test_continuing_a_job_of_0_2_0_leaves_a_branch_that_the_user_took_over(job, linked_job):
    git("switch", "-qc", "side", cwd=linked_job)
    mine = git("commit-tree", "-p", "agy/a", "-m", "Mine", "agy/a^{tree}").strip()
    git("branch", "-f", "agy/a", mine)
    assert "moved" in job("true").details["warning"]
    assert subjects()[0] == "Mine"
