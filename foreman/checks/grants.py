"""Decide what one command in a ready folder gets: its variables, its home and its rights."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import lru_cache
from pathlib import Path

from foreman.checks import commands, home, relocation, toolchains, variables
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import read_manifest
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.runner import CommandContext
from foreman.errors import ForemanError
from foreman.model.check_spec import Allowances
from foreman.system import credentials, paths, trees

logger = logging.getLogger(__name__)

# It is often a link to a file under /run, which is hidden.
_RESOLVER_CONFIG = "/etc/resolv.conf"
_SETTINGS_THAT_NAME_FILES = ("cafile", "cainfo", "cert", "find-links", "file://", "directory")


class Purpose(Enum):
    """What a command is run for. A set-up gets the network and the registries; a check does not."""

    CHECK = "check"
    SETUP = "set-up"  # or an install


@contextmanager
def open_command_context(
    ready: ReadyFolder, purpose: Purpose, allowances: Allowances, mechanism: Mechanism
) -> Iterator[CommandContext]:
    """Yield the context for one command. Its private home is filled until the block ends."""
    logger.debug(
        "starting a %s (confinement: %s, user's own code: %s)",
        purpose.value,
        mechanism.name,
        ready.is_users_code,
    )
    folder_variables = ready.variables(allowances)
    if purpose is Purpose.CHECK:
        folder_variables |= ready.layout.no_install_variables

    if mechanism is UNCONFINED:
        if purpose is Purpose.CHECK:
            folder_variables |= variables.for_our_stores(ready.layout)
        yield CommandContext(ready.cwd, folder_variables)
        return

    grants = _Grants(ready, variables.for_confinement(folder_variables, ready.home, allowances))
    if purpose is Purpose.CHECK:
        grants.add_for_check(allowances)
    else:
        grants.add_for_setup()
    grants.add_allowances(allowances)
    with home.populate(ready.home, links=grants.home_links, texts=grants.home_files):
        yield CommandContext(ready.cwd, grants.variables, mechanism, grants.policy())


class _Grants:
    """Collects what one confined command may reach. It starts with what every command gets."""

    def __init__(self, ready: ReadyFolder, confined_variables: dict[str, str]) -> None:
        self._ready = ready
        self.variables = confined_variables
        # What goes into the private home, by name: the targets of links, and the texts of files.
        self.home_links = toolchains.named_toolchains()
        self.home_files = {".gitconfig": ready.git.user_config}
        self._readable = [*_tools_for(ready), *ready.git.readable]
        self._writable = [ready.folder.top, str(ready.folder.aside)]
        self._has_network = False
        for ecosystem in ECOSYSTEMS:
            self._add_caches(ecosystem.build_caches)

    def add_for_check(self, allowances: Allowances) -> None:
        """Add the downloaded packages, and build settings without their credentials."""
        layout = self._ready.layout
        self.home_links |= toolchains.stores()
        self.home_links |= layout.stores
        self._add_settings(toolchains.build_settings(), with_credentials=False)
        if not allowances.network:
            self.variables |= layout.offline_variables

    def add_for_setup(self) -> None:
        """Add the network and the registries' settings. Only the user's own code gets tokens."""
        ready = self._ready
        self._has_network = True
        self.variables |= variables.expand_home(ready.layout.setup_variables, ready.home)
        for ecosystem in ECOSYSTEMS:
            self._add_caches(ecosystem.download_caches)

        settings = toolchains.install_settings() | toolchains.build_settings()
        self._add_settings(settings, with_credentials=ready.is_users_code)
        settings_paths = [*settings.values(), os.path.join(ready.cwd, ".npmrc")]
        text = "\n".join(read_manifest(path) for path in settings_paths)
        self.variables |= variables.for_registries(text, with_credentials=ready.is_users_code)

    def add_allowances(self, allowances: Allowances) -> None:
        """Add what the user opened with --check-allow."""
        if allowances.network:
            self._has_network = True
        self._link_opened_paths(allowances)
        for path in allowances.readable:
            self._readable += [path, os.path.realpath(path)]
        for path in allowances.writable:
            self._writable += [path, os.path.realpath(path)]

    def policy(self) -> Policy:
        """Return the rights that have been collected."""
        ready = self._ready
        private_folders = toolchains.user_home().private_folders
        readable = list(self._readable)
        if self._has_network:
            readable.append(os.path.realpath(_RESOLVER_CONFIG))
        return Policy(
            hidden=[*private_folders, *ready.project.checkouts, *ready.git.hidden],
            readable=readable,
            writable=self._writable,
            protected=ready.git.protected,
            network=self._has_network,
            listable=ready.layout.listable,
        )

    def _add_settings(self, settings: dict[str, str], *, with_credentials: bool) -> None:
        """Put settings files into the private home, and open the files that they name."""
        for name, path in settings.items():
            text = credentials.without_credentials(read_manifest(path))
            if with_credentials:  # a link, so that no token is written to the folder
                self.home_links[name] = path
                self._readable += [path, os.path.realpath(path)]
            else:
                self.home_files[name] = text
            self._readable += _files_named_in_settings(text)

    def _add_caches(self, names: Sequence[str]) -> None:
        """Link caches into the private home.

        The user's own code fills the project's caches. A worker's code gets copies of them.
        """
        ready = self._ready
        for name in names:
            cache = ready.caches / name
            self.home_links[name] = str(cache)
            if ready.is_users_code:
                cache.mkdir(parents=True, exist_ok=True)
                self._writable.append(str(cache))
            elif not cache.is_dir():
                shared_cache = ready.project.shared_state / "caches" / name
                _copy_cache(shared_cache, ready.folder.aside, name)

    def _link_opened_paths(self, allowances: Allowances) -> None:
        """Let each opened path in the user's home be found under its name in the private home."""
        user_home = toolchains.user_home()
        for path in allowances.paths:
            name = user_home.name_of(path)
            if name is None or not os.path.exists(path):
                continue
            if path in allowances.writable:
                # Links of ours inside it would keep writes from reaching the user's folder.
                self._remove_links_within(name)
            self.home_links[name] = path

    def _remove_links_within(self, folder: str) -> None:
        for name in list(self.home_links):
            if paths.is_within(name, folder):
                del self.home_links[name]


def _tools_for(ready: ReadyFolder) -> list[str]:
    """List the tools that a folder's commands may need, outside the user's checkout."""
    project = ready.project
    programs = []
    for command in project.commands:
        programs += commands.programs_of(command)
    tools = [
        *_users_toolchains(project, ready.folder),
        *toolchains.needed_by([*programs, *ready.layout.readable]),
    ]
    return [path for path in tools if not project.is_in_checkout(path)]


@lru_cache(maxsize=64)
def _users_toolchains(project: Project, folder: Folder) -> list[str]:
    """List what the programs on the user's PATH need.

    `folder` is only part of the cache key, so that a long-lived process still sees new tools.
    """
    # The folder's own PATH entries are left out: its code could point a link in them anywhere.
    search_path = [entry for entry in os.get_exec_path() if not project.is_in_checkout(entry)]
    return toolchains.readable_paths({**os.environ, "PATH": os.pathsep.join(search_path)})


def _files_named_in_settings(text: str) -> list[str]:
    """List the certificates and local package folders that a settings file names."""
    found = []
    for line in text.splitlines():
        if not any(setting in line for setting in _SETTINGS_THAT_NAME_FILES):
            continue
        for path in relocation.paths_in(line):
            if os.path.isabs(path) and not paths.contains_home(path):
                found.append(path)
    return found


def _copy_cache(shared_cache: Path, aside: Path, name: str) -> None:
    cache = trees.make_room(aside, f"caches/{name}")
    if shared_cache.is_dir() and os.listdir(shared_cache):
        with suppress(ForemanError):  # a baseline may be changing it; part of a cache will do
            trees.copy(shared_cache, cache)
    cache.mkdir(exist_ok=True)
