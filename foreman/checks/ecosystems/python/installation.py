"""What the user has installed for a Python project, and whether its tests can use that."""

import os
from functools import cached_property

from foreman.checks.ecosystems.base import Source
from foreman.checks.ecosystems.python import environments, manifests
from foreman.checks.ecosystems.python.environments import LocalPackage
from foreman.checks.ecosystems.python.layers import Interpreter
from foreman.checks.project import Project
from foreman.system import paths

_OF_AN_EMPTY_ENVIRONMENT = {"pip", "setuptools", "wheel"}


class Installation:
    """`prefix` is the user's environment for the project. Without one, a Python is shared."""

    def __init__(
        self, project: Project, users: Source, prefix: str | None, declared: manifests.Manifests
    ) -> None:
        self._project = project
        self._users = users
        self._prefix = prefix
        self._manifests = declared

    @cached_property
    def tool(self) -> str:
        return self._manifests.tool(self._project.commands)

    @cached_property
    def shared(self) -> Interpreter | None:
        candidates = [
            *environments.named_by_commands(self._project),
            *environments.on_path(self._project),
        ]
        if candidates:
            return Interpreter.of_environment(candidates[0])
        return Interpreter.on_path(self._project.top)

    @cached_property
    def sites(self) -> list[str]:
        if self._prefix:
            return environments.site_folders(self._prefix)
        return self.shared.sites if self.shared else []

    @cached_property
    def is_linked(self) -> bool:
        return environments.link_to_checkout(self.sites, self._project) is not None

    @cached_property
    def packages(self) -> list[LocalPackage]:
        found = []
        for checkout in self._project.checkouts:
            found += environments.local_packages(self.sites, checkout)
        return found

    @cached_property
    def is_usable(self) -> bool:
        """Whether the user's Python has this project's dependencies, and not just some others."""
        installed = environments.distributions(self.sites)
        if self.is_linked:
            return True
        if self._prefix and not self._is_only_activated:
            return bool(installed - _OF_AN_EMPTY_ENVIRONMENT) or not self._manifests.required
        if self.tool != "pip" or self._manifests.imports_only_when_installed:
            return False
        return not (self._manifests.required - installed or self.is_shadowed)

    @property
    def _is_only_activated(self) -> bool:
        """Whether nothing but its being active says that the environment is this project's."""
        return self._prefix == environments.activated() and not self.name_in_checkout

    @property
    def is_shadowed(self) -> bool:
        """Whether tests would import an installed copy of the project, and not its sources."""
        if not all(package.is_editable for package in self.packages):
            return True
        is_installed = self._manifests.name in environments.distributions(self.sites)
        return is_installed and self._manifests.is_package and not self.is_linked

    @cached_property
    def name_in_checkout(self) -> str | None:
        for name in environments.in_checkout(self._users):
            if self._users.resolve(name) == self._prefix:
                return name
        if self._prefix and paths.is_within(self._prefix, self._users.top):
            return os.path.relpath(self._prefix, self._users.top)
        return None
