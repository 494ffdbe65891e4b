"""A job's worktree in the current repository, made without running agy."""

import os
import time

from foreman.git import bases, job_branch, job_setup
from foreman.git.starting_points import choose_base
from foreman.model.workspace import Worktree
from foreman.system import paths
from support.helpers import execute, until


def shell(script, cwd="."):
    ran = execute(["sh", "-ec", script], cwd=cwd)
    assert ran.status == 0, ran.err


def planned_worktree():
    path = str(paths.state_path("worktrees", "a1"))
    planned = Worktree(id="a1", repository=os.getcwd(), path=path, branch="agy/a")
    worktree, _ = choose_base(planned, None, earlier=[], installed=[])
    return worktree


def worktree_after(work="true"):
    worktree = planned_worktree()
    job_branch.move(worktree, None, bases.start_of(worktree).commit)
    job_setup.create(worktree)
    shell(work, cwd=worktree.path)
    return worktree


def collect_garbage():
    shell("git reflog expire --expire=now --all; git gc -q --prune=now")


def wait_until_git_can_tell(path):
    """Wait until a change to a file would get another time. git compares whole seconds."""
    next_second = int(os.stat(path).st_ctime) + 1
    until(lambda: time.time() > next_second + 0.02)  # a file's clock lags a little
