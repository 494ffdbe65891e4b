"""A Python project's environment: giving each folder one of its own."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property

from foreman import paths
from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Install, Missing, Source
from foreman.checks.ecosystems.python import builds, environments, layers, manifests
from foreman.checks.ecosystems.python.layers import Interpreter
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project

_ASIDE = "python"  # the name of an environment that lies beside its tree
_OF_AN_EMPTY_ENVIRONMENT = {"pip", "setuptools", "wheel"}
_ACTIVATION = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
_NO_MODULE = re.compile(r"No module named '?(\w+)(?![\w.])")
_UV_SELECTION = re.compile(r"--(?:extra|group)[ =][\w.-]+|--all-(?:extras|groups|packages)")
_IMPORT_NAMES = {
    "beautifulsoup4": "bs4",
    "pillow": "pil",
    "scikit_learn": "sklearn",
    "opencv_python": "cv2",
    "djangorestframework": "rest_framework",
    "psycopg2_binary": "psycopg2",
}


class PythonEnvironment(Dependencies):
    """`prefix` is the user's environment for this project. Without one, a Python is shared."""

    def __init__(
        self,
        project: Project,
        root: str,
        users: Source,
        tree: str,
        prefix: str | None,
        *,
        is_active: bool = True,
    ) -> None:
        super().__init__(project, root)
        self._users = users
        self._tree = tree
        self._prefix = prefix
        self._is_active = is_active
        self._manifests = manifests.Manifests(os.path.join(tree, root))

    @cached_property
    def _tool(self) -> str:
        return self._manifests.tool(self.project.commands)

    @cached_property
    def _shared(self) -> Interpreter | None:
        candidates = [
            *environments.named_by_commands(self.project),
            *environments.on_path(self.project),
        ]
        if candidates:
            return Interpreter.of_environment(candidates[0])
        return Interpreter.on_path(self.project.top)

    @cached_property
    def _sites(self) -> list[str]:
        if self._prefix:
            return environments.site_folders(self._prefix)
        return self._shared.sites if self._shared else []

    @cached_property
    def _is_linked(self) -> bool:
        return environments.link_to_checkout(self._sites, self.project) is not None

    @cached_property
    def _local_packages(self) -> dict[str, bool]:
        found: dict[str, bool] = {}
        for checkout in self.project.checkouts:
            found |= environments.local_packages(self._sites, checkout)
        return found

    @cached_property
    def _is_usable(self) -> bool:
        """Whether the user's Python has this project's dependencies, and not just some others."""
        installed = environments.distributions(self._sites)
        if self._is_linked:
            return True
        if self._prefix and not self._is_only_activated:
            return bool(installed - _OF_AN_EMPTY_ENVIRONMENT) or not self._manifests.required
        if self._tool != "pip" or self._manifests.imports_only_when_installed:
            return False
        return not (self._manifests.required - installed or self._is_shadowed)

    @property
    def _is_only_activated(self) -> bool:
        """Whether nothing but its being active says that the environment is this project's."""
        return self._prefix == environments.activated() and not self._name_in_checkout

    @property
    def _is_shadowed(self) -> bool:
        """Whether tests would import an installed copy of the project, and not its sources."""
        if not all(self._local_packages.values()):
            return True
        is_installed = self._manifests.name in environments.distributions(self._sites)
        return is_installed and self._manifests.is_package and not self._is_linked

    def are_installed(self) -> bool:
        return self._is_usable and not self._is_shadowed

    def stamp(self) -> object:
        names = [name for site in self._sites for name in base.listing(site)]
        installed = [name for name in names if name != "__pycache__"]
        return self._sites, installed, self._tool, self._runs_pytest, self._uv_selection

    @property
    def _runs_pytest(self) -> bool:
        return any("pytest" in command for command in self.project.commands)

    @property
    def _uv_selection(self) -> list[str]:
        """The extras and groups that the commands ask uv for."""
        return sorted(set(_UV_SELECTION.findall(" ".join(self.project.commands))))

    def built_files(self, source: Source) -> list[str]:
        return builds.built_files(source, environments.in_checkout(source))

    def stale_files(self, source: Source, changed: Sequence[str]) -> list[str]:
        return builds.stale_files(self.built_files(source), changed, self._tree)

    def outdated_by(self, source: Source, changed: Sequence[str]) -> bool:
        folders = {self.root, *self._local_packages}
        for path in changed:
            names = (os.path.relpath(path, folder) for folder in folders)
            if any(map(manifests.is_manifest, names)):
                return True
        return bool(self.stale_files(source, changed))

    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        is_new = source.is_users and not self._is_usable
        steps = [f"unset {' '.join(_ACTIVATION)}"] if is_new else []
        if self._tool == "uv":
            steps.append(self._manifests.uv_sync(self._uv_selection))
        elif self._tool == "poetry":
            steps.append("export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true")
            steps.append(self._manifests.poetry_install())
        else:
            arguments = self._pip_arguments(is_new)
            if not arguments:
                return None
            if is_new:
                steps += ["python3 -m venv .venv", ". .venv/bin/activate"]
            steps.append(f"{self._pip()} {shlex.join(arguments)}")
        return Install(" && ".join(steps))

    def _pip_arguments(self, is_new: bool) -> list[str]:
        editable = [os.path.relpath(folder, self.root) for folder in self._local_packages]
        is_wanted = self._is_linked or not self.are_installed()
        if self._manifests.is_package and is_wanted and "." not in editable:
            editable.append(".")
        arguments = self._manifests.pip_arguments(editable)
        if is_new and self._runs_pytest:
            arguments.append("pytest")
        return arguments

    def _pip(self) -> str:
        if not self._is_usable or "pip" in environments.distributions(self._sites):
            return "python -m pip install --quiet"
        if shutil.which("uv"):
            return "uv pip install --quiet"
        return "python -m ensurepip > /dev/null && python -m pip install --quiet"

    def provide(self, source: Source, folder: Folder, layout: Layout) -> None:
        if self._is_active:
            layout.no_install_variables["UV_NO_SYNC"] = "1"
        linked = environments.linked_projects(self._sites)
        layout.readable += [path for path in linked if not self.project.is_in_checkout(path)]
        if self._prefix and not self.project.is_in_checkout(self._prefix):
            layout.readable.append(self._prefix)  # conda's programs name their files in it
        elif self._prefix:
            layout.readable.append(os.path.realpath(f"{self._prefix}/bin/python"))
        elif self._shared:
            layout.readable += [self._shared.program, *self._shared.sites]
        if not source.is_users:
            self._provide_ours(source, folder, layout)
            return
        if self._is_active and self._is_shadowed:
            layout.stand_ins.append(f"the copy of the project in {self._sites[0]}")
        if source.top == folder.top:
            self._activate(self._prefix, layout)
        elif self._prefix and self._is_usable:
            self._copy(self._prefix, source, folder, layout)
        elif self._shared:
            target = folder.aside / _ASIDE
            if self._is_active and not target.exists():
                moves = relocation.Moves(dict.fromkeys(self.project.checkouts, folder.top))
                layers.create(self._shared, target, moves)
                self._activate(str(target), layout)

    def _provide_ours(self, source: Source, folder: Folder, layout: Layout) -> None:
        assert source.aside
        new = source.resolve(base.from_top(self.root, ".venv"))
        beside = str(source.aside / _ASIDE)
        kept = source.resolve(self._place) if self._place else None
        candidates = [kept, beside, new] if self._is_usable else [new, beside]
        for prefix in candidates:
            if prefix and not os.path.islink(prefix) and environments.is_environment(prefix):
                self._copy(prefix, source, folder, layout)
                interpreter = os.path.realpath(f"{prefix}/bin/python")
                if paths.is_within(interpreter, source.aside):  # uv downloaded it
                    layout.readable.append(str(source.aside))
                return

    @cached_property
    def _name_in_checkout(self) -> str | None:
        for name in environments.in_checkout(self._users):
            if self._users.resolve(name) == self._prefix:
                return name
        if self._prefix and paths.is_within(self._prefix, self._users.top):
            return os.path.relpath(self._prefix, self._users.top)
        return None

    @property
    def _place(self) -> str | None:
        """Where the environment lies in a tree, since commands may name it there."""
        if self._name_in_checkout or self._is_usable:
            return self._name_in_checkout
        return base.from_top(self.root, ".venv")

    def _copy(self, prefix: str, source: Source, folder: Folder, layout: Layout) -> None:
        target = str(folder.aside / _ASIDE)
        if self._place and folder.top != self._users.top and _has_room(folder.top, self._place):
            target = os.path.join(folder.top, self._place)
            layout.placed.append(self._place)
        elif not self._is_active:
            return
        moves = dict.fromkeys([source.top, *self.project.checkouts], folder.top)
        environments.copy(prefix, target, relocation.Moves(moves | {prefix: target}))
        if self._prefix:
            layout.moved_environments[self._prefix] = target
        self._activate(target, layout)

    def _activate(self, prefix: str | None, layout: Layout) -> None:
        if not (prefix and self._is_active):
            return
        layout.search_path.append(os.path.join(prefix, "bin"))
        layout.variables["UV_PROJECT_ENVIRONMENT"] = prefix
        if environments.is_conda(prefix):
            layout.variables |= {"CONDA_PREFIX": prefix, "VIRTUAL_ENV": None}
        else:
            # poetry ignores VIRTUAL_ENV while conda's base is active.
            layout.variables |= {"VIRTUAL_ENV": prefix, "CONDA_DEFAULT_ENV": None}

    def missing_in(self, output: str) -> Missing | None:
        fix = {"uv": "uv sync", "poetry": "poetry install"}.get(self._tool)
        installed = environments.distributions(self._sites) if self.are_installed() else set()
        for module in _NO_MODULE.findall(output):
            for name in self._manifests.declared - installed:
                if module.lower() in _import_names(name):
                    return Missing(f"{name} is not installed", fix or f"pip install {name}")
            if os.path.isfile(os.path.join(self._manifests.folder, "src", module, "__init__.py")):
                was_there = os.path.isdir(os.path.join(self._users.top, self.root, "src", module))
                if was_there and not self._is_linked and self.are_installed():
                    return Missing(f"{module} itself is not installed", fix or "pip install -e .")
        return None

    def routes(self, variables: Mapping[str, str]) -> list[str]:
        if self.project.in_place or not self._is_active:
            return []
        prefixes = environments.on_path(self.project, variables.get("PATH"))
        sites = [site for prefix in prefixes for site in environments.site_folders(prefix)]
        if self._prefix and not self._is_linked:
            sites += _system_sites(self._prefix)
        link = environments.link_to_checkout(sites, self.project)
        return [f"the editable install {link}"] if link else []


def _has_room(top: str, place: str) -> bool:
    """An environment may lie in an ignored folder, such as .tox, which a new tree lacks."""
    path = os.path.join(top, place)
    return os.path.realpath(path) == path and not os.path.lexists(path)


def _import_names(distribution: str) -> set[str]:
    """Guess them: a distribution that is not installed can't be asked."""
    bare = distribution.removeprefix("python_").removeprefix("py")
    return {distribution, bare, distribution.removesuffix("s"), _IMPORT_NAMES.get(distribution, "")}


def _system_sites(prefix: str) -> list[str]:
    config = base.read_manifest(prefix, environments.CONFIG)
    if "include-system-site-packages = true" not in config:
        return []
    interpreter = os.path.realpath(os.path.join(prefix, "bin/python"))
    return environments.site_folders(os.path.dirname(os.path.dirname(interpreter)))
