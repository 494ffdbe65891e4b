"""Find the tools that a sandbox must show although they lie among the user's private files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import read_manifest
from foreman.checks.ecosystems.python.environments import is_conda
from foreman.checks.home import UserHome
from foreman.checks.project import is_within_any
from foreman.system import credentials, paths

# Version managers that serve several languages, and languages that need nothing else from us.
_OTHER_TOOLCHAINS = (
    ".local/bin",
    ".asdf",
    ".tool-versions",
    ".local/share/mise",
    ".nix-profile",
    ".rbenv",
    ".rvm",
    ".sdkman/candidates",
)
_OTHER_PATH_VARIABLES = ("JAVA_HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_SYSTEM_PROGRAM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_PROGRAM_FOLDER_NAMES = ("bin", "shims", "condabin")
# Each of these shows that a folder is one tool's installation and nothing else.
_INSTALLATION_MARKERS = ("pyvenv.cfg", "pkg/tool", "lib/jvm.cfg")
# Of any other folder that holds programs, only these parts are shown.
_INSTALLATION_PARTS = (
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "versions",
    "installs",
    "conda-meta",
    "ssl/cacert.pem",
)
# Between the items of a variable such as GOPROXY, which mixes paths, URLs and keywords.
_ITEM_SEPARATOR = r"[ ,|]+(?=/|file:|https?:|direct|off)"
_MAX_LINK_HOPS = 8


def user_home() -> UserHome:
    """Return the user's home folder, aware of the variables that move any language's files."""
    moved_by: dict[str, str] = {}
    for ecosystem in ECOSYSTEMS:
        moved_by.update(ecosystem.moved_by)
    return UserHome(moved_by)


def locate_existing(names: Iterable[str]) -> dict[str, str]:
    """Map names in the home folder to their real places, leaving out those that don't exist."""
    home = user_home()
    found = {}
    for name in names:
        path = home.locate(name)
        if os.path.exists(path):
            found[name] = path
    return found


def named_toolchains() -> dict[str, str]:
    """Return the user's well-known toolchains, by their names in the home folder."""
    names: list[str] = []
    for ecosystem in ECOSYSTEMS:
        names += ecosystem.toolchains
    names += _OTHER_TOOLCHAINS
    return locate_existing(names)


def stores() -> dict[str, str]:
    """Return the user's stores of downloaded packages, by their names in the home folder."""
    names: list[str] = []
    for ecosystem in ECOSYSTEMS:
        names += ecosystem.stores
    return locate_existing(names)


def build_settings() -> dict[str, str]:
    """Return the user's settings files that a build reads, by their names in the home folder."""
    names: list[str] = []
    for ecosystem in ECOSYSTEMS:
        names += ecosystem.build_settings
    return locate_existing(names)


def install_settings() -> dict[str, str]:
    """Return the user's settings files that an install reads, by their names in the home folder."""
    names: list[str] = []
    for ecosystem in ECOSYSTEMS:
        names += ecosystem.install_settings
    return locate_existing(names)


def readable_paths(variables: Mapping[str, str]) -> list[str]:
    """List what must be readable for the programs on PATH to run."""
    finder = _ToolFinder(user_home().private_folders)
    for folder in variables.get("PATH", "").split(os.pathsep):
        finder.add_search_folder(folder)
    for name in _path_variable_names():
        for path in _paths_in_variable(variables.get(name, "")):
            finder.add(path)
    for path in (*named_toolchains().values(), *stores().values()):
        finder.add(path)
    for path in build_settings().values():
        if not credentials.has_credentials(read_manifest(path)):
            finder.add(path)
    return outermost(finder.found)


def for_worker(project: str) -> list[str]:
    """List what agy's sandbox must show. agy matches only resolved paths."""
    found = outermost(os.path.realpath(path) for path in readable_paths(os.environ))
    if paths.contains_home(project):
        return found
    return [path for path in found if not paths.is_within(path, project)]


def needed_by(programs: Sequence[str]) -> list[str]:
    """List what must be readable for these programs, or files, alone."""
    finder = _ToolFinder(user_home().private_folders)
    for path in programs:
        finder.add_program(path)
    return outermost(finder.found)


def _path_variable_names() -> list[str]:
    names: list[str] = []
    for ecosystem in ECOSYSTEMS:
        names += ecosystem.path_variables
    names += _OTHER_PATH_VARIABLES
    return names


def _paths_in_variable(value: str) -> Iterator[str]:
    for item in re.split(_ITEM_SEPARATOR, value):
        if item.startswith("file://"):
            yield item.removeprefix("file://")
        elif "://" not in item:
            yield from item.split(os.pathsep)


def outermost(found: Iterable[str]) -> list[str]:
    """Sort paths, and leave out each that lies inside another."""
    kept: list[str] = []
    for path in sorted(set(found)):
        if not is_within_any(path, kept):
            kept.append(path)
    return kept


class _ToolFinder:
    """Collects in `found` the paths that tools need inside the folders that a sandbox hides."""

    def __init__(self, private_folders: Sequence[str]) -> None:
        self.found: list[str] = []
        self._private_folders = private_folders
        self._seen_folders: set[str] = set()
        self._seen_paths: set[str] = set()

    def add(self, path: str) -> None:
        """Add a path if it would be hidden, unless that would open a whole private folder."""
        if path in self._seen_paths:
            return
        self._seen_paths.add(path)
        if not os.path.isabs(path) or not os.path.exists(path):
            return
        real_path = os.path.realpath(path)
        if self._contains_private_folder(real_path):
            return
        for spelling in (os.path.normpath(path), real_path):
            if is_within_any(spelling, self._private_folders):
                self.found.append(spelling)

    def add_search_folder(self, folder: str) -> None:
        """Add a folder of PATH, its installation, and the programs that its links lead to."""
        folder = os.path.normpath(folder)
        if not os.path.isabs(folder):
            return
        if folder in _SYSTEM_PROGRAM_FOLDERS or folder in self._seen_folders:
            return
        self.add(folder)
        self._add_installation_around(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                leads_elsewhere = entry.is_symlink() and "/" in os.readlink(entry)
                if leads_elsewhere:
                    self.add_program(os.path.realpath(entry))

    def add_program(self, path: str) -> None:
        """Add a program and its installation. For a Node program, add all of its node_modules."""
        for spelling in {path, os.path.realpath(path)}:
            before, node_modules, _ = spelling.partition("/node_modules/")
            if node_modules:
                self.add(before + node_modules)
            else:
                self.add(spelling)
            self._add_installation_around(os.path.dirname(spelling))

    def _contains_private_folder(self, path: str) -> bool:
        return any(paths.is_within(folder, path) for folder in self._private_folders)

    def _add_installation_around(self, folder: str) -> None:
        """If this is a folder of programs, add the libraries and the like that lie beside it."""
        prefix, name = os.path.split(folder)
        if folder in self._seen_folders or name not in _PROGRAM_FOLDER_NAMES:
            return
        self._seen_folders.add(folder)
        if prefix in self._private_folders or prefix in ("/", "/usr"):
            return
        if _is_single_installation(prefix):
            self.add(prefix)
        for part in _INSTALLATION_PARTS:
            self.add(os.path.join(prefix, part))
        if os.path.exists(f"{prefix}/pyvenv.cfg"):
            self._add_base_python(Path(folder, "python"))

    def _add_base_python(self, python: Path) -> None:
        """Add the Python that a virtual environment was made from."""
        # Follow each link in turn: uv reaches its Pythons through a linked folder.
        for _ in range(_MAX_LINK_HOPS):
            if not os.path.islink(python):  # unlike pathlib, it accepts a path out of reach
                return
            python = Path(os.path.normpath(python.parent / python.readlink()))
            if python.name.startswith(("python", "pypy")):
                self.add_program(str(python))


def _is_single_installation(prefix: str) -> bool:
    for marker in _INSTALLATION_MARKERS:
        if os.path.exists(f"{prefix}/{marker}"):
            return True
    return is_conda(prefix)
