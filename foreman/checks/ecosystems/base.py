"""What a language tells the rest of `checks/`: where its tools live, and how it installs."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from foreman import files
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.errors import ForemanError
from foreman.git.checkouts import OtherFiles
from foreman.model.details import NOTHING
from foreman.system import credentials, paths

_TEST_AND_DOC_FOLDERS = ("test", "tests", "doc", "docs")
_PROSE_SUFFIXES = (".md", ".rst")
_CODE_SUFFIXES = (".py", ".so", ".js", ".cjs", ".mjs", ".ts")
_HOUSEKEEPING_FILE = (
    r"LICEN[CS]E.*|NOTICE|AUTHORS|CODEOWNERS|CHANGE(?:S|LOG).*|Dockerfile|eslint\.config\..*"
    r"|\.(?:git|editorconfig|prettier|eslint|docker|vscode|husky|pre-commit|circleci).*"
)


class InstalledCheckout(NamedTuple):
    """A checkout that has dependencies installed, which a job's folders can copy.

    It is either the user's own checkout, or one of ours in which we ran an install.
    """

    top: str
    others: OtherFiles  # its ignored and untracked files, among which the dependencies are
    aside: Path | None = None  # for one of ours, the folder beside it that the install could write
    downloads: Path | None = None  # the home folder that ours downloaded into, if not the user's

    @property
    def is_users(self) -> bool:
        return self.aside is None

    def resolve(self, name: str) -> str | None:
        """Return the real path of an entry.

        A worker's code may have run in a checkout of ours, so there a link that leads out is None.
        """
        path = os.path.realpath(os.path.join(self.top, name))
        if self.is_users or paths.is_within(path, self.top):
            return path
        return None


class InstallCommand(NamedTuple):
    """The shell command that brings a checkout's dependencies up to date."""

    command: str
    unless: str | None = None  # if this passes offline, there is nothing to install


class MissingDependency(NamedTuple):
    """Something that a check needs and that is not installed."""

    what: str
    fix: str  # the command that installs it


class Dependencies(ABC):
    """The dependencies of the project at `root`, a folder of the repository.

    In each method, `source` is the checkout whose install we start from, and `changed` lists the
    paths that have changed since that install.
    """

    def __init__(self, project: Project, root: str) -> None:
        self.project = project
        self.root = root

    @abstractmethod
    def are_installed(self) -> bool:
        """Return whether the user has them."""

    @abstractmethod
    def stamp(self) -> object:
        """Return a value that changes when the user installs or removes any."""

    def installed_at(self) -> float | None:
        """Return when the user last installed any, if a later change can outdate them unseen."""
        return None

    @abstractmethod
    def install_inputs(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        """List those of the changed paths that call for an install."""

    def are_outdated_by(self, source: InstalledCheckout, changed: Sequence[str]) -> bool:
        """Return whether the changed paths call for an install or a build."""
        if not changed:
            return False
        if self.install_inputs(source, changed):
            return True
        return bool(self.stale_files(source, changed))

    @abstractmethod
    def install(self, source: InstalledCheckout, changed: Sequence[str]) -> InstallCommand | None:
        """Return the command that updates a copy of `source`, if the tool for that is here."""

    @abstractmethod
    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        """Make the dependencies of `source` usable in a folder, with the folder's own code."""

    @abstractmethod
    def find_missing(self, output: str) -> MissingDependency | None:
        """Find a declared dependency that a failed check lacked."""

    def built_files(self, source: InstalledCheckout) -> list[str]:
        """List what an install or a build left among the sources."""
        return []

    def stale_files(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        """List those of `built_files` that were made from the changed paths."""
        return []

    def routes(self, variables: Mapping[str, str]) -> list[str]:
        """Describe each way in which a check would still get the user's code."""
        return []


class Ecosystem(NamedTuple):
    """A language's tools. Every path is a name in the home folder."""

    # Finds its projects. The arguments are the project, the user's checkout and the checked tree.
    find: Callable[[Project, InstalledCheckout, str], Sequence[Dependencies]]
    # Lists the folders of a checkout that hold dependencies.
    installed_folders: Callable[[InstalledCheckout], list[str]] | None = None
    # By a manifest's name, a function that returns the part of its text that an install reads.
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
    """Turn a path from the folder `root` into a path from the top of the checkout."""
    return os.path.normpath(os.path.join(root, name))


def is_under(path: str, root: str) -> bool:
    """Return whether a path is `root` or lies in it. Both start at the top, which is "."."""
    return root == "." or paths.is_within(path, root)


def parent_of(path: str) -> str:
    """Return the folder that holds a relative path. The top is "."."""
    return os.path.dirname(path) or "."


def folders_above(path: str) -> list[str]:
    """List a relative path's folders, from the nearest to the top."""
    return [str(parent) for parent in PurePosixPath(path).parents]


def has_any_file(folder: str, names: Iterable[str]) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in names)


def find_roots(markers: Sequence[str], project: Project, tree: str) -> list[str]:
    """For each folder that the job's commands run in, find the nearest with one of these files."""
    roots = []
    for folder in project.working_folders:
        for candidate in (folder, *folders_above(folder)):
            if has_any_file(os.path.join(tree, candidate), markers):
                roots.append(candidate)
                break
    return list(dict.fromkeys(roots))


def is_test_or_prose(path: str, *, package_folder: str) -> bool:
    """Return whether no build of a package is made from this file."""
    path = os.path.relpath(path, package_folder)
    first_part, _, _ = path.partition("/")
    name = os.path.basename(path)
    if first_part in _TEST_AND_DOC_FOLDERS or first_part.startswith("test_"):
        return True
    if name.endswith(_PROSE_SUFFIXES):
        return True
    if re.fullmatch(_HOUSEKEEPING_FILE, first_part):
        return True
    return "__tests__/" in path or ".test." in name or ".spec." in name


def code_entries(folder: str) -> list[str]:
    """List what may be code in another project of the user's, and not its .env or .git."""
    entries = []
    for name in list_folder(folder):
        if name.startswith("."):
            continue
        path = os.path.join(folder, name)
        is_code = os.path.isdir(path) or name.endswith(_CODE_SUFFIXES)
        if is_code or not credentials.is_secret_name(name):
            entries.append(path)
    return entries


def read_manifest(*parts: str | Path) -> str:
    """Return a file's text, or "" if it can't be read. Its own tool will say what is wrong."""
    try:
        content = files.read_bytes(Path(*parts))
    except ForemanError:
        return ""
    return content.decode("utf-8-sig", errors="replace")


def list_folder(folder: str | Path) -> list[str]:
    """Return the sorted names in a folder, or none if it can't be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
