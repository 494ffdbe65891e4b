"""Python environments on disk: finding them, reading what they hold, and copying one."""

import glob
import json
import os
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.checks import commands, relocation
from foreman.checks.ecosystems.base import (
    InstalledCheckout,
    code_entries,
    list_folder,
    read_manifest,
)
from foreman.checks.ecosystems.python.manifests import names_of, normalize
from foreman.checks.project import Project
from foreman.system import paths, trees

CONFIG = "pyvenv.cfg"
_USUAL_NAMES = (".venv", "venv")
# The files by which an editable install leads to its sources.
_LINK_FILE = r".*\.pth|.*\.egg-link|_.*editable.*\.py"
_REQUIRES_DIST = r"(?m)^Requires-Dist: (.+)"
_DISTRIBUTION_ENTRY = r"([\w.]+?)(?:-\d.*)?\.(?:dist-info|egg-info|egg-link)"
_MAX_SOURCE_DEPTH = 2  # how far below its project an editable install may point: src/package
_POETRY_DIGEST_LENGTH = 8


class LocalPackage(NamedTuple):
    """A folder of the checkout that is installed."""

    name: str
    folder: str
    is_editable: bool
    is_compiled: bool  # with its extensions in the environment, and not among the sources


# Finding environments


def is_conda(prefix: str) -> bool:
    """Return whether this is a conda environment other than the base.

    The base holds every other environment and all downloads, so it doesn't count.
    """
    if os.path.isdir(os.path.join(prefix, "condabin")):
        return False
    return os.path.isdir(os.path.join(prefix, "conda-meta")) and _has_python(prefix)


def is_environment(prefix: str) -> bool:
    if paths.contains_home(prefix):
        return False
    return os.path.isfile(os.path.join(prefix, CONFIG)) or is_conda(prefix)


def _has_python(prefix: str) -> bool:
    return os.path.exists(os.path.join(prefix, "bin/python"))


def _is_working_environment(prefix: str) -> bool:
    return _has_python(prefix) and is_environment(prefix)


def find_in_checkout(source: InstalledCheckout) -> list[str]:
    """List the environments in a checkout, from its top. Those with a usual name come first."""
    entries = list(source.others.ignored)
    for path in source.others.untracked:
        if path.endswith(f"/{CONFIG}") or os.path.basename(path) in _USUAL_NAMES:
            entries.append(path)
    candidates = {path.removesuffix(f"/{CONFIG}") for path in entries}

    usual = []
    unusual = []
    for folder in sorted(candidates):
        if not _is_working_environment(os.path.join(source.top, folder)):
            continue
        if os.path.basename(folder) in _USUAL_NAMES:
            usual.append(folder)
        else:
            unusual.append(folder)
    return usual + unusual


def _environment_of(program: str) -> str | None:
    """Return the environment that a program belongs to."""
    for spelling in (program, os.path.realpath(program)):
        prefix = os.path.dirname(os.path.dirname(spelling))
        if is_environment(prefix):
            return os.path.realpath(prefix)
    return None


def find_in_commands(project: Project) -> list[str]:
    """List the environments whose programs the commands call by path."""
    prefixes = []
    for command in project.commands:
        folder = os.path.join(project.top, commands.folder_of(command, project.inside))
        for program in commands.programs_of(command):
            if "/" not in program:
                continue
            prefix = _environment_of(os.path.normpath(os.path.join(folder, program)))
            if prefix:
                prefixes.append(prefix)
    return prefixes


def find_activated() -> str | None:
    """Return the environment that is active in the user's shell."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = os.environ.get(variable)
        if prefix and _is_working_environment(prefix):
            return os.path.realpath(prefix)
    return None


def find_on_path(project: Project, search_path: str | None = None) -> list[str]:
    """List the environments that PATH leads the commands' Python programs to."""
    names = []
    for command in project.commands:
        for name in commands.programs_of(command):
            if name.startswith(("py", "coverage")):
                names.append(name)
    names.append("python3")

    prefixes = []
    for name in names:
        program = shutil.which(name, path=search_path)
        if not program:
            continue
        prefix = _environment_of(program)
        if prefix:
            prefixes.append(prefix)
    return prefixes


def find_for_poetry(folder: str) -> str | None:
    """Return the environment that poetry keeps for a project, named by a digest of the path."""
    # These are slow to import, and only Python projects need them.
    import base64
    import hashlib

    digest = hashlib.sha256(os.fsencode(os.path.realpath(folder))).digest()
    short_digest = base64.urlsafe_b64encode(digest).decode()[:_POETRY_DIGEST_LENGTH]
    prefixes = []
    for parent in _poetry_environment_folders():
        for prefix in _glob_in(parent, f"*-{short_digest}-py*"):
            if _is_working_environment(prefix):
                prefixes.append(prefix)
    return max(prefixes, key=os.path.getmtime, default=None)


def _poetry_environment_folders() -> list[str]:
    """List the folders in which poetry may keep its environments."""
    folders = [os.environ.get("POETRY_VIRTUALENVS_PATH")]
    caches = [
        os.environ.get("POETRY_CACHE_DIR"),
        str(paths.cache_home() / "pypoetry"),
        str(Path.home() / "Library/Caches/pypoetry"),
    ]
    for config_home in (paths.config_home(), Path.home() / "Library/Application Support"):
        settings = read_manifest(config_home, "pypoetry/config.toml")
        folders += re.findall(r'(?m)^path\s*=\s*"(.+)"', settings)
        caches += re.findall(r'(?m)^cache-dir\s*=\s*"(.+)"', settings)
    for cache in caches:
        if cache:
            folders.append(os.path.join(cache, "virtualenvs"))
    return [os.path.expanduser(folder) for folder in folders if folder]


def _glob_in(folder: str, pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(folder), pattern))


# Reading what they hold


def site_folders(prefix: str) -> list[str]:
    """List an environment's site-packages folders."""
    sites = {os.path.realpath(site) for site in _glob_in(prefix, "lib/py*/site-packages")}
    return sorted(sites)


def system_site_folders(prefix: str) -> list[str]:
    """List the site-packages folders of an environment's base Python, if it can see them."""
    if "include-system-site-packages = true" not in read_manifest(prefix, CONFIG):
        return []
    interpreter = os.path.realpath(os.path.join(prefix, "bin/python"))
    base_prefix = os.path.dirname(os.path.dirname(interpreter))
    return site_folders(base_prefix)


def site_entries(sites: Sequence[str]) -> list[str]:
    """List the names of all that lies in these site-packages folders."""
    names = []
    for site in sites:
        names += list_folder(site)
    return names


def link_files(sites: Sequence[str]) -> list[Path]:
    """List the files by which editable installs lead to their sources."""
    links = []
    for site in sites:
        for name in list_folder(site):
            if re.fullmatch(_LINK_FILE, name):
                links.append(Path(site, name))
    return links


def find_link_to_checkout(sites: Sequence[str], project: Project) -> Path | None:
    """Return a file that puts the user's checkout on the import path."""
    for link in link_files(sites):
        text = relocation.read_script(link) or ""
        if relocation.names_any(text, project.checkouts):
            return link
    return None


def editable_folders(sites: Sequence[str]) -> list[str]:
    """List the source folders of editable installs."""
    folders = []
    for link in link_files(sites):
        text = relocation.read_script(link) or ""
        for path in (*text.splitlines(), *relocation.paths_in(text)):
            is_folder = os.path.isabs(path) and os.path.isdir(path)
            if is_folder and _is_in_python_project(Path(path)):
                folders.append(path)
    return list(dict.fromkeys(folders))


def _is_in_python_project(path: Path) -> bool:
    for folder in (path, *path.parents[:_MAX_SOURCE_DEPTH]):
        if paths.contains_home(str(folder)):
            return False
        if (folder / "pyproject.toml").exists() or (folder / "setup.py").exists():
            return True
    return False


def importable_in(folder: str) -> list[str]:
    """List what must be readable of an editable folder. A project's top has private files too."""
    if os.path.exists(os.path.join(folder, "__init__.py")):
        return [folder]
    return code_entries(folder)


def distributions(sites: Sequence[str]) -> set[str]:
    """Return the names of the installed distributions."""
    names = set()
    for entry in site_entries(sites):
        match = re.fullmatch(_DISTRIBUTION_ENTRY, entry)
        if match:
            names.add(normalize(match[1]))
    return names


def _distribution_name(dist_info: str) -> str:
    name, _, _version = dist_info.partition("-")
    return normalize(name)


def _direct_url_files(sites: Sequence[str]) -> list[Path]:
    """List the files that say from which folder or URL a distribution was installed."""
    direct_urls = []
    for site in sites:
        for path in _glob_in(site, "*.dist-info/direct_url.json"):
            direct_urls.append(Path(path))
    return direct_urls


def local_packages(sites: Sequence[str], top: str) -> list[LocalPackage]:
    """List the distributions that were installed from the checkout at `top`."""
    packages = []
    for direct_url in _direct_url_files(sites):
        try:
            package = _read_local_package(direct_url, top)
        except (ValueError, LookupError, AttributeError, TypeError):  # not the JSON that we expect
            continue
        if package:
            packages.append(package)
    return packages


def _read_local_package(direct_url: Path, top: str) -> LocalPackage | None:
    from urllib.parse import unquote  # slow to import, and only Python projects need it

    origin = json.loads(read_manifest(direct_url))
    url = origin["url"]
    if not url.startswith("file://"):
        return None
    folder = os.path.realpath(unquote(url.removeprefix("file://")))
    if not paths.is_within(folder, top):
        return None
    return LocalPackage(
        name=_distribution_name(direct_url.parent.name),
        folder=os.path.relpath(folder, top),
        is_editable=bool(origin["dir_info"].get("editable")),
        is_compiled=".so," in read_manifest(direct_url.with_name("RECORD")),
    )


def required_by_installed(sites: Sequence[str], *, skip: Collection[str]) -> set[str]:
    """Return what the installed distributions require, other than those in `skip`."""
    requirements = []
    for site in sites:
        for entry in list_folder(site):
            if entry.endswith(".dist-info") and _distribution_name(entry) not in skip:
                requirements += re.findall(_REQUIRES_DIST, read_manifest(site, entry, "METADATA"))
    without_extras = [line for line in requirements if "extra ==" not in line]
    return names_of(without_extras)


def last_install_time(sites: Sequence[str]) -> float | None:
    """Return when a distribution was last installed.

    The folder's own time won't do: it changes when Python caches a module there.
    """
    times = []
    for site in sites:
        for dist_info in _glob_in(site, "*.dist-info"):
            times.append(os.lstat(dist_info).st_mtime)
    return max(times, default=None)


# Copying one


def copy(prefix: str, target: str, moves: relocation.Moves) -> None:
    """Copy an environment. Its scripts and editable installs then lead where `moves` says."""
    relocation.copy_dependencies(prefix, target, moves)
    sites = site_folders(target)
    scripts = [Path(target, "bin", name) for name in list_folder(os.path.join(target, "bin"))]
    direct_urls = _direct_url_files(sites)
    # poetry lists an editable install's files by absolute paths, and deletes them to reinstall.
    records = [direct_url.with_name("RECORD") for direct_url in direct_urls]
    for path in (Path(target, CONFIG), *scripts, *link_files(sites), *direct_urls, *records):
        relocation.repoint_file(path, target, moves)

    for site in sites:
        # Python would take these for current if they were made within the same second.
        for bytecode in Path(site).glob("__pycache__/_*editable*"):
            if trees.stays_inside(bytecode, target):
                bytecode.unlink()
    trees.make_room(target, ".gitignore").write_text("*\n")
