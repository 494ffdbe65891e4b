"""A job's worktree in the current repository, made without running agy."""

import os

from foreman.git import bases, job_branch, job_setup
from foreman.git.starting_points import choose_base
from foreman.model.workspace import Worktree
from foreman.system import paths
from support.helpers import execute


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
