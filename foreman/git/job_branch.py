"""A job's branch in the user's repository. People push it, so it holds no uncommitted file.

A second ref, the marker, records where we left the branch. Once somebody else has moved the
branch, it is theirs.
"""

import re
from typing import NamedTuple

from foreman.git.command import OUR_IDENTITY, Git, one_per_line
from foreman.model.workspace import Worktree
from foreman.system import paths

_MAX_NAME_LENGTH = 60
_SHORT_ID_LENGTH = 6


class Branch(NamedTuple):
    """The state of a job's branch."""

    tip: str | None = None  # None if it does not exist
    is_checked_out: bool = False
    marker: str | None = None  # the commit at which we left it
    marker_tree: str | None = None

    @property
    def was_moved(self) -> bool:
        """Whether somebody else has moved it."""
        return self.tip is not None and self.tip != self.marker

    @property
    def is_ours(self) -> bool:
        """Whether we may still move or delete it."""
        return not self.was_moved and not self.is_checked_out


def choose_name(repository: str, name: str, id: str) -> str:
    """Choose `agy/NAME`, or the nearest name that git will take."""
    slug = re.sub(r"[^\w-]+", "-", name).strip("-")[:_MAX_NAME_LENGTH]
    if not slug:
        slug = id
    query = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/agy*", "refs/heads/agy")
    existing = Git(repository).run(*query).split("\n")

    branch = f"agy/{slug}"
    if "agy" in existing:  # git can't have both `agy` and `agy/NAME`
        branch = f"agy-{slug}"
    if any(paths.is_within(other.lower(), branch.lower()) for other in existing):
        return f"{branch}-{id[:_SHORT_ID_LENGTH]}"
    return branch


def ref_of(workspace: Worktree) -> str:
    """Return the full name of a job's branch."""
    return f"refs/heads/{workspace.branch}"


def _marker_ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}-branch"


def read(workspace: Worktree) -> Branch:
    """Return the current state of a job's branch."""
    branch_ref = ref_of(workspace)
    marker_ref = _marker_ref(workspace)
    query = ("for-each-ref", "--format=%(refname) %(objectname) %(tree) %(worktreepath)")
    output = Git(workspace.repository).run(*query, branch_ref, marker_ref)

    branch = Branch()
    for line in output.split("\n"):
        ref, _, rest = line.partition(" ")
        target, _, rest = rest.partition(" ")
        tree, _, checkout = rest.partition(" ")
        if ref == branch_ref:
            branch = branch._replace(tip=target, is_checked_out=bool(checkout))
        elif ref == marker_ref:
            branch = branch._replace(marker=target, marker_tree=tree)
    return branch


def move(workspace: Worktree, tip: str | None, commit: str) -> None:
    """Move the branch from `tip` to `commit`, with its marker, in one transaction."""
    expected = tip
    if not expected:
        expected = "0" * len(commit)  # to git, this means that the branch must not exist
    updates = [
        f"update {ref_of(workspace)} {commit} {expected}",
        f"update {_marker_ref(workspace)} {commit}",
    ]
    git = Git(workspace.repository)
    git.run("update-ref", "-m", "agy-foreman", "--stdin", stdin=one_per_line(updates))


def remove(workspace: Worktree) -> None:
    """Delete the branch, unless the user has moved it or has it checked out."""
    branch = read(workspace)
    deletions = [f"delete {_marker_ref(workspace)}"]
    if branch.tip and branch.is_ours:
        deletions.append(f"delete {ref_of(workspace)} {branch.tip}")
    Git(workspace.repository).attempt("update-ref", "--stdin", stdin=one_per_line(deletions))


def make_commit(workspace: Worktree, *, tree: str, parent: str, message: str) -> str:
    """Commit in the user's name, or in ours if git knows none. Nobody is there to sign it."""
    git = Git(workspace.repository)
    command = ("commit-tree", "--no-gpg-sign", "-p", parent, tree)
    result = git.attempt(*command, stdin=message)
    if result.succeeded:
        return result.out.strip()
    return git.run(*command, stdin=message, variables=OUR_IDENTITY)
