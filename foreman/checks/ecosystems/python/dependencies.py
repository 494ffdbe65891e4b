"""A Python project's environment: giving each folder one of its own."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from enum import Enum

from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Install, Missing, Source
from foreman.checks.ecosystems.python import builds, environments, imports, layers, manifests
from foreman.checks.ecosystems.python.environments import LocalPackage
from foreman.checks.ecosystems.python.installation import Installation
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.system import paths

_ASIDE = "python"  # the name of an environment that lies beside its tree
_ACTIVATION = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
_UV_SELECTION = re.compile(
    r"--(?:extra|group)[ =][\w.-]+|--all-(?:extras|groups|packages)|--locked"
)


class Rank(Enum):
    """An environment's place among those of the repository."""

    ONLY = "only"  # it is fully active
    MAIN = "main"  # it is on PATH, and uv and poetry choose by the folder
    OTHER = "other"  # it is on PATH for a command that starts in its project


class PythonEnvironment(Dependencies):
    """`prefix` is the user's environment for this project. Without one, a Python is shared."""

    def __init__(
        self,
        project: Project,
        root: str,
        users: Source,
        tree: str,
        prefix: str | None,
        rank: Rank,
    ) -> None:
        super().__init__(project, root)
        self._users = users
        self._tree = tree
        self._prefix = prefix
        self._rank = rank
        self._is_active = rank is not Rank.OTHER
        self._manifests = manifests.Manifests(os.path.join(tree, root))
        self._installed = Installation(project, users, prefix, self._manifests)

    def _sites_in(self, source: Source) -> list[str]:
        if source.is_users:
            return self._installed.sites
        prefix = self._prefix_in_ours(source)
        return environments.site_folders(prefix) if prefix else []

    def _packages_in(self, source: Source) -> list[LocalPackage]:
        if source.is_users:
            return self._installed.packages
        return environments.local_packages(self._sites_in(source), source.top)

    def are_installed(self) -> bool:
        return self._installed.is_usable and not self._installed.is_shadowed

    def stamp(self) -> object:
        names = [name for site in self._installed.sites for name in base.listing(site)]
        installed = [name for name in names if name != "__pycache__"]
        return (
            self._installed.sites,
            installed,
            self._installed.tool,
            self._runs_pytest,
            self._uv_selection,
        )

    def installed_at(self) -> float | None:
        return environments.last_install(self._installed.sites) if self._prefix else None

    @property
    def _runs_pytest(self) -> bool:
        return any("pytest" in command for command in self.project.commands)

    @property
    def _uv_selection(self) -> list[str]:
        """What the commands ask of uv's own sync, which we do in its place."""
        return sorted(set(_UV_SELECTION.findall(" ".join(self.project.commands))))

    def built_files(self, source: Source) -> list[str]:
        return builds.built_files(source, environments.in_checkout(source))

    def stale_files(self, source: Source, changed: Sequence[str]) -> list[str]:
        inputs = [path for path in changed if not _is_test_or_prose(path, self.root)]
        return builds.stale_files(self.built_files(source), inputs, source.top)

    def install_inputs(self, source: Source, changed: Sequence[str]) -> list[str]:
        packages = self._packages_in(source)
        folders = {self.root, *(package.folder for package in packages)}
        inputs = []
        for path in changed:
            is_manifest = any(manifests.is_manifest(os.path.relpath(path, one)) for one in folders)
            if is_manifest or any(_is_installed_from(package, path) for package in packages):
                inputs.append(path)
        return inputs

    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        is_new = source.is_users and not self._installed.is_usable
        packages = self._packages_in(source)
        rebuilt = [one.name for one in packages if one.is_compiled or not one.is_editable]
        pip = "python -m pip" if is_new else self._pip(source)
        steps = []
        if self._installed.tool == "uv":
            steps.append(self._manifests.uv_sync(self._uv_selection, rebuilt))
        elif self._installed.tool == "poetry":
            steps.append("export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true")
            steps.append(self._manifests.poetry_install())
        else:
            calls = self._pip_calls(packages, is_new)
            steps += [f"{pip} install --quiet {shlex.join(call)}" for call in calls]
            if steps and is_new:
                steps = ["python3 -m venv .venv", ". .venv/bin/activate", *steps]
        if steps and is_new:
            return Install(" && ".join([f"unset {' '.join(_ACTIVATION)}", *steps]))
        # No install removes anything, and poetry would keep a copy that has the same version.
        unwanted = sorted({*self._dropped(source), *rebuilt})
        if unwanted and not is_new:
            confirmed = "" if pip == "uv pip" else " --yes"
            steps.insert(0, f"{pip} uninstall --quiet{confirmed} {shlex.join(unwanted)}")
        return Install(" && ".join(steps)) if steps else None

    def _dropped(self, source: Source) -> set[str]:
        earlier = manifests.Manifests(os.path.join(source.top, self.root))
        dropped = self._manifests.dropped_since(earlier)
        if not dropped:
            return dropped
        local = [package.name for package in self._packages_in(source)]
        return dropped - environments.needed_by_others(self._sites_in(source), [*dropped, *local])

    def _pip_calls(self, packages: Sequence[LocalPackage], is_new: bool) -> list[list[str]]:
        editable = [os.path.relpath(package.folder, self.root) for package in packages]
        is_wanted = self._installed.is_linked or not self.are_installed()
        if self._manifests.is_package and is_wanted and "." not in editable:
            editable.append(".")
        runner = ["pytest"] if is_new and self._runs_pytest else []
        return self._manifests.pip_calls(editable, runner)

    def _pip(self, source: Source) -> str:
        is_layer = not self._prefix and self._installed.is_usable
        sites = self._installed.sites if is_layer else self._sites_in(source)
        if "pip" in environments.distributions(sites):
            return "python -m pip"
        if shutil.which("uv"):
            return "uv pip"
        return "python -m ensurepip > /dev/null && python -m pip"

    def provide(self, source: Source, folder: Folder, layout: Layout) -> None:
        layout.no_install_variables["UV_NO_SYNC"] = "1"
        for linked in environments.linked_projects(self._installed.sites):
            if not self.project.is_in_checkout(linked):
                layout.listable.append(linked)
                layout.readable += environments.importable_in(linked)
        if self._prefix and not self.project.is_in_checkout(self._prefix):
            layout.readable.append(self._prefix)  # conda's programs name their files in it
        elif self._prefix:
            layout.readable.append(os.path.realpath(f"{self._prefix}/bin/python"))
        elif self._installed.shared:
            layout.readable += [self._installed.shared.program, *self._installed.shared.sites]
        if not source.is_users:
            self._provide_ours(source, folder, layout)
            return
        if self._is_active and self._installed.is_shadowed:
            layout.stand_ins.append(f"the copy of the project in {self._installed.sites[0]}")
        if source.top == folder.top:
            self._activate(self._prefix, layout)
        elif self._prefix and self._installed.is_usable:
            self._copy(self._prefix, source, folder, layout)
        elif self._installed.shared:
            target = folder.aside / _ASIDE
            if (self._is_active or layout.is_for_install) and not target.exists():
                moves = relocation.Moves(dict.fromkeys(self.project.checkouts, folder.top))
                layers.create(self._installed.shared, target, moves)
                self._activate(str(target), layout)

    def _prefix_in_ours(self, source: Source) -> str | None:
        assert source.aside
        new = source.resolve(base.from_top(self.root, ".venv"))
        beside = str(source.aside / _ASIDE)
        kept = source.resolve(self._place) if self._place else None
        candidates = [kept, beside, new] if self._installed.is_usable else [new, beside]
        for prefix in candidates:
            if prefix and not os.path.islink(prefix) and environments.is_environment(prefix):
                return prefix
        return None

    def _provide_ours(self, source: Source, folder: Folder, layout: Layout) -> None:
        prefix = self._prefix_in_ours(source)
        if not (prefix and source.aside):
            return
        self._copy(prefix, source, folder, layout)
        interpreter = os.path.realpath(f"{prefix}/bin/python")
        if paths.is_within(interpreter, source.aside):  # uv downloaded it
            layout.readable.append(str(source.aside))

    @property
    def _place(self) -> str | None:
        """Where the environment lies in a tree, since commands may name it there."""
        if self._installed.name_in_checkout or (
            self._installed.is_usable and self._rank is Rank.ONLY
        ):
            return self._installed.name_in_checkout
        return base.from_top(self.root, ".venv")

    def _copy(self, prefix: str, source: Source, folder: Folder, layout: Layout) -> None:
        target = str(folder.aside / _ASIDE)
        if self._place and folder.top != self._users.top and _has_room(folder.top, self._place):
            target = os.path.join(folder.top, self._place)
            layout.placed.append(self._place)
        elif not (self._is_active or layout.is_for_install):
            return
        moves = dict.fromkeys([source.top, *self.project.checkouts], folder.top)
        environments.copy(prefix, target, relocation.Moves(moves | {prefix: target}))
        if self._prefix:
            layout.moved_environments[self._prefix] = target
        self._activate(target, layout)

    def _activate(self, prefix: str | None, layout: Layout) -> None:
        if not prefix:
            return
        programs = os.path.join(prefix, "bin")
        if not (self._is_active or layout.is_for_install):
            layout.programs_by_folder.setdefault(self.root, programs)
            return
        layout.search_path.append(programs)
        if self._rank is Rank.MAIN and not layout.is_for_install:
            return
        layout.variables["UV_PROJECT_ENVIRONMENT"] = prefix
        if environments.is_conda(prefix):
            layout.variables |= {"CONDA_PREFIX": prefix, "VIRTUAL_ENV": None}
        else:
            # poetry ignores VIRTUAL_ENV while conda's base is active.
            layout.variables |= {"VIRTUAL_ENV": prefix, "CONDA_DEFAULT_ENV": None}

    def missing_in(self, output: str) -> Missing | None:
        fix = {"uv": "uv sync", "poetry": "poetry install"}.get(self._installed.tool)
        installed = (
            environments.distributions(self._installed.sites) if self.are_installed() else set()
        )
        # Where other tests pass, an optional package that is missing is no reason to stop.
        needed = self._manifests.required if " passed" in output else self._manifests.declared
        for module in imports.missing_modules(output):
            for name in needed - installed:
                if module.lower() in imports.module_names(name):
                    return Missing(f"{name} is not installed", fix or f"pip install {name}")
            if os.path.isfile(os.path.join(self._manifests.folder, "src", module, "__init__.py")):
                was_there = os.path.isdir(os.path.join(self._users.top, self.root, "src", module))
                if was_there and not self._installed.is_linked and self.are_installed():
                    return Missing(f"{module} itself is not installed", fix or "pip install -e .")
        return None

    def routes(self, variables: Mapping[str, str]) -> list[str]:
        if self.project.in_place or not self._is_active:
            return []
        prefixes = environments.on_path(self.project, variables.get("PATH"))
        sites = [site for prefix in prefixes for site in environments.site_folders(prefix)]
        if self._prefix and not self._installed.is_linked:
            sites += _system_sites(self._prefix)
        link = environments.link_to_checkout(sites, self.project)
        return [f"the editable install {link}"] if link else []


def _is_test_or_prose(path: str, folder: str) -> bool:
    return base.is_test_or_prose(os.path.relpath(path, folder))


def _is_installed_from(package: LocalPackage, path: str) -> bool:
    """Whether the environment holds a copy of this file, or something compiled from it."""
    if _is_test_or_prose(path, package.folder):
        return False
    if package.is_compiled and builds.is_native_source(path):
        return True
    return not package.is_editable and base.is_under(path, package.folder)


def _has_room(top: str, place: str) -> bool:
    """An environment may lie in an ignored folder, such as .tox, which a new tree lacks."""
    path = os.path.join(top, place)
    return os.path.realpath(path) == path and not os.path.lexists(path)


def _system_sites(prefix: str) -> list[str]:
    config = base.read_manifest(prefix, environments.CONFIG)
    if "include-system-site-packages = true" not in config:
        return []
    interpreter = os.path.realpath(os.path.join(prefix, "bin/python"))
    return environments.site_folders(os.path.dirname(os.path.dirname(interpreter)))
