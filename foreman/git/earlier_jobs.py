"""Adding to a job's base the changes of the jobs that it comes after."""

from collections.abc import Sequence
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import backups, changes, merging
from foreman.git.bases import AFTER_SUBJECT, start_of
from foreman.git.changes import OwnWork
from foreman.git.command import Git
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system.text import some_of


class EarlierJob(NamedTuple):
    """A job that a new one comes after."""

    name: str
    workspace: Workspace
    is_in_checkout: bool  # it has been merged, or it worked in the user's own folder


class Stack(NamedTuple):
    """A starting point with the changes of earlier jobs on top."""

    commit: str
    digest: str | None  # stands for those jobs as they were; None if there are none


def add_to(git: Git, start: str, earlier: Sequence[EarlierJob]) -> Stack:
    """Put the changes of these jobs, in order, on a commit.

    A job's base already holds the jobs before it. Unless one of those has had another turn since,
    that base is used again, so that a long chain costs each of its jobs the same.
    """
    earlier = [job for job in earlier if not _has_landed(git, job, start)]
    digests: list[str | None] = [None]  # of the jobs before each position
    for job in earlier:
        state = f"{digests[-1]} {job.workspace.id} {job.workspace.base} {job.workspace.latest}"
        digests.append(files.sha256(state.encode()))

    base = start
    remaining = earlier
    for position in reversed(range(1, len(earlier))):
        workspace = earlier[position].workspace
        if isinstance(workspace, Worktree) and workspace.built_on == digests[position]:
            reused = _reuse_base(git, workspace, start)
            if reused:
                base = reused
                remaining = earlier[position:]
            break
    for job in remaining:
        base = _add_job(git, base, job)
    return Stack(commit=base, digest=digests[-1])


def _has_landed(git: Git, job: EarlierJob, start: str) -> bool:
    workspace = job.workspace
    if not job.is_in_checkout or isinstance(workspace, InPlace) or not workspace.landing:
        return False
    return git.is_ancestor(workspace.landing, of=start)


def _reuse_base(git: Git, workspace: Worktree, start: str) -> str | None:
    """Move what a job's base adds to its own starting point onto another, if that fits."""
    base = workspace.before_setup or workspace.base
    old_start = start_of(workspace).with_uncommitted
    if old_start == start:
        return base
    merged = merging.apply_change(git, base=old_start, tree=git.tree_of(base), onto=start)
    if merged.conflicts:
        return None
    return git.snapshot_commit(merged.tree, f"{AFTER_SUBJECT}earlier jobs", start)


def _add_job(git: Git, base: str, job: EarlierJob) -> str:
    work = _work_of(git, job, base)
    merged = merging.apply_change(git, base=work.base, tree=work.tree, onto=base)
    if not merged.conflicts:
        return git.snapshot_commit(merged.tree, AFTER_SUBJECT + job.name, base)
    paths = some_of(merged.conflicts)
    if job.is_in_checkout:
        detail = f"The change of {job.name} does not fit this job's --base, in {paths}."
        raise ForemanError("dependency_failed", detail, "Give a base that has it, or none.")
    detail = f"The jobs that this one comes after conflict in {paths}."
    raise ForemanError("dependency_failed", detail, "Make one come after the other.")


def _work_of(git: Git, job: EarlierJob, base: str) -> OwnWork:
    workspace = job.workspace
    if isinstance(workspace, InPlace):
        before = git.snapshot_commit(workspace.base, "Before a job")
        return OwnWork(base=before, tree=workspace.latest or workspace.base)
    if job.is_in_checkout:
        return backups.work_in_backup(workspace)
    return changes.work_missing_from(base, workspace, changes.current_change(workspace))
