"""The tools that a sandbox must show although they lie among the user's private files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import read_manifest
from foreman.checks.ecosystems.python.environments import is_conda
from foreman.checks.home import UserHome
from foreman.system import credentials, paths

# Version managers that serve several languages, and languages that need nothing else from us.
_OTHER_TOOLCHAINS = (
    *(".local/bin", ".asdf", ".tool-versions", ".local/share/mise", ".nix-profile"),
    *(".rbenv", ".rvm", ".sdkman/candidates"),
)
_OTHER_PATH_VARIABLES = ("JAVA_HOME", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_PROGRAM_FOLDERS = ("bin", "shims", "condabin")
# Each of these shows that a folder is one tool's installation and nothing else.
_SIGNS_OF_AN_INSTALLATION = ("pyvenv.cfg", "pkg/tool", "lib/jvm.cfg")
_PARTS_OF_AN_INSTALLATION = (
    *("bin", "lib", "lib64", "libexec", "include", "versions", "installs"),
    *("conda-meta", "ssl/cacert.pem"),
)


def user_home() -> UserHome:
    moved_by = {name: one for ecosystem in ECOSYSTEMS for name, one in ecosystem.moved_by.items()}
    return UserHome(moved_by)


def locate_existing(names: Iterable[str]) -> dict[str, str]:
    """Find those that exist, by their names in the home folder."""
    home = user_home()
    found = {name: home.locate(name) for name in names}
    return {name: path for name, path in found.items() if os.path.exists(path)}


def named_toolchains() -> dict[str, str]:
    names = [name for ecosystem in ECOSYSTEMS for name in ecosystem.toolchains]
    return locate_existing([*names, *_OTHER_TOOLCHAINS])


def stores() -> dict[str, str]:
    return locate_existing(name for ecosystem in ECOSYSTEMS for name in ecosystem.stores)


def build_settings() -> dict[str, str]:
    return locate_existing(name for ecosystem in ECOSYSTEMS for name in ecosystem.build_settings)


def is_free_of_credentials(path: str) -> bool:
    return not credentials.has_credentials(read_manifest(path))


def readable_paths(variables: Mapping[str, str]) -> list[str]:
    """List what must be readable for the programs on PATH to run."""
    finder = _Finder(user_home().private_folders)
    for folder in variables.get("PATH", "").split(os.pathsep):
        finder.add_search_folder(folder)
    names = [name for ecosystem in ECOSYSTEMS for name in ecosystem.path_variables]
    for name in (*names, *_OTHER_PATH_VARIABLES):
        for path in _paths_in_variable(variables.get(name, "")):
            finder.add(path)
    for path in (*named_toolchains().values(), *stores().values()):
        finder.add(path)
    for path in filter(is_free_of_credentials, build_settings().values()):
        finder.add(path)
    return outermost(finder.found)


def for_worker(project: str) -> list[str]:
    """List what agy's sandbox must show. agy matches only resolved paths."""
    found = outermost(map(os.path.realpath, readable_paths(os.environ)))
    if paths.contains_home(project):
        return found
    return [path for path in found if not paths.is_within(path, project)]


def needed_by(programs: Sequence[str]) -> list[str]:
    """List what must be readable for these programs, or files, alone."""
    finder = _Finder(user_home().private_folders)
    for path in programs:
        finder.add_program(path)
    return outermost(finder.found)


def _paths_in_variable(value: str) -> Iterator[str]:
    for item in re.split(r"[ ,|]+(?=/|file:|https?:|direct|off)", value):
        if item.startswith("file://"):
            yield item.removeprefix("file://")
        elif "://" not in item:
            yield from item.split(os.pathsep)


def outermost(found: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(set(found)):
        if not any(paths.is_within(path, folder) for folder in kept):
            kept.append(path)
    return kept


class _Finder:
    def __init__(self, private_folders: Sequence[str]) -> None:
        self.found: list[str] = []
        self._private = private_folders
        self._seen: set[str] = set()

    def _is_too_broad(self, path: str) -> bool:
        return any(paths.is_within(folder, path) for folder in self._private)

    def add(self, path: str) -> None:
        if not (os.path.isabs(path) and os.path.exists(path)):
            return
        real = os.path.realpath(path)
        if self._is_too_broad(real):
            return
        for spelling in (os.path.normpath(path), real):
            if any(paths.is_within(spelling, folder) for folder in self._private):
                self.found.append(spelling)

    def add_search_folder(self, folder: str) -> None:
        folder = os.path.normpath(folder)
        if folder in _SYSTEM_PROGRAMS or folder in self._seen or not os.path.isabs(folder):
            return
        self.add(folder)
        self._add_installation_around(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink() and "/" in os.readlink(entry):
                    self.add_program(os.path.realpath(entry))

    def add_program(self, path: str) -> None:
        for spelling in {path, os.path.realpath(path)}:
            modules, separator, _ = spelling.partition("/node_modules/")
            self.add(modules + separator if separator else spelling)
            self._add_installation_around(os.path.dirname(spelling))

    def _add_installation_around(self, folder: str) -> None:
        prefix, name = os.path.split(folder)
        if folder in self._seen or name not in _PROGRAM_FOLDERS:
            return
        self._seen.add(folder)
        if prefix in self._private or prefix in ("/", "/usr"):
            return
        has_sign = any(os.path.exists(f"{prefix}/{sign}") for sign in _SIGNS_OF_AN_INSTALLATION)
        if has_sign or is_conda(prefix):
            self.add(prefix)
        for part in _PARTS_OF_AN_INSTALLATION:
            self.add(os.path.join(prefix, part))
        if os.path.exists(f"{prefix}/pyvenv.cfg"):
            self._add_base_python(Path(folder, "python"))

    def _add_base_python(self, python: Path) -> None:
        """Follow each link in turn: uv reaches its Pythons through a linked folder."""
        for _ in range(8):
            if not python.is_symlink():
                return
            python = Path(os.path.normpath(python.parent / python.readlink()))
            if python.name.startswith(("python", "pypy")):
                self.add_program(str(python))
