"""Planning a job's launch: where its worker works, and what git and the toolchains need there."""

import os
from collections.abc import Iterable
from pathlib import Path

from foreman.agy.machine import Machine
from foreman.antigravity_native import rules
from foreman.checks import toolchains
from foreman.errors import ForemanError
from foreman.git import access as git_access
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths
from foreman.turns.planning import planner
from foreman.turns.planning.intent import Intent
from foreman.turns.planning.plan import LaunchPlan
from foreman.turns.planning.planner import JobFolder


def plan_job_turn(intent: Intent, machine: Machine) -> LaunchPlan:
    """Make the plan of a job's turn."""
    folder = JobFolder(intent.cwd)
    if planner.may_edit(intent):
        folder = _with_toolchains(_editing_folder(intent))
    if folder.workspace or paths.is_within(folder.cwd, paths.state_path("worktrees")):
        folder = _with_git(folder)
    return planner.plan_launch(intent, machine, folder)


def _editing_folder(intent: Intent) -> JobFolder:
    workspace = _workspace_of(intent)
    if not isinstance(workspace, Worktree):
        return JobFolder(intent.cwd, workspace)
    return JobFolder(os.path.normpath(os.path.join(workspace.path, workspace.inside)), workspace)


def _workspace_of(intent: Intent) -> Workspace | None:
    """Return the job's workspace, or the one that it is to get. Outside git there is none."""
    if intent.earlier and intent.job.workspace:
        inside = os.path.relpath(intent.cwd, intent.job.workspace.top)
        return intent.job.workspace._replace(inside=inside)
    top = paths.checkout_of(intent.cwd)
    if not top and intent.options.worktree:
        detail = f"--worktree needs a git repository, and {intent.cwd} is in none."
        raise ForemanError("git_failed", detail, "Run `git init` and commit, or leave it out.")
    if not top:
        return None
    inside = os.path.relpath(intent.cwd, top)
    if not intent.options.worktree:
        return InPlace(id=intent.id, repository=top, inside=inside)
    main = paths.main_checkout(Path(top))
    return Worktree(
        id=intent.id,
        repository=top,
        path=str(paths.state_path("worktrees", intent.id)),
        inside=inside,
        after=tuple(job.id for job in intent.after),
        main=str(main) if main else None,
    )


def _with_toolchains(folder: JobFolder) -> JobFolder:
    """Let the worker read the user's compilers and package stores, and not change them."""
    project = folder.workspace.repository if folder.workspace else folder.cwd
    stores = [os.path.realpath(store) for store in toolchains.stores().values()]
    return folder._replace(
        readable=_nameable(toolchains.for_worker(project)), closed=_nameable(stores)
    )


def _with_git(folder: JobFolder) -> JobFolder:
    needed = git_access.paths_needed_in(folder.cwd, folder.workspace)
    return folder._replace(
        readable=[*folder.readable, *_nameable(needed.readable)],
        writable=needed.writable,
        closed=[*folder.closed, *_nameable(needed.closed)],
        users_repository=_nameable(needed.off_limits),
    )


def _nameable(candidates: Iterable[str]) -> list[str]:
    """Keep the paths that a rule can name. Any other would keep agy's sandbox from starting."""
    return [path for path in candidates if rules.can_be_in_rule(path)]
