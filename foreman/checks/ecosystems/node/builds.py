"""Ignored output, such as `dist`, that tests get in place of a package's sources."""

import os
import re
import shlex
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Source
from foreman.checks.ecosystems.node import packages
from foreman.checks.ecosystems.node.packages import KINDS, MODULES, Package
from foreman.git.command import Git

_IMPORT = r"""(require\(|import\(?|from) ?['"][^'"]+"""
_TEST_FILES = ("test*", "spec*", "*.test.*", "*.spec.*", "*__tests__/*")


class Build(NamedTuple):
    package: Package
    output: str
    command: str
    folder: str  # where the command runs


class Builds:
    """Those of the workspace at `root`, whose `node_modules` folders are `installed`."""

    def __init__(
        self, source: Source, root: str, installed: Sequence[str], tool: str, users_git: Git
    ) -> None:
        self._top = source.top
        self._root = root
        self._installed = installed
        self._tool = tool
        self._users_git = users_git
        found = map(self._build_of, source.others.ignored)
        self._builds = [build for build in found if build]

    @property
    def outputs(self) -> list[str]:
        return [build.output for build in self._builds]

    def _build_of(self, path: str) -> Build | None:
        folder = packages.package_folder(path, self._top)
        if not folder or MODULES in path or packages.root_of(folder, self._top) != self._root:
            return None
        package = Package.read(self._top, folder)
        is_addon = os.path.exists(os.path.join(self._top, folder, "binding.gyp"))
        if is_addon and path == base.from_top(folder, "build"):
            return Build(package, path, "npm exec --no -c 'node-gyp rebuild'", folder)
        if not package.starts_in(path):
            return None
        if package.install_script:
            return Build(package, path, f"{self._tool} run {package.install_script}", folder)
        if not (self._is_linked(package) or self._is_imported_by_tests(package, path)):
            return None
        for builder in (package, Package.read(self._top, self._root)):
            if "build" in builder.table("scripts"):
                return Build(package, path, f"{self._tool} run build", builder.folder)
        return None

    def _is_linked(self, package: Package) -> bool:
        return any(Path(self._top, one, package.name).is_symlink() for one in self._installed)

    def _is_imported_by_tests(self, package: Package, output: str) -> bool:
        """Most suites import the sources, and a build for them would be wasted."""
        files = [base.from_top(package.folder, name) for name in _TEST_FILES]
        search = self._users_git.attempt("grep", "-z", "-o", "-I", "-E", _IMPORT, "--", *files)
        for line in search.out.splitlines():
            test, _, statement = line.partition("\0")
            imported = re.split("['\"]", statement)[-1]
            if imported.startswith("."):
                target = base.from_top(os.path.dirname(test), imported)
                if target == package.folder or base.is_under(target, output):
                    return True
            elif package.name and base.is_under(imported, package.name):
                return True
        return False

    def are_stale(self, changed: Sequence[str]) -> bool:
        """One package's build may hold another's, so they go stale together."""
        if not self._builds:
            return False
        return any(map(self._is_input, changed))

    def _is_input(self, path: str) -> bool:
        folder = packages.package_folder(path, self._top)
        if not folder or not base.is_under(path, self._root):
            return False
        if base.is_test_or_prose(os.path.relpath(path, folder)):
            return False
        if folder == self._root:  # any build may read the workspace's shared files
            return True
        name = Package.read(self._top, folder).name
        for build in self._builds:
            if base.is_under(path, build.package.folder) or name in build.package.table(*KINDS):
                return True
        return False

    @property
    def commands(self) -> list[str]:
        """What builds them all, from the workspace's root."""
        commands = []
        for build in _in_dependency_order(self._builds):
            folder = shlex.quote(f"./{os.path.relpath(build.folder, self._root)}")
            commands.append(f"(cd {folder} && {build.command})")
        return list(dict.fromkeys(commands))


def _in_dependency_order(builds: Sequence[Build]) -> list[Build]:
    graph = {build.package.name: build.package.table(*KINDS).keys() for build in builds}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        return list(builds)
    return sorted(builds, key=lambda build: order.index(build.package.name))
