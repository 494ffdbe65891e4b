"""Making a folder ready: a job's worktree, a clean checkout, or the user's own folder."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foreman.checks import installs, staleness
from foreman.checks.confinement import choice
from foreman.checks.confinement.policy import UNCONFINED, Mechanism
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, Source, listing
from foreman.checks.installs import (
    CleanCheckout,
    InstalledDependencies,
    Installer,
    InstallFailed,
    Revision,
)
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import GitAccess, Purpose, ReadyFolder, open_command_context
from foreman.checks.runner import Runner, Site
from foreman.git import job_repository
from foreman.git.checkouts import OtherFiles, other_files
from foreman.git.command import Git, submodules_of
from foreman.git.lending import Lender
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.system import paths, trees

_INSTALLS = re.compile(r"\b(?:pip3?|uv|poetry|npm|pnpm|yarn|bun) (?:install|sync|ci|i|venv)\b")
_REFUSED_BY_REGISTRY = re.compile(
    r"\bE40[13]\b|\b401 (?:Unauthorized|Error)|\b403 Forbidden|_40[13]\b"
)

_ProjectKey = tuple[type, str]  # an ecosystem's class, and the root of one of its projects


class Preparation(NamedTuple):
    ready: ReadyFolder
    failure: CheckOutcome | None = None  # of the set-up, or of an install that the change needed
    failed_base_install: CheckOutcome | None = None  # the checks may not need it
    is_failure_the_jobs: bool = True  # False if no change could have passed that install


def users_source(top: str) -> Source:
    if not os.path.lexists(os.path.join(top, ".git")):
        return Source(top, OtherFiles(listing(top), []))
    return Source(top, other_files(Git(top)))


def installed_folders(top: str) -> list[str]:
    """List the folders of dependencies in the user's checkout."""
    source = users_source(top)
    finders = [one.installed_folders for one in ECOSYSTEMS if one.installed_folders]
    return [folder for find in finders for folder in find(source)]


class Environment:
    """One job's view of the user's dependencies.

    `base` is None outside a repository. The user's own dependencies are taken to fit the commit
    `installed_for`. `state` is the job's own folder, which no worker can write.
    """

    def __init__(
        self,
        project: Project,
        spec: CheckSpec,
        state: Path,
        base: Revision | None,
        installed_for: str | None = None,
        included: Sequence[str] = (),
    ) -> None:
        self.project = project
        self.spec = spec
        self.state = state
        self.base = base
        self.included = included
        self._installed_for = installed_for
        self._missed: dict[_ProjectKey, list[str]] = {}
        self._installable: set[_ProjectKey] = set()
        self._lender = Lender(project.top)
        self._installer = Installer(
            project, spec, lambda: self.mechanism, self._lender, state, included
        )

    @cached_property
    def mechanism(self) -> Mechanism:
        return choice.mechanism_for(self.spec, self.project.top)

    @property
    def is_confined(self) -> bool:
        return self.mechanism is not UNCONFINED

    @cached_property
    def users(self) -> Source:
        return users_source(self.project.top)

    def stamp(self) -> object:
        """Return a value that changes with what the user has installed or built."""
        top = self.project.top
        stamps = []
        carried = list(self.included)
        for dependencies in installs.find_dependencies(self.project, self.users, top):
            stamps.append(dependencies.stamp())
            carried += dependencies.built_files(self.users)
        present = [path for path in carried if os.path.exists(os.path.join(top, path))]
        return stamps, [(path, os.stat(os.path.join(top, path)).st_mtime_ns) for path in present]

    def run(
        self, command: str, ready: ReadyFolder, purpose: Purpose, runner: Runner
    ) -> CheckOutcome:
        with open_command_context(ready, purpose, self.spec.allowances, self.mechanism) as site:
            return run_as_written(command, ready, site, runner)

    def clean_checkout(self, name: str) -> CleanCheckout:
        return CleanCheckout(self.state / name, self._lender)

    def check_out(self, slot: CleanCheckout, revision: Revision, runner: Runner) -> Preparation:
        """Make a clean checkout, with fresh dependencies, the included files and the set-up."""
        git = slot.reset(revision)
        prepared = self.prepare(slot.folder, revision, git, runner)
        if prepared.failure or not self.spec.setup:
            return prepared
        outcome = self.run(self.spec.setup, prepared.ready, Purpose.SETUP, runner)
        return prepared._replace(failure=outcome if outcome["exit"] != 0 else None)

    def prepare_in_place(
        self, aside: Path, revision: Revision | None, runner: Runner
    ) -> Preparation:
        """Use the user's own folder as it is. Whatever must be installed goes beside it."""
        trees.make_room(aside.parent, aside.name).mkdir()
        folder = Folder(self.project.top, aside)
        return self.prepare(folder, revision, self.git_access(folder.top), runner)

    def git_access(self, top: str) -> GitAccess:
        """Let git read the user's checkout or the job's worktree. It can write to neither."""
        if not self.base:
            return GitAccess()
        is_in_place = top == self.project.top
        protected = [] if is_in_place else [str(job_repository.folder_of(self.state.name))]
        borrowed = []
        for name in (".", *submodules_of(self.project.top)):
            lender = Lender(os.path.join(self.project.top, name))
            borrowed += lender.object_folders
            protected.append(os.path.normpath(os.path.join(top, name, ".git")))
            if is_in_place:
                protected.append(lender.common_dir)
        return GitAccess(
            readable=borrowed,
            protected=[*protected, *self.hook_folders(top)],
            user_config=self._lender.config("user", "init"),
        )

    def hook_folders(self, top: str) -> list[str]:
        """Find `core.hooksPath`, where that lies among the files of the user's checkout."""
        named = self._lender.settings.get("core.hookspath")
        if not named or top != self.project.top:
            return []
        folder = os.path.realpath(os.path.join(top, os.path.expanduser(named)))
        return [folder] if paths.is_within(folder, top) and folder != top else []

    def prepare(
        self, folder: Folder, revision: Revision | None, git: GitAccess, runner: Runner
    ) -> Preparation:
        """Give a folder that holds `revision` its dependencies and the included files."""
        layout = Layout()
        found = installs.find_dependencies(self.project, self.users, folder.top)
        is_users_code = bool(revision and revision.is_users_code)
        ignored = self.users.others.ignored
        ready = ReadyFolder(self.project, folder, layout, git, is_users_code, found, ignored)
        prepared = Preparation(ready)
        for dependencies in found:
            source = self.users
            changed: list[str] = []
            if self.base and revision:
                supply, prepared = self._supply(dependencies, self.base, revision, prepared, runner)
                source = supply.source
                changed = self._installer.changed_since(supply, revision.commit)
            installs.provide(dependencies, source, changed, folder, layout)
        if folder.top != self.project.top:
            installs.copy_included_files(self.included, ready)
            if trees.stays_inside(f"{prepared.ready.cwd}/-", folder.top):
                os.makedirs(prepared.ready.cwd, exist_ok=True)
        return prepared

    def _supply(
        self,
        dependencies: Dependencies,
        base: Revision,
        revision: Revision,
        prepared: Preparation,
        runner: Runner,
    ) -> tuple[InstalledDependencies, Preparation]:
        """Install what the base needs and then what the change needs, if either needs anything."""
        supply = self._users_supply(dependencies, base)
        is_left_to_setup = _INSTALLS.search(self.spec.setup or "") is not None
        is_missing = not (is_left_to_setup or dependencies.are_installed())
        try:
            if is_missing or self._is_outdated(dependencies, supply, base):
                supply = self._install(dependencies, supply, base, runner)
        except InstallFailed as failed:
            prepared = prepared._replace(failed_base_install=failed.outcome)
            supply = supply._replace(missed=())  # what the user has must do
        changed = self._installer.changed_paths(base.commit, revision.commit)
        is_set_up_anew = is_left_to_setup and not dependencies.are_installed()
        try:
            if dependencies.outdated_by(supply.source, changed) and not is_set_up_anew:
                supply = self._install(dependencies, supply, revision, runner)
        except InstallFailed as failed:
            is_the_jobs = not _REFUSED_BY_REGISTRY.search(failed.outcome["tail"])
            if is_the_jobs:
                start = supply._replace(missed=changed)
                is_the_jobs = self._installs_on_base(dependencies, start, base, runner)
            prepared = prepared._replace(failure=failed.outcome, is_failure_the_jobs=is_the_jobs)
        return supply, prepared

    def _users_supply(self, dependencies: Dependencies, base: Revision) -> InstalledDependencies:
        commit = self._installed_for or base.commit
        key = (type(dependencies), dependencies.root)
        if key not in self._missed:
            self._missed[key] = staleness.changed_since_users_install(
                dependencies, self.users, commit
            )
        return InstalledDependencies(self.users, commit, self._missed[key])

    def _installs_on_base(
        self,
        dependencies: Dependencies,
        start: InstalledDependencies,
        base: Revision,
        runner: Runner,
    ) -> bool:
        key = (type(dependencies), dependencies.root)
        if key not in self._installable:
            if not self._installer.works_on(base, dependencies, self.users, start, runner):
                return False
            self._installable.add(key)
        return True

    def _is_outdated(
        self, dependencies: Dependencies, supply: InstalledDependencies, base: Revision
    ) -> bool:
        changed = self._installer.changed_since(supply, base.commit)
        return dependencies.outdated_by(supply.source, changed)

    def _install(
        self,
        dependencies: Dependencies,
        start: InstalledDependencies,
        revision: Revision,
        runner: Runner,
    ) -> InstalledDependencies:
        if not self.spec.all_commands and not choice.can_run(self.spec, self.project.top):
            return start  # a job with no command of the user's is not refused for this
        return self._installer.supply_for(dependencies, self.users, start, revision, runner)


def run_as_written(command: str, ready: ReadyFolder, site: Site, runner: Runner) -> CheckOutcome:
    """Run a command on the folder's own environment, and report it as the user wrote it."""
    runner.announce(command)
    outcome = runner.quiet().run(ready.repoint_command(command), site)
    outcome["command"] = command
    return outcome
