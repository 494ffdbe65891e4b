"""Whether a job's base is a commit of the user's, as opposed to one that holds a worker's code."""

import re
from typing import NamedTuple

from foreman.git.bases import UNCOMMITTED_SUBJECT
from foreman.git.command import SNAPSHOT_AUTHOR, Git

_LOG_FORMAT = "%an%x00%s%x00%P%x00%ct%x00%(trailers:key=Job)"
_JOB_BRANCH = r"refs/(?:heads|remotes/[^/]+)/agy[/-]"
_USERS_REFS = ("refs/heads", "refs/tags", "refs/remotes")


class UsersCommit(NamedTuple):
    """The user's commit under a job's base."""

    committed_at: int
    uncommitted: list[str]  # the paths in which the base differs from it


def find_users_commit(repository: str, base: str) -> UsersCommit | None:
    """Return the user's commit under a base, or None if the base holds a worker's code.

    What `merge` lands counts as the user's once they have committed on top of it.
    """
    git = Git(repository)
    log = git.run("log", "-1", "--no-show-signature", f"--format={_LOG_FORMAT}", base, "--")
    author, subject, parent, committed_at, job_trailer = log.split("\0")

    if author == SNAPSHOT_AUTHOR:
        if subject != UNCOMMITTED_SUBJECT or not parent:
            return None
        below = find_users_commit(repository, parent)
        if not below:
            return None
        return below._replace(uncommitted=git.changed_paths(parent, base))

    if job_trailer.strip():
        return None
    if not _is_on_users_branch(git, base):
        return None
    return UsersCommit(committed_at=int(committed_at), uncommitted=[])


def _is_on_users_branch(git: Git, commit: str) -> bool:
    # Asking for the tips is much cheaper, and nearly always enough.
    for condition in ("--points-at", "--contains"):
        refs = git.run("for-each-ref", "--format=%(refname)", condition, commit, *_USERS_REFS)
        for ref in refs.split():
            if not re.match(_JOB_BRANCH, ref):
                return True
    return False
