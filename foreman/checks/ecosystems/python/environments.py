"""Python environments: what they hold, which is the project's, and copying one."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from foreman.checks import commands, relocation
from foreman.checks.ecosystems.base import Source, listing, read_manifest, unhidden_entries
from foreman.checks.ecosystems.python.manifests import names_of, normalized
from foreman.checks.project import Project
from foreman.system import paths, trees

CONFIG = "pyvenv.cfg"
_USUAL_NAMES = (".venv", "venv")
# The files by which an editable install leads to its sources.
_LINK_FILE = re.compile(r".*\.pth|.*\.egg-link|_.*editable.*\.py")
_REQUIREMENT = re.compile(r"(?m)^Requires-Dist: (.+)")
_DISTRIBUTION = re.compile(r"([\w.]+?)(?:-\d.*)?\.(?:dist-info|egg-info|egg-link)")


def is_conda(prefix: str) -> bool:
    """conda's base holds every other environment and all downloads, so it doesn't count."""
    is_base = os.path.isdir(os.path.join(prefix, "condabin"))
    has_python = os.path.exists(os.path.join(prefix, "bin/python"))
    return os.path.isdir(os.path.join(prefix, "conda-meta")) and has_python and not is_base


def is_environment(prefix: str) -> bool:
    if paths.contains_home(prefix):
        return False
    return os.path.isfile(os.path.join(prefix, CONFIG)) or is_conda(prefix)


def site_folders(prefix: str) -> list[str]:
    found = glob(os.path.join(escape(prefix), "lib/py*/site-packages"))
    return sorted(set(map(os.path.realpath, found)))


def link_files(sites: Sequence[str]) -> list[Path]:
    return [
        Path(site, name) for site in sites for name in listing(site) if _LINK_FILE.fullmatch(name)
    ]


def link_to_checkout(sites: Sequence[str], project: Project) -> Path | None:
    """Find a file that puts the user's checkout on the import path."""
    for path in link_files(sites):
        if relocation.names_any(relocation.read_script(path) or "", project.checkouts):
            return path
    return None


def linked_projects(sites: Sequence[str]) -> list[str]:
    """List the source folders of editable installs."""
    found = []
    for link in link_files(sites):
        text = relocation.read_script(link) or ""
        for path in (*text.splitlines(), *relocation.paths_in(text)):
            if os.path.isabs(path) and os.path.isdir(path) and _is_in_python_project(path):
                found.append(path)
    return list(dict.fromkeys(found))


def importable_in(folder: str) -> list[str]:
    """List what must be readable of such a folder. A project's top has private files too."""
    if os.path.exists(os.path.join(folder, "__init__.py")):
        return [folder]
    return unhidden_entries(folder)


def _is_in_python_project(path: str) -> bool:
    for folder in (Path(path), *Path(path).parents[:2]):
        if paths.contains_home(str(folder)):
            return False
        if (folder / "pyproject.toml").exists() or (folder / "setup.py").exists():
            return True
    return False


def distributions(sites: Sequence[str]) -> set[str]:
    names = (name for site in sites for name in listing(site))
    return {normalized(found[1]) for found in map(_DISTRIBUTION.fullmatch, names) if found}


def _origin_files(sites: Sequence[str]) -> list[Path]:
    patterns = [os.path.join(escape(site), "*.dist-info/direct_url.json") for site in sites]
    return [Path(path) for pattern in patterns for path in glob(pattern)]


class LocalPackage(NamedTuple):
    """A folder of the checkout that is installed."""

    name: str
    folder: str
    is_editable: bool
    is_compiled: bool  # with its extensions in the environment, and not among the sources


def local_packages(sites: Sequence[str], top: str) -> list[LocalPackage]:
    found = []
    for path in _origin_files(sites):
        with suppress(ValueError, LookupError, AttributeError, TypeError):
            origin = json.loads(read_manifest(path))
            folder = os.path.realpath(unquote(origin["url"].removeprefix("file://")))
            if origin["url"].startswith("file://") and paths.is_within(folder, top):
                package = LocalPackage(
                    name=normalized(path.parent.name.partition("-")[0]),
                    folder=os.path.relpath(folder, top),
                    is_editable=bool(origin["dir_info"].get("editable")),
                    is_compiled=".so," in read_manifest(path.with_name("RECORD")),
                )
                found.append(package)
    return found


def needed_by_others(sites: Sequence[str], but: Collection[str]) -> set[str]:
    """List what the installed distributions require, except for those in `but`."""
    requirements = []
    for site in sites:
        for name in listing(site):
            if name.endswith(".dist-info") and normalized(name.partition("-")[0]) not in but:
                requirements += _REQUIREMENT.findall(read_manifest(site, name, "METADATA"))
    return names_of([one for one in requirements if "extra ==" not in one])


def last_install(sites: Sequence[str]) -> float | None:
    """Not the folder's own time, which changes when Python caches a module there."""
    receipts = [path for site in sites for path in glob(f"{escape(site)}/*.dist-info")]
    return max((os.lstat(path).st_mtime for path in receipts), default=None)


def in_checkout(source: Source) -> list[str]:
    """List the environments in a checkout, from its top."""
    found = []
    for path in source.others.ignored:
        found.append(path.removesuffix(f"/{CONFIG}"))
    for path in source.others.untracked:
        if path.endswith(f"/{CONFIG}") or os.path.basename(path) in _USUAL_NAMES:
            found.append(path.removesuffix(f"/{CONFIG}"))
    usable = [one for one in dict.fromkeys(found) if _is_whole(os.path.join(source.top, one))]
    return sorted(usable, key=lambda one: (os.path.basename(one) not in _USUAL_NAMES, one))


def _is_whole(prefix: str) -> bool:
    return os.path.exists(os.path.join(prefix, "bin/python")) and is_environment(prefix)


def of_program(path: str | None) -> str | None:
    """Find the environment that a program belongs to."""
    if not path:
        return None
    for spelling in (path, os.path.realpath(path)):
        prefix = os.path.dirname(os.path.dirname(spelling))
        if is_environment(prefix):
            return os.path.realpath(prefix)
    return None


def named_by_commands(project: Project) -> Iterator[str]:
    """Yield the environments whose programs the commands call by path."""
    for command in project.commands:
        folder = os.path.join(project.top, commands.folder_of(command, project.inside))
        for program in commands.programs_of(command):
            if "/" in program:
                prefix = of_program(os.path.normpath(os.path.join(folder, program)))
                if prefix:
                    yield prefix


def activated() -> str | None:
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = os.environ.get(name)
        if prefix and _is_whole(prefix):
            return os.path.realpath(prefix)
    return None


def on_path(project: Project, search_path: str | None = None) -> list[str]:
    """List the environments that PATH leads the commands' Python programs to."""
    programs = [one for command in project.commands for one in commands.programs_of(command)]
    names = [name for name in programs if name.startswith(("py", "coverage"))]
    found = (shutil.which(name, path=search_path) for name in (*names, "python3"))
    return [prefix for prefix in map(of_program, found) if prefix]


def of_poetry(folder: str) -> str | None:
    """Find the environment that poetry keeps for a project. Its name has a digest of the path."""
    import base64
    import hashlib

    digest = hashlib.sha256(os.fsencode(os.path.realpath(folder))).digest()
    name = f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*"
    found = [path for place in _poetry_places() for path in glob(f"{escape(place)}/{name}")]
    return max(filter(_is_whole, found), key=os.path.getmtime, default=None)


def _poetry_places() -> list[str]:
    caches = [
        os.environ.get("POETRY_CACHE_DIR"),
        str(paths.cache_home() / "pypoetry"),
        str(Path.home() / "Library/Caches/pypoetry"),
    ]
    places = [os.environ.get("POETRY_VIRTUALENVS_PATH")]
    for config in (paths.config_home(), Path.home() / "Library/Application Support"):
        settings = read_manifest(config, "pypoetry/config.toml")
        places += re.findall(r'(?m)^path\s*=\s*"(.+)"', settings)
        caches += re.findall(r'(?m)^cache-dir\s*=\s*"(.+)"', settings)
    places += [os.path.join(cache, "virtualenvs") for cache in caches if cache]
    return [os.path.expanduser(place) for place in places if place]


def copy(prefix: str, target: str, moves: relocation.Moves) -> None:
    """Copy an environment. Its scripts and editable installs then lead where `moves` says."""
    relocation.copy_dependencies(prefix, target, moves)
    sites = site_folders(target)
    scripts = [Path(target, "bin", name) for name in listing(os.path.join(target, "bin"))]
    origins = _origin_files(sites)
    # poetry lists an editable install's files by absolute paths, and deletes them to reinstall.
    records = [origin.with_name("RECORD") for origin in origins]
    for path in (Path(target, CONFIG), *scripts, *link_files(sites), *origins, *records):
        relocation.rewrite(path, target, moves)
    for site in sites:
        # Python would take these for current if they were made within the same second.
        for compiled in Path(site).glob("__pycache__/_*editable*"):
            if trees.stays_inside(compiled, target):
                compiled.unlink()
    trees.make_room(target, ".gitignore").write_text("*\n")
