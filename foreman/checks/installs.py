"""Install dependencies once, in a checkout of our own, from which a job's folders copy them.

An install is kept under its commit, and serves every commit that changed nothing that it read:

    installs/<digest of what it started from>/<commit>/{tree, aside, index, receipt.json}

The receipt is written last. An empty one says that there was nothing to install.
"""

import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.checks import provisioning, staleness
from foreman.checks.clean_checkout import CleanCheckout, Revision
from foreman.checks.confinement.policy import UNCONFINED, Mechanism
from foreman.checks.ecosystems.base import Dependencies, InstalledCheckout
from foreman.checks.grants import Purpose, open_command_context
from foreman.checks.layout import Layout
from foreman.checks.project import Project, short_digest
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.runner import Runner
from foreman.errors import ForemanError
from foreman.git.checkouts import OtherFiles, other_files
from foreman.git.command import Git
from foreman.git.lending import Lender
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.system import trees

logger = logging.getLogger(__name__)

_KEPT_SECONDS = 7 * 24 * 3600
_RECEIPT = "receipt.json"


class InstalledDependencies(NamedTuple):
    """Dependencies that can be copied into a folder: where they lie, and which commit they fit."""

    source: InstalledCheckout  # the checkout that has them: the user's, or one that we installed in
    commit: str  # what they were installed for
    missed: Sequence[str] = ()  # the paths in which they are behind even that commit


class InstallFailed(Exception):
    """An install's command failed."""

    def __init__(self, outcome: CheckOutcome) -> None:
        self.outcome = outcome


class Installer:
    """Runs one job's installs, and finds earlier ones that can be reused.

    `get_mechanism` is called only when needed, because choosing a mechanism starts a process and
    may raise. `job_state` is the job's own folder, and `included` the files of `.worktreeinclude`.
    """

    def __init__(
        self,
        project: Project,
        spec: CheckSpec,
        get_mechanism: Callable[[], Mechanism],
        lender: Lender,
        job_state: Path,
        included: Sequence[str],
    ) -> None:
        self._project = project
        self._spec = spec
        self._get_mechanism = get_mechanism
        self._lender = lender
        self._job_state = job_state
        self._included = included
        self._failures: dict[Path, CheckOutcome] = {}  # by the folder that each was meant for
        self._changes: dict[tuple[str, str], list[str]] = {}

    def changed_paths(self, before: str, after: str) -> list[str]:
        """List the paths that differ between two commits, asking git only once for each pair."""
        commits = (before, after)
        if commits not in self._changes:
            git = Git(self._project.top)
            self._changes[commits] = staleness.changed_paths(git, before, after)
        return self._changes[commits]

    def changed_since(self, installed: InstalledDependencies, commit: str) -> list[str]:
        """List the paths in which a commit differs from what dependencies were installed for."""
        return [*installed.missed, *self.changed_paths(installed.commit, commit)]

    def install_or_reuse(
        self,
        dependencies: Dependencies,
        users_source: InstalledCheckout,
        start: InstalledDependencies,
        revision: Revision,
        runner: Runner,
    ) -> InstalledDependencies:
        """Return dependencies that fit a revision, installing on a copy of `start` if none do.

        Raises InstallFailed.
        """
        kind = type(dependencies).__name__
        shared_cache = self._cache_folder(self._project.shared_state, dependencies, start)
        if revision.is_users_code:
            cache = shared_cache
        else:  # what a worker's code installs serves no other job
            cache = self._cache_folder(self._job_state, dependencies, start)

        with runner.lock(cache):
            for folder in (*shared_cache.iterdir(), *cache.iterdir()):
                earlier = self._load(folder, start)
                if earlier and self._fits(dependencies, earlier, revision):
                    logger.debug("%s: reusing the install for %s", kind, earlier.commit)
                    os.utime(folder)  # so that `remove_unused` keeps it
                    return earlier

            folder = cache / revision.commit
            if folder in self._failures:
                logger.debug("%s: the install for %s has already failed", kind, revision.commit)
                raise InstallFailed(self._failures[folder])
            logger.debug("%s: no earlier install fits %s", kind, revision.commit)
            try:
                self._install(dependencies, users_source, start, revision, folder, runner)
            except BaseException as error:
                trees.remove(folder)
                if isinstance(error, InstallFailed):
                    self._failures[folder] = error.outcome
                raise

        remove_unused(self._project.shared_state, time.time() - _KEPT_SECONDS)
        return self._load(folder, start) or start

    def passes_on_base(
        self,
        dependencies: Dependencies,
        users_source: InstalledCheckout,
        start: InstalledDependencies,
        base: Revision,
        runner: Runner,
    ) -> bool:
        """Return whether an install passes on the base, with the rights of a worker's code."""
        folder = self._job_state / "control"
        untrusted_base = base._replace(is_users_code=False)
        try:
            self._install(dependencies, users_source, start, untrusted_base, folder, runner)
        except InstallFailed:
            return False
        finally:
            trees.remove(folder)
        return True

    def _is_confined(self) -> bool:
        return self._get_mechanism() is not UNCONFINED

    def _cache_folder(
        self, state: Path, dependencies: Dependencies, start: InstalledDependencies
    ) -> Path:
        """Make and return the folder, under `state`, for the installs that begin with `start`."""
        digest = short_digest(
            type(dependencies).__name__,
            dependencies.root,
            dependencies.stamp(),
            start.source.top,
            self._is_confined(),
        )
        cache = state / "installs" / digest
        cache.mkdir(parents=True, exist_ok=True)
        return cache

    def _load(self, folder: Path, start: InstalledDependencies) -> InstalledDependencies | None:
        """Return the finished install that a folder holds, if it holds one."""
        try:
            receipt = files.read_object(folder / _RECEIPT)
        except ForemanError:
            return None
        commit = folder.name
        if not receipt:  # there was nothing to install
            return InstalledDependencies(start.source, commit)
        downloads = None
        if receipt["downloads"]:
            downloads = Path(receipt["downloads"])
        checkout = CleanCheckout(folder, self._lender)
        source = InstalledCheckout(
            top=checkout.folder.top,
            others=OtherFiles(receipt["ignored"], receipt["untracked"]),
            aside=checkout.folder.aside,
            downloads=downloads,
        )
        return InstalledDependencies(source, commit)

    def _fits(
        self, dependencies: Dependencies, installed: InstalledDependencies, revision: Revision
    ) -> bool:
        try:
            changed = self.changed_paths(installed.commit, revision.commit)
        except ForemanError:  # git has collected that commit
            return False
        return not dependencies.are_outdated_by(installed.source, changed)

    def _install(
        self,
        wanted: Dependencies,
        users_source: InstalledCheckout,
        start: InstalledDependencies,
        revision: Revision,
        folder: Path,
        runner: Runner,
    ) -> None:
        """Check a revision out into `folder`, install there, and write the receipt."""
        checkout = CleanCheckout(folder, self._lender)
        git_access = checkout.reset(revision)
        # Read the manifests again: those of `wanted` may be a worker's, and these the user's.
        found = provisioning.find_dependencies(self._project, users_source, checkout.folder.top)
        dependencies = _find_counterpart(wanted, found)
        ready = ReadyFolder(
            project=self._project._replace(inside=wanted.root),
            folder=checkout.folder,
            layout=Layout(is_for_install=True),
            git=git_access,
            is_users_code=revision.is_users_code,
        )
        changed = self.changed_since(start, revision.commit)
        if dependencies and self._run_install(dependencies, start.source, changed, ready, runner):
            receipt = self._make_receipt(checkout, ready)
        else:
            logger.debug("%s: nothing to install for %s", type(wanted).__name__, revision.commit)
            trees.remove(folder)
            receipt = {}
        files.replace(folder / _RECEIPT, json.dumps(receipt), durable=False)

    def _make_receipt(self, checkout: CleanCheckout, ready: ReadyFolder) -> dict[str, object]:
        others = other_files(checkout.checkout.git)
        downloads = None
        if self._is_confined():
            downloads = str(ready.caches)
        return {
            "ignored": others.ignored,
            "untracked": _collapse_node_modules(others.untracked),
            "downloads": downloads,
        }

    def _run_install(
        self,
        dependencies: Dependencies,
        source: InstalledCheckout,
        changed: Sequence[str],
        ready: ReadyFolder,
        runner: Runner,
    ) -> bool:
        """Bring a copy of `source` up to date, and return whether anything was installed."""
        is_missing = source.is_users and not dependencies.are_installed()
        if not is_missing and not dependencies.are_outdated_by(source, changed):
            return False
        install = dependencies.install(source, changed)
        if not install:
            return False

        provisioning.provide(dependencies, source, changed, ready.folder, ready.layout)
        if install.unless:
            probe = self._run(install.unless, ready, Purpose.CHECK, runner.quiet())
            if probe["exit"] == 0:
                return False

        included = provisioning.copy_included_files(self._included, ready)
        outcome = self._run(install.command, ready, Purpose.SETUP, runner)
        # The install is kept for days, and the included files may be secrets.
        _remove_files(included, ready.folder.top)
        if outcome["exit"] != 0:
            raise InstallFailed(outcome)
        return True

    def _run(
        self, command: str, ready: ReadyFolder, purpose: Purpose, runner: Runner
    ) -> CheckOutcome:
        mechanism = self._get_mechanism()
        with open_command_context(ready, purpose, self._spec.allowances, mechanism) as context:
            return runner.run(command, context)


def _find_counterpart(wanted: Dependencies, found: Sequence[Dependencies]) -> Dependencies | None:
    """Return the first of `found` that has the same kind and root as `wanted`."""
    for dependencies in found:
        if type(dependencies) is type(wanted) and dependencies.root == wanted.root:
            return dependencies
    return None


def _remove_files(names: Sequence[str], top: str) -> None:
    for name in names:
        path = os.path.join(top, name)
        if trees.stays_inside(path, top):
            trees.remove(path)


def _collapse_node_modules(untracked: Sequence[str]) -> list[str]:
    """List each node_modules once. If the project doesn't ignore it, git lists it file by file."""
    collapsed = []
    for path in untracked:
        before, node_modules, _ = path.partition("node_modules")
        collapsed.append(before + node_modules)
    return list(dict.fromkeys(collapsed))


def remove_unused(shared_state: Path, moment: float) -> None:
    """Delete the installs and baselines that no job has used since `moment`."""
    for folder in (*shared_state.glob("installs/*/*"), *shared_state.glob("baselines/*")):
        with suppress(OSError):
            if folder.stat().st_mtime < moment:
                # The receipt goes first, so that a half-deleted install is never reused.
                (folder / _RECEIPT).unlink(missing_ok=True)
                trees.remove(folder)
