"""A Python project's dependencies, as the rest of `checks/` sees them."""

import os
from collections.abc import Mapping, Sequence

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import (
    Dependencies,
    InstallCommand,
    InstalledCheckout,
    MissingDependency,
)
from foreman.checks.ecosystems.python import builds, environments, imports, install_commands
from foreman.checks.ecosystems.python.environments import LocalPackage
from foreman.checks.ecosystems.python.installation import UserInstallation
from foreman.checks.ecosystems.python.manifests import Manifests, is_manifest
from foreman.checks.ecosystems.python.placement import Activation, EnvironmentPlacer
from foreman.checks.layout import Layout
from foreman.checks.project import Folder


class PythonEnvironment(Dependencies):
    """The environment of one Python project."""

    def __init__(self, installation: UserInstallation, activation: Activation) -> None:
        super().__init__(installation.project, installation.root)
        self._installation = installation
        self._activation = activation
        self._placer = EnvironmentPlacer(installation, activation)

    def _sites_in(self, source: InstalledCheckout) -> list[str]:
        if source.is_users:
            return self._installation.sites
        prefix = self._placer.find_in_our_install(source)
        if not prefix:
            return []
        return environments.site_folders(prefix)

    def _packages_in(self, source: InstalledCheckout) -> list[LocalPackage]:
        if source.is_users:
            return self._installation.packages
        return environments.local_packages(self._sites_in(source), source.top)

    def are_installed(self) -> bool:
        return self._installation.is_ready

    def stamp(self) -> object:
        sites = self._installation.sites
        entries = [name for name in environments.site_entries(sites) if name != "__pycache__"]
        return (
            sites,
            entries,
            self._installation.tool,
            install_commands.runs_pytest(self.project),
            install_commands.uv_sync_options(self.project),
        )

    def installed_at(self) -> float | None:
        if not self._installation.prefix:
            return None
        return environments.last_install_time(self._installation.sites)

    def built_files(self, source: InstalledCheckout) -> list[str]:
        return builds.built_files(source, environments.find_in_checkout(source))

    def stale_files(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        build_inputs = []
        for path in changed:
            if not base.is_test_or_prose(path, package_folder=self.root):
                build_inputs.append(path)
        return builds.stale_files(self.built_files(source), build_inputs, source.top)

    def install_inputs(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        packages = self._packages_in(source)
        folders = {package.folder for package in packages}
        folders.add(self.root)
        inputs = []
        for path in changed:
            is_declaration = any(is_manifest(os.path.relpath(path, folder)) for folder in folders)
            if is_declaration or any(_is_installed_from(package, path) for package in packages):
                inputs.append(path)
        return inputs

    def install(self, source: InstalledCheckout, changed: Sequence[str]) -> InstallCommand | None:
        if source.is_users and not self._installation.has_dependencies:
            steps = install_commands.steps_to_create(self._installation)
        else:
            steps = install_commands.steps_to_update(
                self._installation,
                sites=self._sites_in(source),
                packages=self._packages_in(source),
                earlier=Manifests(os.path.join(source.top, self.root)),
            )
        if not steps:
            return None
        return InstallCommand(" && ".join(steps))

    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        self._placer.provide(source, folder, layout)

    def find_missing(self, output: str) -> MissingDependency | None:
        manifests = self._installation.manifests
        # Where other tests pass, an optional package that is missing is no reason to stop.
        absent = manifests.required if " passed" in output else manifests.declared
        if self.are_installed():
            absent = absent - environments.distributions(self._installation.sites)

        for module in imports.missing_modules(output):
            for name in absent:
                if module.lower() in imports.guess_module_names(name):
                    return MissingDependency(f"{name} is not installed", self._fix_for(name))
            if self._is_own_uninstalled_package(module):
                return MissingDependency(f"{module} itself is not installed", self._fix_for("-e ."))
        return None

    def _is_own_uninstalled_package(self, module: str) -> bool:
        """Return whether this is a package under src/ that the user has, and has not installed."""
        installation = self._installation
        init_file = os.path.join(installation.manifests.folder, "src", module, "__init__.py")
        if not os.path.isfile(init_file):
            return False
        if not os.path.isdir(os.path.join(installation.checkout.top, self.root, "src", module)):
            return False
        return installation.is_ready and not installation.is_editable

    def _fix_for(self, pip_arguments: str) -> str:
        """Return the command with which the user can install what is missing."""
        if self._installation.tool == "uv":
            return "uv sync"
        if self._installation.tool == "poetry":
            return "poetry install"
        return f"pip install {pip_arguments}"

    def routes(self, variables: Mapping[str, str]) -> list[str]:
        if self.project.in_place or self._activation is Activation.OWN_FOLDER:
            return []
        sites = []
        for prefix in environments.find_on_path(self.project, variables.get("PATH")):
            sites += environments.site_folders(prefix)
        if self._installation.prefix and not self._installation.is_editable:
            sites += environments.system_site_folders(self._installation.prefix)
        link = environments.find_link_to_checkout(sites, self.project)
        if not link:
            return []
        return [f"the editable install {link}"]


def _is_installed_from(package: LocalPackage, path: str) -> bool:
    """Return whether the environment holds a copy of this file, or something compiled from it."""
    if base.is_test_or_prose(path, package_folder=package.folder):
        return False
    if package.is_compiled and builds.is_native_source(path):
        return True
    return not package.is_editable and base.is_under(path, package.folder)
