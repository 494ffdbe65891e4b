"""A job's branch in the user's repository. People push it, so it holds no uncommitted file.

A second ref notes where we left the branch. Once somebody else has moved it, it is theirs.
"""

import re
from typing import NamedTuple

from foreman.git.command import SNAPSHOT_AUTHOR, Git
from foreman.model.workspace import Worktree
from foreman.system import paths

_ANONYMOUS = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", SNAPSHOT_AUTHOR), ("EMAIL", ""))
}


class Branch(NamedTuple):
    tip: str | None  # None if it does not exist
    left_at: str | None
    is_checked_out: bool
    tree_left: str | None = None  # that of `left_at`

    @property
    def was_moved(self) -> bool:
        return self.tip not in (None, self.left_at)

    @property
    def is_ours(self) -> bool:
        return not (self.was_moved or self.is_checked_out)


def free_name(repository: str, name: str, id: str) -> str:
    """Choose `agy/NAME`, or the nearest name that git will take."""
    plain = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or id
    query = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/agy*", "refs/heads/agy")
    taken = Git(repository).run(*query).split("\n")
    branch = f"agy-{plain}" if "agy" in taken else f"agy/{plain}"
    clashes = any(paths.is_within(other.lower(), branch.lower()) for other in taken)
    return f"{branch}-{id[:6]}" if clashes else branch


def _ref(workspace: Worktree) -> str:
    return f"refs/heads/{workspace.branch}"


def _note_ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}-branch"


def read(workspace: Worktree) -> Branch:
    listing = ("for-each-ref", "--format=%(refname) %(objectname) %(tree) %(worktreepath)")
    lines = Git(workspace.repository).run(*listing, _ref(workspace), _note_ref(workspace))
    branch = Branch(None, None, is_checked_out=False)
    for line in lines.split("\n"):
        ref, _, facts = line.partition(" ")
        commit, _, facts = facts.partition(" ")
        tree, _, checkout = facts.partition(" ")
        if ref == _ref(workspace):
            branch = branch._replace(tip=commit, is_checked_out=bool(checkout))
        elif ref == _note_ref(workspace):
            branch = branch._replace(left_at=commit, tree_left=tree)
    return branch


def move(workspace: Worktree, tip: str | None, commit: str) -> None:
    """Move the branch from `tip` to `commit`, and note that, in one transaction."""
    expected = tip or "0" * len(commit)
    moves = (
        f"update {_ref(workspace)} {commit} {expected}\nupdate {_note_ref(workspace)} {commit}\n"
    )
    Git(workspace.repository).run("update-ref", "-m", "agy-foreman", "--stdin", stdin=moves)


def remove(workspace: Worktree) -> None:
    """Delete the branch, unless the user has moved it or has it checked out."""
    branch = read(workspace)
    deletions = f"delete {_note_ref(workspace)}\n"
    if branch.tip and branch.is_ours:
        deletions += f"delete {_ref(workspace)} {branch.tip}\n"
    Git(workspace.repository).attempt("update-ref", "--stdin", stdin=deletions)


def commit(workspace: Worktree, tree: str, parent: str, message: str) -> str:
    """Commit in the user's name, or in ours if git knows none. Nobody is there to sign it."""
    git = Git(workspace.repository)
    command = ("commit-tree", "--no-gpg-sign", "-p", parent, tree)
    answer = git.attempt(*command, stdin=message)
    if answer.status:
        return git.run(*command, stdin=message, variables=_ANONYMOUS)
    return answer.out.strip()
