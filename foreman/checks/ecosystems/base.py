"""What a language tells the rest of `checks/`: where its tools live, and how it installs."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from foreman import files
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.errors import ForemanError
from foreman.git.checkouts import OtherFiles
from foreman.model.details import NOTHING
from foreman.system import credentials, paths

_TEST_FOLDERS = frozenset({"test", "tests", "doc", "docs"})
_PROSE = (".md", ".rst")
_HOUSEKEEPING = re.compile(
    r"LICEN[CS]E.*|NOTICE|AUTHORS|CODEOWNERS|CHANGE(?:S|LOG).*|Dockerfile|eslint\.config\..*"
    r"|\.(?:git|editorconfig|prettier|eslint|docker|vscode|husky|pre-commit|circleci).*"
)
_CODE = (".py", ".so", ".js", ".cjs", ".mjs", ".ts")


class Source(NamedTuple):
    """A checkout with dependencies installed for it: the user's, or one that we installed in."""

    top: str
    others: OtherFiles
    aside: Path | None = None  # only ours has one
    downloads: Path | None = None  # the home folder that ours downloaded into, if not the user's

    @property
    def is_users(self) -> bool:
        return self.aside is None

    @property
    def entries(self) -> list[str]:
        return [*self.others.ignored, *self.others.untracked]

    def resolve(self, name: str) -> str | None:
        """Return where an entry really is. In ours a worker's code may have run: links are void."""
        path = os.path.realpath(os.path.join(self.top, name))
        if self.is_users or paths.is_within(path, self.top):
            return path
        return None


class Install(NamedTuple):
    command: str
    unless: str | None = None  # if this passes offline, there is nothing to install


class Missing(NamedTuple):
    """Something that a check needs and that is not installed."""

    what: str
    fix: str


class Dependencies(ABC):
    """The dependencies of the project at `root`, a folder of the repository."""

    def __init__(self, project: Project, root: str) -> None:
        self.project = project
        self.root = root

    @abstractmethod
    def are_installed(self) -> bool:
        """Whether the user has them."""

    @abstractmethod
    def stamp(self) -> object:
        """Return a value that changes when the user installs or removes any."""

    def installed_at(self) -> float | None:
        """Return when the user last installed any, if a later change can outdate them unseen."""
        return None

    @abstractmethod
    def install_inputs(self, source: Source, changed: Sequence[str]) -> list[str]:
        """List those of the changed paths that call for an install."""

    def outdated_by(self, source: Source, changed: Sequence[str]) -> bool:
        if not changed:
            return False
        return bool(self.install_inputs(source, changed) or self.stale_files(source, changed))

    @abstractmethod
    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        """Return how to bring a copy of `source` up to date, if the tool for that is here."""

    @abstractmethod
    def provide(self, source: Source, folder: Folder, layout: Layout) -> None:
        """Give a folder those of `source`, resolving to the folder's own code."""

    @abstractmethod
    def missing_in(self, output: str) -> Missing | None:
        """Find a declared dependency that a failed check lacked."""

    def built_files(self, source: Source) -> list[str]:
        """List what an install or a build left among the sources."""
        return []

    def stale_files(self, source: Source, changed: Sequence[str]) -> list[str]:
        """List those of `built_files` that were made from the changed paths."""
        return []

    def routes(self, variables: Mapping[str, str]) -> list[str]:
        """Describe each way in which a check would still get the user's code."""
        return []


class Ecosystem(NamedTuple):
    """A language's tools. Every path is a name in the home folder."""

    find: Callable[[Project, Source, str], Sequence[Dependencies]]  # the last is the checked tree
    installed_folders: Callable[[Source], list[str]] | None = None
    # By a manifest's name, what gives the part of its text that an install depends on.
    manifest_readers: Mapping[str, Callable[[str], object]] = NOTHING
    toolchains: Sequence[str] = ()  # programs and their libraries, with no credential
    stores: Mapping[str, str] = NOTHING  # packages that are used where they lie, and their variable
    download_caches: Sequence[str] = ()
    build_caches: Sequence[str] = ()  # only those that go by content, never by time
    install_settings: Sequence[str] = ()
    build_settings: Sequence[str] = ()  # checks need these too
    moved_by: Mapping[str, str] = NOTHING  # the variable that puts such a name elsewhere
    registry_variables: Sequence[str] = ()  # prefixes
    path_variables: Sequence[str] = ()  # those that name tools or their files
    confined_variables: Mapping[str, str] = NOTHING  # a leading ~ is the private home


def from_top(root: str, name: str) -> str:
    return os.path.normpath(os.path.join(root, name))


def is_under(path: str, root: str) -> bool:
    return root == "." or paths.is_within(path, root)


def folders_above(path: str) -> list[str]:
    """List a relative path's folders, from the nearest to the top."""
    return [str(parent) for parent in PurePosixPath(path).parents]


def roots_with(markers: Iterable[str], project: Project, tree: str) -> list[str]:
    """For each folder that the job's commands run in, find the nearest with one of these files."""
    roots = []
    for folder in project.working_folders:
        for candidate in (folder, *folders_above(folder)):
            if any(os.path.isfile(os.path.join(tree, candidate, name)) for name in markers):
                roots.append(candidate)
                break
    return list(dict.fromkeys(roots))


def is_test_or_prose(path: str) -> bool:
    """Whether no build is made from this file. The path starts at its package's folder."""
    first, _, _ = path.partition("/")
    name = os.path.basename(path)
    if first in _TEST_FOLDERS or first.startswith("test_") or name.endswith(_PROSE):
        return True
    if _HOUSEKEEPING.fullmatch(first):
        return True
    return "__tests__/" in path or ".test." in name or ".spec." in name


def unhidden_entries(folder: str) -> list[str]:
    """List what may be code in another project of the user's, and not its .env or .git."""
    entries = []
    for name in listing(folder):
        path = os.path.join(folder, name)
        is_code = os.path.isdir(path) or name.endswith(_CODE)
        if not name.startswith(".") and (is_code or not credentials.is_secret_name(name)):
            entries.append(path)
    return entries


def read_manifest(*parts: str | Path) -> str:
    """A manifest that can't be read declares nothing; its own tool will say what is wrong."""
    with suppress(ForemanError):
        return files.read_bytes(Path(*parts)).decode("utf-8-sig", errors="replace")
    return ""


def listing(folder: str | Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []
