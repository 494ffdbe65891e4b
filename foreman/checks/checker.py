"""All that a job does with checks and dependencies, from its first folder to its last verdict."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from foreman.checks import commands, failures, routes, toolchains, variables, verdict
from foreman.checks.baseline import HOLD_SECONDS, Baseline
from foreman.checks.clean_checkout import Revision
from foreman.checks.environment import Environment, Preparation
from foreman.checks.grants import Purpose
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.review import Review
from foreman.checks.runner import Runner
from foreman.checks.verdict import Verdict
from foreman.errors import ForemanError
from foreman.git import ignored_work, job_setup, starting_points, workspaces, worktree_include
from foreman.git.command import Git
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths, trees

_LAYOUT_FILE = "layout.json"


class WorkerAccess(NamedTuple):
    """What a worker needs in order to run the tests in its own folder."""

    variables: Mapping[str, str | None]  # None removes one
    readable: Sequence[str]
    writable: Sequence[str]


def state_folder_of(id: str) -> Path:
    """Return the folder that holds a job's clean checkouts and its own installs."""
    return paths.state_path("checkouts", id)


def remove_workspace(workspace: Workspace) -> None:
    """Delete a job's dependencies, checkouts, worktree and branch."""
    trees.remove(state_folder_of(workspace.id))
    legacy_checkout = state_folder_of(f"{workspace.id}-check")  # where 0.2.0 kept it, as a worktree
    if legacy_checkout.exists():
        trees.remove(legacy_checkout)
        job_setup.forget_linked(workspace, str(legacy_checkout))
    job_setup.remove(workspace)


def environment_of(workspace: Workspace, spec: CheckSpec, is_users_code: bool) -> Environment:
    """Return the environment of a job in a repository. `is_users_code` describes its base."""
    base = Revision(
        commit=starting_points.base_commit(workspace),
        submodules=workspace.submodules,
        is_users_code=is_users_code,
    )
    project = Project(
        top=workspace.repository, inside=workspace.inside, commands=tuple(spec.all_commands)
    )
    state = state_folder_of(workspace.id)
    if isinstance(workspace, InPlace):
        project = project._replace(in_place=True)
        included = worktree_include.included_files(workspace.repository)
        return Environment(project, spec, state, base, included=included)

    project = project._replace(main=workspace.main)
    included = workspaces.included_in(workspace)
    installed_for = workspace.installed_for
    if installed_for and installed_for != base.commit:
        installed_for = Git(workspace.repository).commit_of(installed_for)  # git may have lost it
    return Environment(project, spec, state, base, installed_for=installed_for, included=included)


def environment_outside_git(id: str, folder: str, spec: CheckSpec) -> Environment:
    """Return the environment of a job in a folder that is in no repository."""
    project = Project(top=folder, commands=tuple(spec.all_commands), in_place=True)
    return Environment(project, spec, state_folder_of(id), base=None)


class Checker:
    """Prepares a job's folder, and checks its work, through a turn and its fix rounds.

    Use it as a context manager: at the end only the worker's copy of the dependencies stays.
    """

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._spec = environment.spec
        self._baseline: Baseline | None = None
        self._worker_aside = environment.state / "worker"
        self._layout_path = environment.state / _LAYOUT_FILE
        self._worker_preparation: Preparation | None = None  # None if an earlier turn made it
        paths.state_folder("checkouts", environment.state.name)  # creates the folder

    def start_baseline(self, mark: str) -> None:
        """Start the checks on the base in the background, if there are any, and only once."""
        base = self.environment.base
        if self._baseline:
            return
        if not base or not self._spec.commands:
            return
        self._baseline = Baseline(self.environment, base, mark)
        self._baseline.start()

    def review(self, runner: Runner) -> Review:
        """Return a new run of the job's checks, which has not started yet."""
        return Review(self.environment, self._baseline, runner)

    def prepare_worktree(self, worktree: Worktree, runner: Runner) -> CheckOutcome | None:
        """Put its dependencies into a new worktree. Returns an install that failed, if one did."""
        environment = self.environment
        self._worker_aside.mkdir(exist_ok=True)
        folder = Folder(worktree.path, self._worker_aside)
        git_access = environment.git_access(worktree.path)
        prepared = environment.prepare(folder, environment.base, git_access, runner)
        self._worker_preparation = prepared
        layout = prepared.ready.layout
        layout.save(self._layout_path)
        workspaces.record_environment(worktree, layout.placed, layout.built)
        ignored_work.record_provided(worktree, [*environment.included, *layout.built])
        return prepared.failed_base_install

    def prepare_in_place(self, runner: Runner) -> None:
        """Find or install the dependencies for a job in the user's own folder, only once."""
        if self._worker_preparation:
            return
        self._worker_preparation = self.environment.prepare_in_place(
            self._worker_aside, self.environment.base, runner
        )

    def set_up(self, worktree: Worktree, runner: Runner) -> CheckOutcome:
        """Run the job's set-up in its worktree."""
        assert self._spec.setup
        ready = self._worker_folder(worktree.path)
        return self.environment.run(self._spec.setup, ready, Purpose.SETUP, runner)

    def worker_access(self, top: str) -> WorkerAccess:
        """Return the variables and rights with which the worker can run the checks itself."""
        ready = self._worker_folder(top)
        changes = self._worker_variable_changes(ready)
        readable = self._worker_readable_paths(ready)
        writable = []
        aside = str(self._worker_aside)
        if self._spec.setup or _is_named_in_variables(aside, changes):
            writable.append(aside)
        return WorkerAccess(variables=changes, readable=readable, writable=writable)

    def before_turn(self, runner: Runner) -> Verdict:
        """Refuse now what would otherwise cost a turn to find out."""
        if self._worker_preparation and self._spec.commands:
            error = self._inspect_worker_folder(self._worker_preparation)
            if error:
                return Verdict(error)
        if not self._baseline:
            return Verdict(None)
        baseline = self._baseline.early_result(runner)
        if not baseline:
            return Verdict(None)
        start_failure = baseline.start_failure
        if start_failure and self._can_start_in_place(start_failure.command, runner):
            return Verdict(None)
        return verdict.before_turn(baseline)

    def check_merged(self, commit: str, changed: Sequence[str], runner: Runner) -> Verdict:
        """Run the job's checks on what the user's branch is about to become."""
        submodules = starting_points.submodules_at(self.environment.project.top, commit)
        return self.review(runner).judge_commit(Revision(commit, submodules), changed)

    def close(self) -> None:
        """Stop the baseline, and delete all that the worker's folder does not need."""
        if self._baseline:
            self._baseline.close()
        state = self.environment.state
        trees.remove(state / "clean")
        in_use = Layout.load(self._layout_path).readable
        for install in state.glob("installs/*/*"):
            is_in_use = any(paths.is_within(path, install) for path in in_use)
            if not is_in_use:
                trees.remove(install)
        if self.environment.project.in_place:
            trees.remove(self._worker_aside)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _worker_folder(self, top: str) -> ReadyFolder:
        """Return the worker's folder, as this turn or an earlier one prepared it."""
        if self._worker_preparation:
            return self._worker_preparation.ready
        self._worker_aside.mkdir(exist_ok=True)
        return ReadyFolder(
            project=self.environment.project,
            folder=Folder(top, self._worker_aside),
            layout=Layout.load(self._layout_path),
            git=self.environment.git_access(top),
            is_users_code=False,
        )

    def _worker_variable_changes(self, ready: ReadyFolder) -> dict[str, str | None]:
        """Return how the worker's variables differ from ours. None removes one."""
        layout = ready.layout
        wanted = ready.variables(self._spec.allowances)
        wanted |= layout.no_install_variables
        wanted |= variables.for_our_stores(layout)
        changes: dict[str, str | None] = {}
        for name, value in wanted.items():
            if os.environ.get(name) != value:
                changes[name] = value
        for name in layout.variables:
            if name not in wanted:
                changes[name] = None
        return changes

    def _worker_readable_paths(self, ready: ReadyFolder) -> list[str]:
        """List what the checks' programs and dependencies need outside the user's checkout."""
        programs = []
        for command in self._spec.commands:
            programs += commands.programs_of(command)
        needed = toolchains.needed_by([*programs, *ready.layout.readable])
        resolved = toolchains.outermost(os.path.realpath(path) for path in needed)
        return [path for path in resolved if not ready.project.is_in_checkout(path)]

    def _inspect_worker_folder(self, prepared: Preparation) -> ForemanError | None:
        """Return why the checks can't judge a change, if that shows without running them."""
        ready = prepared.ready
        found_routes = routes.find(ready, self._spec, is_confined=self.environment.is_confined)
        if found_routes:
            return routes.as_error(found_routes[0])
        if self._spec.setup:  # it may put the program elsewhere
            return None
        search_path = ready.variables(self._spec.allowances)["PATH"]
        for command in self._spec.commands:
            program = commands.uninstalled_program(command, search_path)
            if program:
                failure = failures.program_not_found(command, program)
                return verdict.cannot_start(failure, prepared.failed_base_install)
        return None

    def _can_start_in_place(self, command: str, runner: Runner) -> bool:
        """Try briefly, in the user's own folder, a check that could not start on the baseline.

        The baseline's copy lacks the ignored files of that folder, which the check may need.
        """
        if not self._worker_preparation or not self.environment.project.in_place:
            return False
        ready = self._worker_preparation.ready
        brief_runner = runner.quiet()._replace(seconds=HOLD_SECONDS)
        outcome = self.environment.run(command, ready, Purpose.CHECK, brief_runner)
        return failures.find_start_failure(outcome, ready) is None


def _is_named_in_variables(path: str, changes: Mapping[str, str | None]) -> bool:
    return any(value is not None and path in value for value in changes.values())
