"""All that a job does with checks and dependencies, from its first folder to its last verdict."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from foreman.checks import commands, failures, routes, toolchains, variables, verdict
from foreman.checks.baseline import HOLD_SECONDS, Baseline
from foreman.checks.environment import Environment, Preparation
from foreman.checks.installs import Revision
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import Purpose, ReadyFolder
from foreman.checks.review import Review
from foreman.checks.runner import Runner
from foreman.checks.verdict import Verdict
from foreman.git import job_setup, starting_points, workspaces, worktree_include
from foreman.git.command import Git
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths, trees

_LAYOUT = "layout.json"


class WorkerAccess(NamedTuple):
    """What a worker needs in order to run the tests in its own folder."""

    variables: Mapping[str, str | None]  # None removes one
    readable: Sequence[str]
    writable: Sequence[str]


def state_of(id: str) -> Path:
    return paths.state_path("checkouts", id)


def remove_workspace(workspace: Workspace) -> None:
    """Delete a job's dependencies, checkouts, worktree and branch."""
    trees.remove(state_of(workspace.id))
    earlier_checkout = state_of(f"{workspace.id}-check")  # where 0.2.0 kept it, as a worktree
    if earlier_checkout.exists():
        trees.remove(earlier_checkout)
        job_setup.forget_linked(workspace, str(earlier_checkout))
    job_setup.remove(workspace)


def environment_of(workspace: Workspace, spec: CheckSpec, is_users_code: bool) -> Environment:
    base = Revision(starting_points.base_commit(workspace), workspace.submodules, is_users_code)
    project = Project(workspace.repository, workspace.inside, tuple(spec.all_commands))
    state = state_of(workspace.id)
    if isinstance(workspace, InPlace):
        included = worktree_include.included_files(workspace.repository)
        return Environment(project._replace(in_place=True), spec, state, base, None, included)
    included = workspaces.included_in(workspace)
    project = project._replace(main=workspace.main)
    installed_for = workspace.installed_for
    if installed_for and installed_for != base.commit:
        installed_for = Git(workspace.repository).commit_of(installed_for)  # git may have lost it
    return Environment(project, spec, state, base, installed_for, included)


def environment_outside_git(id: str, folder: str, spec: CheckSpec) -> Environment:
    project = Project(folder, commands=tuple(spec.all_commands), in_place=True)
    return Environment(project, spec, state_of(id), base=None)


class Checker:
    """Use it as a context manager: at the end only the worker's copy of the dependencies stays."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self._spec = environment.spec
        self._baseline: Baseline | None = None
        self._worker_aside = environment.state / "worker"
        self._layout_path = environment.state / _LAYOUT
        self._workers: Preparation | None = None
        paths.state_folder("checkouts", environment.state.name)

    def start_baseline(self, mark: str) -> None:
        base = self.environment.base
        if base and self._spec.commands and not self._baseline:
            self._baseline = Baseline(self.environment, base, mark)
            self._baseline.start()

    def review(self, runner: Runner) -> Review:
        return Review(self.environment, self._baseline, runner)

    def prepare_worktree(self, worktree: Worktree, runner: Runner) -> CheckOutcome | None:
        """Give a new worktree its dependencies. Returns an install that failed."""
        environment = self.environment
        self._worker_aside.mkdir(exist_ok=True)
        folder = Folder(worktree.path, self._worker_aside)
        git = environment.git_access(worktree.path)
        self._workers = environment.prepare(folder, environment.base, git, runner)
        layout = self._workers.ready.layout
        layout.save(self._layout_path)
        workspaces.note_environment(worktree, layout.placed, layout.built)
        return self._workers.failed_base_install

    def prepare_in_place(self, runner: Runner) -> None:
        if not self._workers:
            base = self.environment.base
            self._workers = self.environment.prepare_in_place(self._worker_aside, base, runner)

    def _workers_folder(self, top: str) -> ReadyFolder:
        if self._workers:
            return self._workers.ready
        environment = self.environment
        self._worker_aside.mkdir(exist_ok=True)
        return ReadyFolder(
            project=environment.project,
            folder=Folder(top, self._worker_aside),
            layout=Layout.load(self._layout_path),
            git=environment.git_access(top),
            is_users_code=False,
        )

    def set_up(self, worktree: Worktree, runner: Runner) -> CheckOutcome:
        assert self._spec.setup
        ready = self._workers_folder(worktree.path)
        return self.environment.run(self._spec.setup, ready, Purpose.SETUP, runner)

    def worker_access(self, top: str) -> WorkerAccess:
        ready = self._workers_folder(top)
        layout = ready.layout
        wanted = ready.variables(self._spec.allowances)
        wanted |= layout.no_install_variables | variables.for_our_stores(layout)
        changes: dict[str, str | None] = {
            name: value for name, value in wanted.items() if os.environ.get(name) != value
        }
        changes |= {name: None for name in layout.variables if name not in wanted}
        programs = [one for command in self._spec.commands for one in commands.programs_of(command)]
        needed = toolchains.needed_by([*programs, *layout.readable])
        readable = toolchains.outermost(map(os.path.realpath, needed))
        outside = [path for path in readable if not ready.project.is_in_checkout(path)]
        is_used = any(str(self._worker_aside) in (value or "") for value in changes.values())
        writable = [str(self._worker_aside)] if is_used or self._spec.setup else []
        return WorkerAccess(changes, outside, writable)

    def before_turn(self, runner: Runner) -> Verdict:
        """Refuse now what would otherwise cost a turn to find out."""
        if self._workers and self._spec.commands:
            refusal = self._inspect(self._workers)
            if refusal.fault:
                return refusal
        base = self._baseline.early_result(runner) if self._baseline else None
        if not base:
            return Verdict(None)
        refusal = verdict.before_turn(base)
        if (
            refusal.fault
            and base.start_failure
            and self._starts_in_place(base.start_failure, runner)
        ):
            return Verdict(None)
        return refusal

    def _inspect(self, prepared: Preparation) -> Verdict:
        ready = prepared.ready
        found = routes.find(ready, self._spec, is_confined=self.environment.is_confined)
        if found:
            return Verdict(routes.as_error(found[0]))
        search_path = ready.variables(self._spec.allowances)["PATH"]
        for command in self._spec.commands:
            program = commands.uninstalled_program(command, search_path)
            if program and not self._spec.setup:  # a set-up may put it elsewhere
                start_failure = failures.program_not_found(command, program)
                return Verdict(verdict.cannot_start(start_failure, prepared.failed_base_install))
        return Verdict(None)

    def _starts_in_place(self, start_failure: failures.StartFailure, runner: Runner) -> bool:
        """The baseline's copy lacks the ignored files of the user's folder, which may be needed."""
        if not (self._workers and self.environment.project.in_place):
            return False
        ready = self._workers.ready
        brief = runner.quiet()._replace(seconds=HOLD_SECONDS)
        outcome = self.environment.run(start_failure.command, ready, Purpose.CHECK, brief)
        return failures.find_start_failure(outcome, ready) is None

    def check_merged(self, commit: str, changed: Sequence[str], runner: Runner) -> Verdict:
        """Run the job's checks on what the user's branch is about to become."""
        submodules = starting_points.submodules_at(self.environment.project.top, commit)
        return self.review(runner).judge_commit(Revision(commit, submodules), changed)

    def close(self) -> None:
        if self._baseline:
            self._baseline.close()
        state = self.environment.state
        trees.remove(state / "clean")
        in_use = Layout.load(self._layout_path).readable
        for install in state.glob("installs/*/*"):
            if not any(paths.is_within(path, install) for path in in_use):
                trees.remove(install)
        if self.environment.project.in_place:
            trees.remove(self._worker_aside)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
