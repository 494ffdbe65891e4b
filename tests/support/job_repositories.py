"""Inspect a worktree job's result and its branch."""

from pathlib import Path

from support.helpers import git


def failures(result):
    return [failed["command"] for failed in result.details.get("failed_commands", ())]


def worktree_of(result):
    return Path(result.details["worktree"]["path"])


def subjects(revision="agy/a"):
    return git("log", "--format=%s", revision).splitlines()


def everything_pushed(agy):
    git("init", "-q", "--bare", agy.root / "remote")
    git("push", "-q", agy.root / "remote", "agy/a")
    return git("cat-file", "--batch-all-objects", "--batch", cwd=agy.root / "remote")
