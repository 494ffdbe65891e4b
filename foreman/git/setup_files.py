"""Counting what `--setup` leaves as part of a job's base, and not as its worker's change."""

from pathlib import Path

from foreman import files
from foreman.git import changes, gc_protection, ignored_work, merging, workers_index
from foreman.git.bases import SETUP_SUBJECT
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import SaveWorktree, Worktree
from foreman.system import paths


def after_first_run(workspace: Worktree, save: SaveWorktree) -> Worktree:
    """Put all that a new worktree has gained in its base."""
    change = changes.current_change(workspace)
    ignored_work.record_provided(workspace, change.snapshot.left_out)
    if not change.paths:
        return workspace
    workspace = workspace._replace(submodules=change.snapshot.submodules)
    return _with_base(workspace, base_tree=change.tree, files_now=change.tree, save=save)


def before_running_again(workspace: Worktree) -> None:
    """Record the job's files, so that the set-up's can be told apart even if it is interrupted."""
    change = changes.current_change(workspace)
    ignored_work.set_aside(workspace, change)
    files.replace(_record_file(workspace), change.tree)


def is_running_again(workspace: Worktree) -> bool:
    """Return whether a later run has begun, and its files are not in the base yet."""
    return _record_file(workspace).exists()


def after_running_again(workspace: Worktree, save: SaveWorktree) -> Worktree:
    """Put in the base what has changed since, apart from the files of the job's own change."""
    ignored_work.save_overwritten(workspace)
    git = Git(workspace.repository)
    before = _record_file(workspace).read_text()
    after = changes.current_change(workspace).tree
    jobs_own = set(git.changed_paths(workspace.base, before))
    tree = merging.overlay(
        workspace, onto=workspace.base, before=before, after=after, skip=jobs_own
    )
    if git.changed_paths(workspace.base, tree):
        workspace = _with_base(workspace, base_tree=tree, files_now=after, save=save)
    _record_file(workspace).unlink()
    return workspace


def _record_file(workspace: Worktree) -> Path:
    return paths.state_path("workspaces", workspace.id, "before-setup")


def _with_base(
    workspace: Worktree, *, base_tree: str, files_now: str, save: SaveWorktree
) -> Worktree:
    base = Git(workspace.repository).snapshot_commit(base_tree, SETUP_SUBJECT, workspace.base)
    before_setup = workspace.before_setup or workspace.base
    workspace = workspace._replace(base=base, before_setup=before_setup)
    gc_protection.keep_base(workspace)
    save(workspace)
    JobRepository(workspace).reset(base, workers_index.build(workspace, files_now))
    return workspace
