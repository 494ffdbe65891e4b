"""What removing a worktree would lose."""

import os

from foreman.errors import ForemanError, usage_error
from foreman.git import (
    backups,
    bases,
    changes,
    formats,
    ignored_work,
    job_branch,
    job_repository,
    workspaces,
)
from foreman.git.changes import Change
from foreman.model.workspace import Worktree
from foreman.system.text import some_of


def holds_work(workspace: Worktree) -> bool:
    """Return whether removing an open job could lose a change, a commit or an ignored file."""
    try:
        return _has_commits(workspace) or _has_new_files(workspace)
    except (ForemanError, OSError):  # in doubt, keep it
        return True


def holds_more_than_backup(workspace: Worktree) -> bool:
    """Return whether a merged or discarded job still has a worktree, with work that is unsaved."""
    if not os.path.exists(workspace.path):
        return False
    try:
        change = changes.current_change(workspace)
        return not backups.holds(workspace, change) or _has_files_outside_git(workspace, change)
    except (ForemanError, OSError):  # in doubt, keep it
        return True


def _has_commits(workspace: Worktree) -> bool:
    """Return whether the job's repositories or its branch have commits that could be lost."""
    for repository in job_repository.all_of(workspace):
        if repository.workers_tips():
            return True
    branch = job_branch.read(workspace)
    if branch.tip is None or branch.tip == workspace.base:
        return False
    if branch.was_moved:
        return True
    if os.path.exists(workspace.path):  # then the branch only repeats what the worktree holds
        return False
    return branch.tip != bases.start_of(workspace).commit


def _has_new_files(workspace: Worktree) -> bool:
    """Return whether the worktree differs from the base, if only in files that git can't see."""
    if not os.path.exists(workspace.path):
        return False
    change = changes.current_change(workspace)
    if change.paths or change.head:
        return True
    return _has_files_outside_git(workspace, change)


def _has_files_outside_git(workspace: Worktree, change: Change) -> bool:
    if uncommittable_folders(workspace, change):
        return True
    return bool(ignored_work.find(workspace, change))


def _unused_submodules_with_files(workspace: Worktree) -> list[str]:
    """List the submodules that are not checked out and yet hold files, which git does not see."""
    git = workspaces.scanner_of(workspace).git()
    submodules = []  # from the index: a repository that was added by mistake is in no .gitmodules
    for entry in git.fields("ls-files", "-z", "-s"):
        if entry.startswith(formats.GITLINK_MODE):
            _, _, path = entry.partition("\t")
            submodules.append(path)

    with_files = []
    for path in dict.fromkeys(submodules):
        folder = os.path.join(git.folder, path)
        if not os.path.isdir(folder):
            continue
        names = os.listdir(folder)
        if names and ".git" not in names:
            with_files.append(path)
    return with_files


def uncommittable_folders(workspace: Worktree, change: Change) -> list[str]:
    """List the folders whose files no commit of this repository can hold."""
    return [*change.snapshot.nested, *_unused_submodules_with_files(workspace)]


def refuse_uncommittable_folders(workspace: Worktree, change: Change) -> None:
    """Raise if the worktree holds a folder that no backup can keep."""
    folders = uncommittable_folders(workspace, change)
    if folders:
        detail = f"No ref can keep {some_of(folders)}, which is a repository of its own."
        raise usage_error(detail, f"Move it out of {workspace.path}, or delete it.")
