"""Finding the user's own commit under a job's base, which may be a stack of our snapshots."""

from functools import lru_cache
from typing import NamedTuple

from foreman.git.command import SNAPSHOT_AUTHOR, Git
from foreman.model.workspace import Worktree

UNCOMMITTED_SUBJECT = "Uncommitted work that an agy-foreman job started from"
AFTER_SUBJECT = "The changes of "
SETUP_SUBJECT = "What --setup left"
_OUR_SUBJECTS = (UNCOMMITTED_SUBJECT, AFTER_SUBJECT, SETUP_SUBJECT)
_MAX_OTHER_SNAPSHOTS = 100  # besides one for each job that this job comes after
_LOG_OPTIONS = ("--first-parent", "--no-show-signature", "--format=%H%x00%an%x00%s")


class Start(NamedTuple):
    """Where the user was when a job started."""

    commit: str  # the user's own
    with_uncommitted: str  # the same, with the files that they had not committed


def start_of(workspace: Worktree) -> Start:
    """Return the user's commit under a job's base."""
    base = workspace.before_setup or workspace.base
    max_depth = len(workspace.after) + _MAX_OTHER_SNAPSHOTS
    return _find_start(workspace.repository, base, max_depth)


@lru_cache(maxsize=64)  # each fix round asks again, and a commit's history never changes
def _find_start(repository: str, base: str, max_depth: int) -> Start:
    log = Git(repository).run("log", f"-{max_depth}", *_LOG_OPTIONS, base, "--")
    with_uncommitted = None
    for line in log.split("\n"):
        commit, author, subject = line.split("\0")
        is_snapshot = author == SNAPSHOT_AUTHOR and subject.startswith(_OUR_SUBJECTS)
        if not is_snapshot:
            break
        if with_uncommitted is None and not subject.startswith(AFTER_SUBJECT):
            with_uncommitted = commit
    return Start(commit=commit, with_uncommitted=with_uncommitted or commit)
