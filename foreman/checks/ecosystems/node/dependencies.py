"""Each `node_modules` is copied, and workspace links lead to the copy's own packages."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from foreman import cache, paths, trees
from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Install, Missing, Source
from foreman.checks.ecosystems.node import packages
from foreman.checks.ecosystems.node.packages import KINDS, MODULES, TOOLS, Package
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project

# A worker has no network in its sandbox, so its lockfile may lag behind its manifest.
_INSTALLS = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
# Or it would fetch another version of itself, and install again, before it runs a script.
_PNPM_WITHOUT_INSTALL = {
    "manage_package_manager_versions": "false",
    "verify_deps_before_run": "false",
}
_PNPM_IN_SETUP = {
    "store_dir": "~/.pnpm-store",
    "confirm_modules_purge": "false",
    "manage_package_manager_versions": "false",
    "package_import_method": "clone-or-copy",  # through a hard link, a worker could edit the store
}
_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_BUILD_OUTPUT = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_NOT_FOUND = re.compile(
    r"(?:Cannot find (?:module|package|dependency)|Failed to resolve import)"
    r""" ['"]((?:@[\w.-]+/)?\w[\w.-]*)"""
)


class Build(NamedTuple):
    """Ignored output that tests get in place of a package's sources."""

    package: Package
    output: str
    command: str


class NodeModules(Dependencies):
    def __init__(self, project: Project, root: str, users: Source, tree: str) -> None:
        super().__init__(project, root)
        self._users = users
        self._tree = tree
        self._package = Package.read(tree, root)
        self._tool = packages.tool_of(self._package, tree)

    def _folders(self, source: Source) -> list[str]:
        found = installed_folders(source)
        return [
            one for one in found if packages.root_of(os.path.dirname(one), self._tree) == self.root
        ]

    def are_installed(self) -> bool:
        declares_any = self._package.table(*KINDS) or packages.is_workspace_root(
            self._tree, self.root
        )
        return not declares_any or bool(self._folders(self._users))

    def stamp(self) -> object:
        facts: list[object] = []
        for folder in self._folders(self._users):
            path = Path(self._users.top, folder)
            facts.append([name for name in base.listing(path) if name not in _BUILD_OUTPUT])
            receipts = filter(Path.exists, (path / name for name in _RECEIPTS))
            facts += map(cache.stamp_of, receipts)
        return facts

    def outdated_by(self, source: Source, changed: Sequence[str]) -> bool:
        return self._needs_install(source, changed) or bool(self.stale_files(source, changed))

    def _needs_install(self, source: Source, changed: Sequence[str]) -> bool:
        inputs = [base.from_top(self.root, "patches"), *self._copied_packages(source)]
        for path in changed:
            if (
                _is_manifest(path)
                and packages.root_of(os.path.dirname(path), self._tree) == self.root
            ):
                return True
            if any(base.is_under(path, folder) for folder in inputs):
                return True
        return False

    def _packages(self, source: Source) -> list[Package]:
        folders = [os.path.dirname(one) or "." for one in self._folders(source)]
        return [Package.read(self._tree, folder) for folder in dict.fromkeys([self.root, *folders])]

    def _copied_packages(self, source: Source) -> list[str]:
        """List the repository's packages that were installed as copies, and not as links."""
        copied = []
        for package in self._packages(source):
            for name, version in package.table(*KINDS).items():
                installed = os.path.realpath(Path(source.top, package.folder, MODULES, name))
                is_copy = f"/{MODULES}/" in installed and os.path.isdir(installed)
                if is_copy and version.startswith("file:"):
                    copied.append(base.from_top(package.folder, version.removeprefix("file:")))
        return copied

    def _builds(self, source: Source) -> list[Build]:
        builds = []
        for path in source.others.ignored:
            folder = packages.package_folder(path, source.top)
            if not folder or MODULES in path or packages.root_of(folder, self._tree) != self.root:
                continue
            package = Package.read(source.top, folder)
            command = self._command_that_builds(path, package, source)
            if command:
                builds.append(Build(package, path, command))
        return builds

    def _command_that_builds(self, path: str, package: Package, source: Source) -> str | None:
        is_addon = os.path.exists(os.path.join(source.top, package.folder, "binding.gyp"))
        if is_addon and path == base.from_top(package.folder, "build"):
            return "npm exec --no -c 'node-gyp rebuild'"
        if not package.starts_in(path):
            return None
        if package.install_script:
            return f"{self._tool} run {package.install_script}"
        links = [Path(source.top, one, package.name) for one in self._folders(source)]
        if "build" in package.table("scripts") and any(map(os.path.islink, links)):
            return f"{self._tool} run build"
        return None

    def built_files(self, source: Source) -> list[str]:
        return [build.output for build in self._builds(source)]

    def stale_files(self, source: Source, changed: Sequence[str]) -> list[str]:
        """One package's build may hold another's, so they go stale together."""
        builds = self._builds(source)
        inputs = [path for path in changed if not base.is_test_or_prose(path)]
        for build in builds:
            if any(base.is_under(path, build.package.folder) for path in inputs):
                return [one.output for one in builds]
        return []

    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        if self.project.in_place or not shutil.which(self._tool):
            return None  # Node finds packages only in the project, and that is the user's own
        steps = []
        if not self._folders(source) or self._needs_install(source, changed):
            steps.append(_INSTALLS[self._tool])
        if self.stale_files(source, changed):
            for build in _in_dependency_order(self._builds(source)):
                folder = shlex.quote(f"./{os.path.relpath(build.package.folder, self.root)}")
                steps.append(f"(cd {folder} && {build.command})")
        return Install(" && ".join(dict.fromkeys(steps)))

    def provide(self, source: Source, folder: Folder, layout: Layout) -> None:
        if self._tool == "pnpm":
            layout.no_install_variables |= _as_pnpm_variables(_PNPM_WITHOUT_INSTALL)
            layout.setup_variables |= _as_pnpm_variables(_PNPM_IN_SETUP)
        if source.top == folder.top:
            return
        real = {name: source.resolve(name) for name in self._folders(source)}
        moves = dict.fromkeys([source.top, *self.project.checkouts], folder.top)
        moves |= {path: os.path.join(folder.top, name) for name, path in real.items() if path}
        for name, path in real.items():
            if not (path and relocation.is_free(folder.top, name)):
                continue
            outside = _copy(path, Path(folder.top, name), relocation.Moves(moves))
            layout.placed.append(name)
            if source.is_users:  # packages of `npm link`
                layout.readable += [one for one in outside if _is_package(one)]

    def missing_in(self, output: str) -> Missing | None:
        folders = [*self.project.working_folders, *_folders_named_in(output, self._tree)]
        known = [*self._packages(self._users), *(Package.read(self._tree, f) for f in folders)]
        for name in _NOT_FOUND.findall(output):
            declaring = [one for one in known if name in one.table(*KINDS)]
            if declaring and not any(_can_find(name, one, self._tree) for one in declaring):
                return Missing(f"the package {name} is not installed", f"{self._tool} install")
        return None


def _as_pnpm_variables(settings: dict[str, str]) -> dict[str, str]:
    """Its prefix depends on its version."""
    prefixes = ("npm_config", "pnpm_config")
    return {f"{prefix}_{name}": value for prefix in prefixes for name, value in settings.items()}


def _copy(source: str, target: Path, moves: relocation.Moves) -> list[str]:
    outside = relocation.copy_dependencies(source, str(target), moves)
    for name in base.listing(target):
        if name in _BUILD_OUTPUT:
            trees.remove(target / name)
        elif name.startswith((".modules", ".pnpm-workspace-state")):
            relocation.rewrite(target / name, str(target), moves)
    trees.make_room(target, ".gitignore").write_text("*\n")
    return outside


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "package.json")) and not paths.is_broad(folder)


def _is_manifest(path: str) -> bool:
    return os.path.basename(path) in ("package.json", *TOOLS) or path.endswith(".prisma")


def _can_find(name: str, package: Package, tree: str) -> bool:
    folders = [package.folder, *base.folders_above(package.folder)]
    return any(os.path.lexists(Path(tree, folder, MODULES, name)) for folder in folders)


def _folders_named_in(output: str, tree: str) -> list[str]:
    """Find the packages whose files appear in a stack trace."""
    inside = [path for path in relocation.paths_in(output) if paths.is_within(path, tree)]
    folders = (packages.package_folder(os.path.relpath(path, tree), tree) for path in inside)
    return [folder for folder in folders if folder]


def _in_dependency_order(builds: Sequence[Build]) -> list[Build]:
    graph = {build.package.name: build.package.table(*KINDS).keys() for build in builds}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError:
        return list(builds)
    return sorted(builds, key=lambda build: order.index(build.package.name))


def installed_folders(source: Source) -> list[str]:
    found: dict[str, None] = {}
    for path in source.entries:
        parent, name, _ = f"/{path}/".partition(f"/{MODULES}/")
        if name:
            found[os.path.join(parent.lstrip("/"), MODULES)] = None
    return [one for one in found if _has_packages(os.path.join(source.top, one))]


def _has_packages(folder: str) -> bool:
    return any(name not in _BUILD_OUTPUT for name in base.listing(folder))


def find(project: Project, source: Source, tree: str) -> list[Dependencies]:
    folders = base.roots_with(["package.json"], project, tree)
    folders += map(os.path.dirname, installed_folders(source))
    roots = dict.fromkeys(packages.root_of(folder, tree) for folder in folders)
    return [NodeModules(project, root, source, tree) for root in roots]
