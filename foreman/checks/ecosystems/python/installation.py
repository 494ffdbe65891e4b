"""What the user has installed for a Python project, and whether its tests can use that."""

import os
from functools import cached_property

from foreman.checks.ecosystems.base import InstalledCheckout
from foreman.checks.ecosystems.python import environments
from foreman.checks.ecosystems.python.environments import LocalPackage
from foreman.checks.ecosystems.python.layers import Interpreter
from foreman.checks.ecosystems.python.manifests import Manifests
from foreman.checks.project import Project
from foreman.system import paths

_PREINSTALLED = {"pip", "setuptools", "wheel"}


class UserInstallation:
    """The user's Python for the project at `root`, compared with the manifests under test.

    `prefix` is the user's environment for the project. Without one, the project shares a Python
    with others.
    """

    def __init__(
        self,
        project: Project,
        *,
        root: str,
        checkout: InstalledCheckout,
        prefix: str | None,
        manifests: Manifests,
    ) -> None:
        self.project = project
        self.root = root
        self.checkout = checkout
        self.prefix = prefix
        self.manifests = manifests

    @cached_property
    def tool(self) -> str:
        """The tool that installs the project: uv, poetry or pip."""
        return self.manifests.choose_tool(self.project.commands)

    @cached_property
    def shared_python(self) -> Interpreter | None:
        """The Python that the commands get if the project has no environment."""
        prefixes = environments.find_in_commands(self.project)
        prefixes += environments.find_on_path(self.project)
        if prefixes:
            return Interpreter.of_environment(prefixes[0])
        return Interpreter.on_path(self.project.top)

    @cached_property
    def sites(self) -> list[str]:
        if self.prefix:
            return environments.site_folders(self.prefix)
        if self.shared_python:
            return self.shared_python.sites
        return []

    @cached_property
    def packages(self) -> list[LocalPackage]:
        """The distributions that were installed from the user's checkouts."""
        packages = []
        for checkout in self.project.checkouts:
            packages += environments.local_packages(self.sites, checkout)
        return packages

    @cached_property
    def name_in_checkout(self) -> str | None:
        """The environment's path from the top, if it lies in the user's checkout."""
        for name in environments.find_in_checkout(self.checkout):
            if self.checkout.resolve(name) == self.prefix:
                return name
        if self.prefix and paths.is_within(self.prefix, self.checkout.top):
            return os.path.relpath(self.prefix, self.checkout.top)
        return None

    @cached_property
    def is_editable(self) -> bool:
        """Whether an editable install puts the user's checkout on the import path."""
        return environments.find_link_to_checkout(self.sites, self.project) is not None

    @property
    def has_copy_of_project(self) -> bool:
        """Whether tests would import an installed copy of the project, and not its sources."""
        if not all(package.is_editable for package in self.packages):
            return True
        if self.manifests.name not in environments.distributions(self.sites):
            return False
        return self.manifests.is_package and not self.is_editable

    @cached_property
    def has_dependencies(self) -> bool:
        """Whether the user's Python has this project's dependencies, and not just some others."""
        if self.is_editable:
            return True
        installed = environments.distributions(self.sites)
        if self._has_own_environment:
            is_empty = installed <= _PREINSTALLED
            return not is_empty or not self.manifests.required

        # A Python that may serve other projects must have all that this one requires.
        if self.tool != "pip" or self.manifests.imports_only_when_installed:
            return False
        return self.manifests.required <= installed and not self.has_copy_of_project

    @property
    def is_ready(self) -> bool:
        """Whether the tests can run on it without any install."""
        return self.has_dependencies and not self.has_copy_of_project

    @property
    def _has_own_environment(self) -> bool:
        """Whether more than its being active says that the environment is this project's."""
        if not self.prefix:
            return False
        if self.prefix != environments.find_activated():
            return True
        return bool(self.name_in_checkout)
