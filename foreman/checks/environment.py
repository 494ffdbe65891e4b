"""Make a folder ready for commands: a job's worktree, a clean checkout, or the user's folder."""

import logging
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foreman.checks import provisioning, staleness
from foreman.checks.clean_checkout import CleanCheckout, Revision
from foreman.checks.confinement import choice
from foreman.checks.confinement.policy import UNCONFINED, Mechanism
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, InstalledCheckout, list_folder
from foreman.checks.grants import Purpose, open_command_context
from foreman.checks.installs import InstalledDependencies, Installer, InstallFailed
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import GitAccess, ReadyFolder
from foreman.checks.runner import CommandContext, Runner
from foreman.git import job_repository
from foreman.git.checkouts import OtherFiles, other_files
from foreman.git.command import Git, submodules_of
from foreman.git.lending import Lender
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.system import paths, trees

logger = logging.getLogger(__name__)

_INSTALL_COMMAND = r"\b(?:pip3?|uv|poetry|npm|pnpm|yarn|bun) (?:install|sync|ci|i|venv)\b"
_REFUSED_BY_REGISTRY = r"\bE40[13]\b|\b401 (?:Unauthorized|Error)|\b403 Forbidden|_40[13]\b"

_ProjectKey = tuple[type, str]  # an ecosystem's class, and the root of one of its projects


class Preparation(NamedTuple):
    """A folder that was made ready, and whatever failed on the way."""

    ready: ReadyFolder
    failure: CheckOutcome | None = None  # of the set-up, or of an install that the change needed
    failed_base_install: CheckOutcome | None = None  # the checks may not need it
    is_caused_by_change: bool = True  # False if no change could have avoided `failure`


def scan_users_checkout(top: str) -> InstalledCheckout:
    """Return the user's checkout as a source of dependencies."""
    is_repository = os.path.lexists(os.path.join(top, ".git"))
    if not is_repository:
        return InstalledCheckout(top, OtherFiles(list_folder(top), []))
    return InstalledCheckout(top, other_files(Git(top)))


def installed_folders(top: str) -> list[str]:
    """List the folders of dependencies in the user's checkout."""
    source = scan_users_checkout(top)
    folders = []
    for ecosystem in ECOSYSTEMS:
        if ecosystem.installed_folders:
            folders += ecosystem.installed_folders(source)
    return folders


class Environment:
    """Makes one job's folders ready, from the user's dependencies, and runs commands in them.

    `state` is the job's own folder, which no worker can write. `base` is None outside a
    repository. The user's own dependencies are taken to fit the commit `installed_for`, or else
    the base. `included` lists the files of `.worktreeinclude`.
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
        self._missed_by_user: dict[_ProjectKey, list[str]] = {}
        self._installable_on_base: set[_ProjectKey] = set()
        self._lender = Lender(project.top)
        self._installer = Installer(
            project=project,
            spec=spec,
            get_mechanism=lambda: self.mechanism,
            lender=self._lender,
            job_state=state,
            included=included,
        )

    @cached_property
    def mechanism(self) -> Mechanism:
        """How the job's commands are confined. Raises if they must be and can't be."""
        return choice.mechanism_for(self.spec, self.project.top)

    @property
    def is_confined(self) -> bool:
        return self.mechanism is not UNCONFINED

    @cached_property
    def users_source(self) -> InstalledCheckout:
        return scan_users_checkout(self.project.top)

    def stamp(self) -> object:
        """Return a value that changes with what the user has installed or built."""
        top = self.project.top
        stamps = []
        copied = list(self.included)
        for dependencies in provisioning.find_dependencies(self.project, self.users_source, top):
            stamps.append(dependencies.stamp())
            copied += dependencies.built_files(self.users_source)
        mtimes = []
        for name in copied:
            path = os.path.join(top, name)
            if os.path.exists(path):
                mtimes.append((name, os.stat(path).st_mtime_ns))
        return stamps, mtimes

    def run(
        self, command: str, ready: ReadyFolder, purpose: Purpose, runner: Runner
    ) -> CheckOutcome:
        """Run one of the job's commands in a ready folder, with the job's confinement."""
        with open_command_context(ready, purpose, self.spec.allowances, self.mechanism) as context:
            return run_as_written(command, ready, context, runner)

    def clean_checkout(self, name: str) -> CleanCheckout:
        """Return the job's checkout of this name. Nothing is made until `check_out`."""
        return CleanCheckout(self.state / name, self._lender)

    def check_out(self, checkout: CleanCheckout, revision: Revision, runner: Runner) -> Preparation:
        """Check out a revision, with fresh dependencies, the included files and the set-up."""
        git_access = checkout.reset(revision)
        prepared = self.prepare(checkout.folder, revision, git_access, runner)
        if prepared.failure or not self.spec.setup:
            return prepared
        outcome = self.run(self.spec.setup, prepared.ready, Purpose.SETUP, runner)
        if outcome["exit"] != 0:
            return prepared._replace(failure=outcome)
        return prepared

    def prepare_in_place(
        self, aside: Path, revision: Revision | None, runner: Runner
    ) -> Preparation:
        """Use the user's own folder as it is. Whatever must be installed goes into `aside`."""
        trees.make_room(aside.parent, aside.name).mkdir()
        folder = Folder(self.project.top, aside)
        return self.prepare(folder, revision, self.git_access(folder.top), runner)

    def git_access(self, top: str) -> GitAccess:
        """Let git read the user's checkout or the job's worktree. It can write to neither."""
        if not self.base:
            return GitAccess()
        is_in_place = top == self.project.top
        readable = []
        protected = []
        if not is_in_place:
            protected.append(str(job_repository.folder_of(self.state.name)))
        for name in (".", *submodules_of(self.project.top)):
            lender = Lender(os.path.join(self.project.top, name))
            readable += lender.object_folders
            protected.append(os.path.normpath(os.path.join(top, name, ".git")))
            if is_in_place:
                protected.append(lender.common_dir)
        protected += self._hook_folders(top)
        user_config = self._lender.config("user", "init")
        return GitAccess(readable=readable, protected=protected, user_config=user_config)

    def _hook_folders(self, top: str) -> list[str]:
        """List `core.hooksPath`, if that lies among the files of the user's checkout."""
        hooks_path = self._lender.settings.get("core.hookspath")
        if not hooks_path or top != self.project.top:
            return []
        folder = os.path.realpath(os.path.join(top, os.path.expanduser(hooks_path)))
        if folder == top or not paths.is_within(folder, top):
            return []
        return [folder]

    def prepare(
        self, folder: Folder, revision: Revision | None, git: GitAccess, runner: Runner
    ) -> Preparation:
        """Put its dependencies and the included files into a folder that holds `revision`."""
        ready = ReadyFolder(
            project=self.project,
            folder=folder,
            layout=Layout(),
            git=git,
            is_users_code=revision is not None and revision.is_users_code,
            dependencies=provisioning.find_dependencies(
                self.project, self.users_source, folder.top
            ),
            users_ignored=self.users_source.others.ignored,
        )
        prepared = Preparation(ready)
        for dependencies in ready.dependencies:
            source = self.users_source
            changed: list[str] = []
            if self.base and revision:
                installed, prepared = self._install_what_is_needed(
                    dependencies, self.base, revision, prepared, runner
                )
                source = installed.source
                changed = self._installer.changed_since(installed, revision.commit)
            provisioning.provide(dependencies, source, changed, folder, ready.layout)

        if folder.top != self.project.top:
            provisioning.copy_included_files(self.included, ready)
            # Ask about an entry of the folder, so that the folder itself can't be a link out.
            if trees.stays_inside(f"{ready.cwd}/-", folder.top):
                os.makedirs(ready.cwd, exist_ok=True)
        return prepared

    def _install_what_is_needed(
        self,
        dependencies: Dependencies,
        base: Revision,
        revision: Revision,
        prepared: Preparation,
        runner: Runner,
    ) -> tuple[InstalledDependencies, Preparation]:
        """Install what the base needs and then what the change needs, if either needs anything.

        Returns the best dependencies that there are, and `prepared` with any failure added.
        """
        installed = self._installed_by_user(dependencies, base)
        if self._base_needs_install(dependencies, installed, base):
            try:
                installed = self._install(dependencies, installed, base, runner)
            except InstallFailed as error:
                prepared = prepared._replace(failed_base_install=error.outcome)
                installed = installed._replace(missed=())  # what the user has must do
        else:
            logger.debug("%s: the base needs no install", type(dependencies).__name__)

        changed = self._installer.changed_paths(base.commit, revision.commit)
        is_left_to_setup = self._setup_installs() and not dependencies.are_installed()
        if is_left_to_setup or not dependencies.are_outdated_by(installed.source, changed):
            return installed, prepared
        try:
            installed = self._install(dependencies, installed, revision, runner)
        except InstallFailed as error:
            start = installed._replace(missed=changed)
            is_caused_by_change = self._is_caused_by_change(error, dependencies, start, runner)
            prepared = prepared._replace(
                failure=error.outcome, is_caused_by_change=is_caused_by_change
            )
        return installed, prepared

    def _setup_installs(self) -> bool:
        """Return whether the job's own set-up installs dependencies."""
        if not self.spec.setup:
            return False
        return re.search(_INSTALL_COMMAND, self.spec.setup) is not None

    def _installed_by_user(
        self, dependencies: Dependencies, base: Revision
    ) -> InstalledDependencies:
        commit = self._installed_for or base.commit
        key = (type(dependencies), dependencies.root)
        if key not in self._missed_by_user:
            self._missed_by_user[key] = staleness.changed_since_users_install(
                dependencies, self.users_source, commit
            )
        return InstalledDependencies(self.users_source, commit, self._missed_by_user[key])

    def _base_needs_install(
        self, dependencies: Dependencies, installed: InstalledDependencies, base: Revision
    ) -> bool:
        if not self._setup_installs() and not dependencies.are_installed():
            return True
        changed = self._installer.changed_since(installed, base.commit)
        return dependencies.are_outdated_by(installed.source, changed)

    def _is_caused_by_change(
        self,
        error: InstallFailed,
        dependencies: Dependencies,
        start: InstalledDependencies,
        runner: Runner,
    ) -> bool:
        """Return whether an install that failed on the change passes on the base."""
        assert self.base
        if re.search(_REFUSED_BY_REGISTRY, error.outcome["tail"]):
            return False
        key = (type(dependencies), dependencies.root)
        if key in self._installable_on_base:
            return True
        passes = self._installer.passes_on_base(
            dependencies, self.users_source, start, self.base, runner
        )
        if passes:
            self._installable_on_base.add(key)
        return passes

    def _install(
        self,
        dependencies: Dependencies,
        start: InstalledDependencies,
        revision: Revision,
        runner: Runner,
    ) -> InstalledDependencies:
        if not self.spec.all_commands and not choice.can_run(self.spec, self.project.top):
            logger.debug("skipping an install, which can't be confined")
            return start  # a job with no command of the user's is not refused for this
        return self._installer.install_or_reuse(
            dependencies, self.users_source, start, revision, runner
        )


def run_as_written(
    command: str, ready: ReadyFolder, context: CommandContext, runner: Runner
) -> CheckOutcome:
    """Run a command on the folder's own environment, and report it as the user wrote it."""
    runner.announce(command)
    outcome = runner.quiet().run(ready.repoint_command(command), context)
    outcome["command"] = command
    return outcome
