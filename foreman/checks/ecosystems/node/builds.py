"""Ignored output, such as `dist`, that tests get in place of a package's sources."""

import os
import re
import shlex
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import InstalledCheckout
from foreman.checks.ecosystems.node import packages
from foreman.checks.ecosystems.node.packages import NODE_MODULES, Package
from foreman.git.command import Git

_IMPORT_STATEMENT = r"""(require\(|import\(?|from) ?['"][^'"]+"""
_TEST_FILES = ("test*", "spec*", "*.test.*", "*.spec.*", "*__tests__/*")
_REBUILD_ADDON = "npm exec --no -c 'node-gyp rebuild'"


class Build(NamedTuple):
    """An ignored file or folder of a package, and the command that makes it."""

    package: Package
    output: str
    command: str
    folder: str  # where the command runs


class WorkspaceBuilds:
    """The builds of the workspace at `root`, whose `node_modules` folders are `installed`."""

    def __init__(
        self,
        source: InstalledCheckout,
        *,
        root: str,
        installed: Sequence[str],
        tool: str,
        users_git: Git,
    ) -> None:
        self._top = source.top
        self._root = root
        self._installed = installed
        self._tool = tool
        self._users_git = users_git
        self._builds: list[Build] = []
        for path in source.others.ignored:
            build = self._find_build(path)
            if build:
                self._builds.append(build)

    @property
    def outputs(self) -> list[str]:
        return [build.output for build in self._builds]

    @property
    def commands(self) -> list[str]:
        """The commands that build them all, from the workspace's root."""
        commands = []
        for build in _in_dependency_order(self._builds):
            from_root = os.path.relpath(build.folder, self._root)
            folder = shlex.quote(f"./{from_root}")
            commands.append(f"(cd {folder} && {build.command})")
        return list(dict.fromkeys(commands))

    def are_stale(self, changed: Sequence[str]) -> bool:
        """Return whether to build again. One build may hold another, so they go stale together."""
        if not self._builds:
            return False
        return any(self._is_input(path) for path in changed)

    def _find_build(self, path: str) -> Build | None:
        """Return the build that makes an ignored path, if the tests need that path."""
        folder = packages.package_folder(path, self._top)
        if not folder or NODE_MODULES in path:
            return None
        if packages.root_of(folder, self._top) != self._root:
            return None
        package = Package.read(self._top, folder)

        is_addon = os.path.exists(os.path.join(self._top, folder, "binding.gyp"))
        if is_addon and path == base.from_top(folder, "build"):
            return Build(package, output=path, command=_REBUILD_ADDON, folder=folder)
        if not package.has_entry_point_in(path):
            return None
        if package.install_script:
            command = f"{self._tool} run {package.install_script}"
            return Build(package, output=path, command=command, folder=folder)

        if not self._is_linked(package) and not self._is_imported_by_tests(package, path):
            return None
        workspace = Package.read(self._top, self._root)
        for builder in (package, workspace):
            if "build" in builder.scripts:
                command = f"{self._tool} run build"
                return Build(package, output=path, command=command, folder=builder.folder)
        return None

    def _is_linked(self, package: Package) -> bool:
        """Return whether other packages of the workspace can import it."""
        return any(Path(self._top, folder, package.name).is_symlink() for folder in self._installed)

    def _is_imported_by_tests(self, package: Package, output: str) -> bool:
        """Return whether a test imports the build. Most import the sources, and need none."""
        test_files = [base.from_top(package.folder, pattern) for pattern in _TEST_FILES]
        search = ("grep", "-z", "-o", "-I", "-E", _IMPORT_STATEMENT, "--", *test_files)
        for line in self._users_git.attempt(*search).out.splitlines():
            test_file, _, statement = line.partition("\0")
            *_, imported = re.split("['\"]", statement)
            if imported.startswith("."):
                target = base.from_top(os.path.dirname(test_file), imported)
                if target == package.folder or base.is_under(target, output):
                    return True
            elif package.name and base.is_under(imported, package.name):
                return True
        return False

    def _is_input(self, path: str) -> bool:
        """Return whether any of the builds may read this file."""
        folder = packages.package_folder(path, self._top)
        if not folder or not base.is_under(path, self._root):
            return False
        if base.is_test_or_prose(path, package_folder=folder):
            return False
        if folder == self._root:  # any build may read the workspace's shared files
            return True
        name = Package.read(self._top, folder).name
        for build in self._builds:
            if base.is_under(path, build.package.folder) or name in build.package.dependencies:
                return True
        return False


def _in_dependency_order(builds: Sequence[Build]) -> list[Build]:
    graph = {build.package.name: list(build.package.dependencies) for build in builds}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        return list(builds)
    return sorted(builds, key=lambda build: order.index(build.package.name))
