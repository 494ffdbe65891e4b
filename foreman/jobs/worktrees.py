"""Getting at a job's worktree, with an error that says why if there is none."""

import os

from foreman.errors import usage_error
from foreman.model.job import Job
from foreman.model.workspace import Workspace, Worktree


def require_repository(workspace: Workspace) -> None:
    """Raise if the user's checkout is no longer where the job found it."""
    if os.path.isdir(workspace.repository):
        return
    detail = f"{workspace.repository} is gone."
    if isinstance(workspace, Worktree):
        detail += f" The job's files are in {workspace.path}."
    raise usage_error(detail, "If it moved, move it back.")


def require_worktree(job: Job) -> Worktree:
    if not job.workspace and job.is_idle_line:
        raise usage_error(f"{job.name} has not started.", f"See `agy-foreman status {job.name}`.")
    if not job.worktree:
        detail = f"{job.name} has no worktree: whatever it changed is in {job.folder} already."
        raise usage_error(detail, "Use git there.")
    require_repository(job.worktree)
    return job.worktree
