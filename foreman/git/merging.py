"""Applying a change to another tree, in no checkout."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import workspaces
from foreman.git.command import Git, nul_separated
from foreman.model.workspace import Workspace, Worktree


class Merged(NamedTuple):
    tree: str  # with conflict markers, where there are conflicts
    conflicts: list[str]


def transplant(git: Git, base: str, tree: str, onto: str, settings: Sequence[str] = ()) -> Merged:
    """Apply the change from `base` to `tree` on another commit, in no checkout."""
    if onto == base:
        return Merged(tree, [])
    # With both sides as children of the base, git needs no --merge-base, which came in 2.40.
    ours = git.snapshot_commit(f"{onto}^{{tree}}", "The current tip", base)
    theirs = git.snapshot_commit(tree, "The job's change", base)
    answer = git.attempt(
        *settings, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs
    )
    if answer.status not in (0, 1) or not answer.out:
        raise ForemanError("git_failed", "git merge-tree failed.", "Merging needs git 2.38.")
    merged, *conflicts = filter(None, answer.out.split("\0"))
    return Merged(merged, list(dict.fromkeys(conflicts)))


def overlay(
    workspace: Workspace, onto: str, before: str, after: str, but: Collection[str] = ()
) -> str:
    """Give the tree `onto` with the files that differ from `before` taken whole from `after`."""
    git = workspaces.scratch_git(workspace)
    git.run("read-tree", onto)
    fields = git.paths("diff-tree", "-r", "-z", "--no-renames", before, after)
    entries = [
        f"{facts.split()[1]} {facts.split()[3]}\t{path}"
        for facts, path in zip(fields[::2], fields[1::2], strict=True)
        if path not in but
    ]
    git.run("update-index", "-z", "--index-info", stdin=nul_separated(entries))
    return git.run("write-tree")


def without_paths(workspace: Worktree, base: str, tree: str, left_out: Collection[str]) -> str:
    """Return the tree with these paths as the base has them."""
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        return overlay(workspace, base, base, tree, but=set(left_out))
