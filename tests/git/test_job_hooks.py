"""The hook that records conflicts runs inside the worker's own git commands. No agy runs."""

import pytest
from support.helpers import execute, make_repository
from support.worktrees import shell, worktree_after

from foreman.git.job_hooks import CONFLICT_LOG
from foreman.git.job_repository import JobRepository

MEET_A_CONFLICT = (
    "echo one > old.txt; git stash -q; echo two > old.txt; git commit -qam Two; ! git stash pop"
)


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository()


def test_a_conflict_is_logged_once_however_often_the_index_is_written():
    worktree = worktree_after(MEET_A_CONFLICT)
    shell("for name in a b c; do touch $name; git add $name; done", cwd=worktree.path)
    log = JobRepository(worktree).git_dir / CONFLICT_LOG
    assert log.read_text().count("old.txt") == 3  # the base and the two sides


def test_the_worker_sees_no_error_when_the_log_cannot_be_written():
    worktree = worktree_after("touch new.txt")
    log = JobRepository(worktree).git_dir / CONFLICT_LOG
    log.unlink(missing_ok=True)
    log.mkdir()
    added = execute(["git", "add", "new.txt"], cwd=worktree.path)
    assert (added.status, added.err) == (0, "")
