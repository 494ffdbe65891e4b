"""Installing dependencies once, in a checkout of our own, from which a job's folders copy them.

An install is kept under its commit, and serves every commit that changed nothing that it read.
"""

import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.checks import relocation, staleness
from foreman.checks.confinement.policy import UNCONFINED, Mechanism
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, Source
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project, short_digest
from foreman.checks.ready_folder import GitAccess, Purpose, ReadyFolder, open_command_context
from foreman.checks.runner import Runner
from foreman.errors import ForemanError
from foreman.git import worktree_include
from foreman.git.checkouts import Checkout, OtherFiles, other_files
from foreman.git.command import Git
from foreman.git.lending import Lender
from foreman.model.check_spec import CheckSpec
from foreman.model.details import NOTHING, CheckOutcome
from foreman.system import trees

_KEPT_SECONDS = 7 * 24 * 3600
_RECEIPT = "receipt.json"


class Revision(NamedTuple):
    commit: str
    submodules: Mapping[str, str] = NOTHING
    is_users_code: bool = False


class InstalledDependencies(NamedTuple):
    """Where a folder's dependencies come from."""

    source: Source
    commit: str  # what they were installed for
    missed: Sequence[str] = ()  # the paths in which they are behind even that


class InstallFailed(Exception):
    def __init__(self, outcome: CheckOutcome) -> None:
        self.outcome = outcome


def find_dependencies(project: Project, users: Source, tree: str) -> list[Dependencies]:
    return [one for ecosystem in ECOSYSTEMS for one in ecosystem.find(project, users, tree)]


def provide(
    dependencies: Dependencies,
    source: Source,
    changed: Sequence[str],
    folder: Folder,
    layout: Layout,
) -> None:
    """Give a folder the dependencies of `source`, and those of its builds that are not stale."""
    dependencies.provide(source, folder, layout)
    if source.aside and source.downloads and source.downloads.is_relative_to(source.aside):
        layout.readable.append(str(source.aside))  # links below it are a worker's to bend
    else:
        layout.readable += layout.stores.values()
    if folder.top == dependencies.project.top:
        return
    stale = dependencies.stale_files(source, changed)
    for name in dependencies.built_files(source):
        if relocation.is_free(folder.top, name):
            layout.built.append(name)
            if name not in stale and trees.stays_inside(f"{source.top}/{name}", source.top):
                relocation.copy_generated(source.top, folder.top, name)


def copy_included_files(included: Sequence[str], ready: ReadyFolder) -> list[str]:
    """Copy the files of `.worktreeinclude` that are no dependency or build, and list them."""
    provided = tuple(f"{path}/" for path in (*ready.layout.placed, *ready.layout.built))
    wanted = [path for path in included if not f"{path}/".startswith(provided)]
    worktree_include.copy_files(ready.project.top, ready.folder.top, wanted)
    return wanted


class CleanCheckout:
    """A place for one checkout of ours."""

    def __init__(self, path: Path, lender: Lender) -> None:
        self.path = path
        self.folder = Folder(str(path / "tree"), path / "aside")
        self.checkout = Checkout(lender, self.folder.top, path / "index")
        self._lender = lender

    def reset(self, revision: Revision) -> GitAccess:
        trees.make_room(self.path, "aside").mkdir()
        borrowed = self.checkout.reset(revision.commit, revision.submodules)
        return GitAccess(
            readable=borrowed,
            hidden=[self._lender.common_dir],
            user_config=self._lender.config("user", "init"),
        )


class Installer:
    def __init__(
        self,
        project: Project,
        spec: CheckSpec,
        mechanism: Callable[[], Mechanism],
        lender: Lender,
        jobs_own: Path,
        included: Sequence[str],
    ) -> None:
        self._project = project
        self._spec = spec
        self._mechanism = mechanism
        self._lender = lender
        self._jobs_own = jobs_own
        self._included = included
        self._failures: dict[Path, CheckOutcome] = {}
        self._changes: dict[tuple[str, str], list[str]] = {}

    def changed_paths(self, before: str, after: str) -> list[str]:
        if (before, after) not in self._changes:
            git = Git(self._project.top)
            self._changes[before, after] = staleness.changed_paths(git, before, after)
        return self._changes[before, after]

    def changed_since(self, supply: InstalledDependencies, commit: str) -> list[str]:
        return [*supply.missed, *self.changed_paths(supply.commit, commit)]

    def supply_for(
        self,
        dependencies: Dependencies,
        users: Source,
        start: InstalledDependencies,
        revision: Revision,
        runner: Runner,
    ) -> InstalledDependencies:
        """Return dependencies that fit a revision, installing on a copy of `start` if none do."""
        shared = self._shelf(self._project.shared_state, dependencies, start)
        shelf = shared
        if not revision.is_users_code:  # what a worker's code installs serves no other job
            shelf = self._shelf(self._jobs_own, dependencies, start)
        with runner.lock(shelf):
            for place in (*shared.iterdir(), *shelf.iterdir()):
                kept = self._kept_in(place, start)
                if kept and self._fits(dependencies, kept, revision):
                    os.utime(place)
                    return kept
            place = shelf / revision.commit
            if place in self._failures:
                raise InstallFailed(self._failures[place])
            try:
                self._install(dependencies, users, start, revision, place, runner)
            except BaseException as error:
                trees.remove(place)
                if isinstance(error, InstallFailed):
                    self._failures[place] = error.outcome
                raise
        remove_unused(self._project.shared_state, time.time() - _KEPT_SECONDS)
        return self._kept_in(place, start) or start

    def works_on(
        self,
        base: Revision,
        dependencies: Dependencies,
        users: Source,
        start: InstalledDependencies,
        runner: Runner,
    ) -> bool:
        """Whether an install passes on the base, with the rights that a worker's code gets."""
        place = self._jobs_own / "control"
        try:
            self._install(
                dependencies, users, start, base._replace(is_users_code=False), place, runner
            )
        except InstallFailed:
            return False
        finally:
            trees.remove(place)
        return True

    def _shelf(self, owner: Path, dependencies: Dependencies, start: InstalledDependencies) -> Path:
        kind = type(dependencies).__name__
        is_confined = self._mechanism() is not UNCONFINED
        facts = (kind, dependencies.root, dependencies.stamp(), start.source.top, is_confined)
        shelf = owner / "installs" / short_digest(*facts)
        shelf.mkdir(parents=True, exist_ok=True)
        return shelf

    def _kept_in(self, place: Path, start: InstalledDependencies) -> InstalledDependencies | None:
        try:
            receipt = files.read_object(place / _RECEIPT)
        except ForemanError:
            return None
        if not receipt:  # there was nothing to install
            return InstalledDependencies(start.source, place.name)
        folder = CleanCheckout(place, self._lender).folder
        source = Source(
            top=folder.top,
            others=OtherFiles(receipt["ignored"], receipt["untracked"]),
            aside=folder.aside,
            downloads=Path(receipt["downloads"]) if receipt["downloads"] else None,
        )
        return InstalledDependencies(source, place.name)

    def _fits(
        self, dependencies: Dependencies, kept: InstalledDependencies, revision: Revision
    ) -> bool:
        try:
            changed = self.changed_paths(kept.commit, revision.commit)
        except ForemanError:  # git has collected that commit
            return False
        return not dependencies.outdated_by(kept.source, changed)

    def _install(
        self,
        wanted: Dependencies,
        users: Source,
        start: InstalledDependencies,
        revision: Revision,
        place: Path,
        runner: Runner,
    ) -> None:
        slot = CleanCheckout(place, self._lender)
        git = slot.reset(revision)
        # Read the manifests again: those of `wanted` may be a worker's, and these the user's.
        found = find_dependencies(self._project, users, slot.folder.top)
        same = [one for one in found if (type(one), one.root) == (type(wanted), wanted.root)]
        project = self._project._replace(inside=wanted.root)
        layout = Layout(is_for_install=True)
        ready = ReadyFolder(project, slot.folder, layout, git, revision.is_users_code)
        changed = self.changed_since(start, revision.commit)
        receipt = {}
        if same and self._run_install(same[0], start.source, changed, ready, runner):
            others = other_files(slot.checkout.git)
            downloads = str(ready.caches) if self._mechanism() is not UNCONFINED else None
            receipt = {
                "ignored": others.ignored,
                "untracked": _without_package_files(others.untracked),
                "downloads": downloads,
            }
        else:
            trees.remove(place)
        files.replace(place / _RECEIPT, json.dumps(receipt), durable=False)

    def _run_install(
        self,
        dependencies: Dependencies,
        source: Source,
        changed: Sequence[str],
        ready: ReadyFolder,
        runner: Runner,
    ) -> bool:
        """Return whether anything was installed."""
        is_missing = source.is_users and not dependencies.are_installed()
        if not (is_missing or dependencies.outdated_by(source, changed)):
            return False
        install = dependencies.install(source, changed)
        if not install:
            return False
        provide(dependencies, source, changed, ready.folder, ready.layout)
        if install.unless:
            quiet = runner.quiet()
            if self._run(install.unless, ready, Purpose.CHECK, quiet)["exit"] == 0:
                return False
        included = copy_included_files(self._included, ready)
        outcome = self._run(install.command, ready, Purpose.SETUP, runner)
        for name in included:  # the install is kept for days, and these may be secrets
            path = os.path.join(ready.folder.top, name)
            if trees.stays_inside(path, ready.folder.top):
                trees.remove(path)
        if outcome["exit"] != 0:
            raise InstallFailed(outcome)
        return True

    def _run(
        self, command: str, ready: ReadyFolder, purpose: Purpose, runner: Runner
    ) -> CheckOutcome:
        with open_command_context(ready, purpose, self._spec.allowances, self._mechanism()) as site:
            return runner.run(command, site)


def _without_package_files(untracked: Sequence[str]) -> list[str]:
    """A dependency folder that the project doesn't ignore is listed file by file."""
    return list(dict.fromkeys("".join(path.partition("node_modules")[:2]) for path in untracked))


def remove_unused(shared_state: Path, moment: float) -> None:
    """Delete the installs and baselines that no job has used since `moment`."""
    for place in (*shared_state.glob("installs/*/*"), *shared_state.glob("baselines/*")):
        with suppress(OSError):
            if place.stat().st_mtime < moment:
                (place / _RECEIPT).unlink(missing_ok=True)
                trees.remove(place)
