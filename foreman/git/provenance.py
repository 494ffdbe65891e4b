"""Whether a job's base is a commit of the user's, as opposed to one that holds a worker's code."""

import re
from typing import NamedTuple

from foreman.git.bases import UNCOMMITTED_SUBJECT
from foreman.git.command import SNAPSHOT_AUTHOR, Git

_FORMAT = "%an%x00%s%x00%P%x00%ct%x00%(trailers:key=Job)"
_JOB_BRANCH = re.compile(r"refs/(?:heads|remotes/[^/]+)/agy[/-]")


class UsersCommit(NamedTuple):
    committed_at: int
    uncommitted: list[str]  # the paths in which the base differs from it


def users_commit(repository: str, base: str) -> UsersCommit | None:
    """Find the user's commit under a base. What `merge` lands is theirs once they commit on it."""
    git = Git(repository)
    shown = git.run("log", "-1", "--no-show-signature", f"--format={_FORMAT}", base, "--")
    author, subject, parent, committed_at, job_trailer = shown.split("\0")
    if author == SNAPSHOT_AUTHOR and subject == UNCOMMITTED_SUBJECT and parent:
        below = users_commit(repository, parent)
        return below._replace(uncommitted=git.changed_paths(parent, base)) if below else None
    if author == SNAPSHOT_AUTHOR or job_trailer.strip() or not _is_on_users_branch(git, base):
        return None
    return UsersCommit(int(committed_at), [])


def _is_on_users_branch(git: Git, commit: str) -> bool:
    listing = ("for-each-ref", "--format=%(refname)")
    refs = ("refs/heads", "refs/tags", "refs/remotes")
    # Asking for the tips is much cheaper, and nearly always enough.
    for condition in ("--points-at", "--contains"):
        names = git.run(*listing, condition, commit, *refs).split()
        if any(not _JOB_BRANCH.match(name) for name in names):
            return True
    return False
