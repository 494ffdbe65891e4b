"""A job's base is the user's last commit, under snapshots of ours. This tells them apart."""

from functools import lru_cache
from typing import NamedTuple

from foreman.git.command import SNAPSHOT_AUTHOR, Git
from foreman.model.workspace import Worktree

UNCOMMITTED_SUBJECT = "Uncommitted work that an agy-foreman job started from"
AFTER_SUBJECT = "The changes of "
SETUP_SUBJECT = "What --setup left"
_OUR_SUBJECTS = (UNCOMMITTED_SUBJECT, AFTER_SUBJECT, SETUP_SUBJECT)
_MOST_OTHER_SNAPSHOTS = 100  # besides one for each job that it comes after


class Start(NamedTuple):
    commit: str  # the user's own
    with_uncommitted: str  # the same, with the files that they had not committed


def start_of(workspace: Worktree) -> Start:
    most = len(workspace.after) + _MOST_OTHER_SNAPSHOTS
    return _start_under(workspace.repository, workspace.before_setup or workspace.base, most)


@lru_cache(maxsize=64)  # each fix round asks again, and a commit's history never changes
def _start_under(repository: str, base: str, most: int) -> Start:
    query = ("log", f"-{most}", "--first-parent", "--no-show-signature", "--format=%H%x00%an%x00%s")
    with_uncommitted = None
    for line in Git(repository).run(*query, base, "--").split("\n"):
        commit, author, subject = line.split("\0")
        if author != SNAPSHOT_AUTHOR or not subject.startswith(_OUR_SUBJECTS):
            break
        if not subject.startswith(AFTER_SUBJECT):
            with_uncommitted = with_uncommitted or commit
    return Start(commit, with_uncommitted or commit)
