"""Applying a change to another tree, without touching any checkout."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import workspaces
from foreman.git.command import Git
from foreman.model.workspace import Workspace, Worktree

_MERGE_COMMAND = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages")
_EXIT_CLEAN = 0
_EXIT_CONFLICTS = 1


class MergedTree(NamedTuple):
    """The result of a three-way merge."""

    tree: str  # with conflict markers, where there are conflicts
    conflicts: list[str]


def apply_change(
    git: Git, *, base: str, tree: str, onto: str, git_options: Sequence[str] = ()
) -> MergedTree:
    """Apply the change from `base` to `tree` on the commit `onto`, by a three-way merge."""
    if onto == base:
        return MergedTree(tree=tree, conflicts=[])
    # With both sides as children of the base, git needs no --merge-base, which came in 2.40.
    ours = git.snapshot_commit(f"{onto}^{{tree}}", "The current tip", base)
    theirs = git.snapshot_commit(tree, "The job's change", base)
    result = git.attempt(*git_options, *_MERGE_COMMAND, ours, theirs)
    if result.status not in (_EXIT_CLEAN, _EXIT_CONFLICTS) or not result.out:
        raise ForemanError("git_failed", "git merge-tree failed.", "Merging needs git 2.38.")
    merged_tree, *conflicts = [field for field in result.out.split("\0") if field]
    return MergedTree(tree=merged_tree, conflicts=list(dict.fromkeys(conflicts)))


def overlay(
    workspace: Workspace, *, onto: str, before: str, after: str, skip: Collection[str] = ()
) -> str:
    """Return the tree `onto`, with each file that `before` and `after` differ in as `after` has it.

    Files are replaced whole, so nothing conflicts. The paths in `skip` stay as they are.
    """
    git = workspaces.scratch_git(workspace)
    git.run("read-tree", onto)
    entries = git.changed_entries(before, after)
    git.set_entries(entry for entry in entries if entry.path not in skip)
    return git.run("write-tree")


def revert_paths(workspace: Worktree, paths: Collection[str], *, base: str, tree: str) -> str:
    """Return the tree with these paths as the base has them."""
    with files.Lock(workspaces.folder_of(workspace), wait=True):
        return overlay(workspace, onto=base, before=base, after=tree, skip=set(paths))
