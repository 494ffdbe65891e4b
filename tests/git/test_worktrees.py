"""A worktree keeps a job's changes apart from the user's checkout."""

from pathlib import Path

from support.helpers import SONNET, cli, detach, git, make_repository

import foreman


def test_a_worktree_keeps_the_work_apart_and_survives_pruning(agy):
    make_repository()
    changed = foreman.run("[sim:write]", model=SONNET, worktree=True)
    untouched = foreman.run("look", model=SONNET, worktree=True)
    tree = changed.details["worktree"]
    assert "new.txt" in tree["diffstat"]
    assert tree["branch"] in git("branch")
    assert git("status", "--porcelain") == ""
    assert git("status", "--porcelain", cwd=tree["path"]) == "?? new.txt\n"
    assert foreman.run("more", resume=changed.id).details["worktree"]["path"] == tree["path"]
    running = detach("[sim:hang]")
    assert foreman.prune("1d") == []
    assert foreman.prune(0) == [untouched.id]
    assert Path(tree["path"], "new.txt").exists()
    assert Path(changed.report).exists()
    assert not Path(untouched.details["worktree"]["path"]).exists()
    assert not Path(untouched.report).exists()
    assert "--worktree keeps them apart" in cli("run", "x", "--model", SONNET).err
    assert foreman.cancel(running).status == "cancelled"


def test_a_worktree_needs_a_repository(agy):
    assert (foreman.run("x", model=SONNET, worktree=True).code, agy.prompts) == ("git_failed", [])
