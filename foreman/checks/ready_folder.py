"""What one command in a ready folder gets: its variables, its home folder and its rights."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from foreman.checks import commands, home, relocation, toolchains, variables
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, is_under, read_manifest
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.runner import Site
from foreman.errors import ForemanError
from foreman.model.check_spec import Allowances
from foreman.system import credentials, paths, trees

# A resolver's file often lies under /run, which is hidden.
_RESOLVER = "/etc/resolv.conf"
_SETTINGS_THAT_NAME_FILES = ("cafile", "cainfo", "cert", "find-links", "file://", "directory")


class Purpose(Enum):
    CHECK = "check"
    SETUP = "set-up"  # or an install


class GitAccess(NamedTuple):
    """What git needs in order to work in a folder."""

    readable: Sequence[str] = ()
    protected: Sequence[str] = ()
    hidden: Sequence[str] = ()
    user_config: str = ""


class ReadyFolder(NamedTuple):
    """A checkout with its dependencies."""

    project: Project
    folder: Folder
    layout: Layout
    git: GitAccess
    # No worker wrote any of it, so it may have registry tokens and fill the project's caches.
    is_users_code: bool
    dependencies: Sequence[Dependencies] = ()
    users_ignored: Sequence[str] = ()  # what git ignores in the user's checkout

    @property
    def cwd(self) -> str:
        return os.path.normpath(os.path.join(self.folder.top, self.project.inside))

    @property
    def home(self) -> Path:
        return self.folder.aside / "home"

    @property
    def caches(self) -> Path:
        if self.is_users_code:
            return self.project.shared_state / "caches"
        return self.folder.aside / "caches"

    def repoint_command(self, command: str) -> str:
        """Make a command that calls a program of the user's environment call the copy's."""
        moved = self.layout.moved_environments
        plain = {old: new for old, new in moved.items() if shlex.quote(new) == new}
        repointed = relocation.Moves(plain).in_text(command)
        start = commands.folder_of(command, self.project.inside)
        for folder, programs in self.layout.programs_by_folder.items():
            if folder != "." and is_under(start, folder):
                return f'PATH={shlex.quote(programs)}:"$PATH"; {repointed}'
        return repointed

    def variables(self, allowances: Allowances) -> dict[str, str]:
        return variables.for_folder(self.project, self.folder, self.layout, allowances)


@contextmanager
def open_command_context(
    ready: ReadyFolder, purpose: Purpose, allowances: Allowances, mechanism: Mechanism
) -> Iterator[Site]:
    given = ready.variables(allowances)
    if purpose is Purpose.CHECK:
        given |= ready.layout.no_install_variables
    if mechanism is UNCONFINED:
        if purpose is Purpose.CHECK:
            given |= variables.for_our_stores(ready.layout)
        yield Site(ready.cwd, given)
        return
    grants = _Grants(ready, variables.for_confinement(given, ready.home, allowances))
    if purpose is Purpose.CHECK:
        grants.add_for_check(allowances)
    else:
        grants.add_for_setup()
    grants.add_allowances(allowances)
    with home.populate(ready.home, grants.links, grants.texts):
        yield Site(ready.cwd, grants.variables, mechanism, grants.policy())


class _Grants:
    """Collects what one confined command may reach."""

    def __init__(self, ready: ReadyFolder, confined_variables: dict[str, str]) -> None:
        self._ready = ready
        self.variables = confined_variables
        self.links = toolchains.named_toolchains()
        self.texts = {".gitconfig": ready.git.user_config}
        self._readable = [*self._tools(), *ready.git.readable]
        self._writable = [ready.folder.top, str(ready.folder.aside)]
        self._network = False
        self._add_caches([name for ecosystem in ECOSYSTEMS for name in ecosystem.build_caches])

    def _tools(self) -> list[str]:
        ready = self._ready
        written = ready.project.commands
        programs = [program for command in written for program in commands.programs_of(command)]
        found = [
            *_users_toolchains(ready.project, ready.folder),
            *toolchains.needed_by([*programs, *ready.layout.readable]),
        ]
        return [path for path in found if not ready.project.is_in_checkout(path)]

    def add_for_check(self, allowances: Allowances) -> None:
        layout = self._ready.layout
        self.links |= toolchains.stores() | layout.stores
        self._add_settings(toolchains.build_settings(), with_credentials=False)
        if not allowances.network:
            self.variables |= layout.offline_variables

    def add_for_setup(self) -> None:
        self._network = True
        self.variables |= variables.expand_home(
            self._ready.layout.setup_variables, self._ready.home
        )
        self._add_caches([name for ecosystem in ECOSYSTEMS for name in ecosystem.download_caches])
        names = [name for ecosystem in ECOSYSTEMS for name in ecosystem.install_settings]
        settings = toolchains.locate_existing(names) | toolchains.build_settings()
        is_trusted = self._ready.is_users_code
        self._add_settings(settings, with_credentials=is_trusted)
        own_npmrc = os.path.join(self._ready.cwd, ".npmrc")
        text = "\n".join(map(read_manifest, [*settings.values(), own_npmrc]))
        self.variables |= variables.for_registries(text, with_credentials=is_trusted)

    def _add_settings(self, settings: dict[str, str], *, with_credentials: bool) -> None:
        for name, path in settings.items():
            text = credentials.without_credentials(read_manifest(path))
            if with_credentials:  # a link, so that no token is written to the folder
                self.links[name] = path
                self._readable += [path, os.path.realpath(path)]
            else:
                self.texts[name] = text
            for line in text.splitlines():
                if any(word in line for word in _SETTINGS_THAT_NAME_FILES):
                    self._readable += filter(_is_narrow, relocation.paths_in(line))

    def _add_caches(self, names: Sequence[str]) -> None:
        """The user's own code fills the project's caches. A worker's code gets copies of them."""
        ready = self._ready
        for name in names:
            cache = ready.caches / name
            self.links[name] = str(cache)
            if ready.is_users_code:
                cache.mkdir(parents=True, exist_ok=True)
                self._writable.append(str(cache))
            elif not cache.is_dir():
                _seed(ready.project.shared_state / "caches" / name, ready.folder.aside, name)

    def add_allowances(self, allowances: Allowances) -> None:
        self._network = self._network or allowances.network
        user_home = toolchains.user_home()
        for path in allowances.paths:
            name = user_home.name_of(path)
            if name is None or not os.path.exists(path):
                continue
            if path in allowances.writable:
                inner = [link for link in self.links if paths.is_within(link, name)]
                self.links = {link: to for link, to in self.links.items() if link not in inner}
            self.links[name] = path
        for path in allowances.readable:
            self._readable += [path, os.path.realpath(path)]
        for path in allowances.writable:
            self._writable += [path, os.path.realpath(path)]

    def policy(self) -> Policy:
        ready = self._ready
        hidden = [*toolchains.user_home().private_folders, *ready.project.checkouts]
        readable = list(self._readable)
        if self._network:
            readable.append(os.path.realpath(_RESOLVER))
        return Policy(
            hidden=[*hidden, *ready.git.hidden],
            readable=readable,
            writable=self._writable,
            protected=ready.git.protected,
            network=self._network,
            listable=ready.layout.listable,
        )


@lru_cache(maxsize=64)
def _users_toolchains(project: Project, folder: Folder) -> list[str]:
    """Search once for each folder, so that a long-lived process still sees new tools."""
    # The folder's own PATH entries are left out: its code could point a link in them anywhere.
    search_path = [one for one in os.get_exec_path() if not project.is_in_checkout(one)]
    return toolchains.readable_paths({**os.environ, "PATH": os.pathsep.join(search_path)})


def _is_narrow(path: str) -> bool:
    return os.path.isabs(path) and not paths.contains_home(path)


def _seed(shared: Path, aside: Path, name: str) -> None:
    cache = trees.make_room(aside, f"caches/{name}")
    if shared.is_dir() and os.listdir(shared):
        with suppress(ForemanError):  # a baseline may be changing it; part of a cache will do
            trees.copy(shared, cache)
    cache.mkdir(exist_ok=True)
