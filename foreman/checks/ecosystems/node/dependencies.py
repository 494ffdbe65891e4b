"""Each `node_modules` is copied, and workspace links lead to the copy's own packages."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Install, Missing, Source
from foreman.checks.ecosystems.node import packages
from foreman.checks.ecosystems.node.builds import Builds
from foreman.checks.ecosystems.node.packages import KINDS, MODULES, TOOLS, Package
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.git.command import Git
from foreman.system import cache, paths, trees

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


class NodeModules(Dependencies):
    def __init__(self, project: Project, root: str, users: Source, tree: str) -> None:
        super().__init__(project, root)
        self._users = users
        self._tree = tree
        self._package = Package.read(tree, root)
        self._tool = packages.tool_of(self._package, tree)
        self._known_builds: dict[str, Builds] = {}

    def _is_ours(self, path: str) -> bool:
        """Whether this workspace's install covers the folder that holds a path."""
        return packages.root_of(os.path.dirname(path), self._tree) == self.root

    def _folders(self, source: Source) -> list[str]:
        return list(filter(self._is_ours, installed_folders(source)))

    def are_installed(self) -> bool:
        if self._folders(self._users):
            return True
        is_workspace = packages.is_workspace_root(self._tree, self.root)
        return not (is_workspace or self._package.table(*KINDS))

    def _receipts(self) -> list[Path]:
        folders = [Path(self._users.top, folder) for folder in self._folders(self._users)]
        candidates = (folder / name for folder in folders for name in _RECEIPTS)
        return list(filter(Path.exists, candidates))

    def stamp(self) -> object:
        names = []
        for folder in self._folders(self._users):
            listed = base.listing(Path(self._users.top, folder))
            names += [name for name in listed if name not in _BUILD_OUTPUT]
        return names, list(map(cache.stamp_of, self._receipts()))

    def installed_at(self) -> float | None:
        return max(map(os.path.getmtime, self._receipts()), default=None)

    def install_inputs(self, source: Source, changed: Sequence[str]) -> list[str]:
        folders = [base.from_top(self.root, "patches"), *self._copied_packages(source)]
        inputs = []
        for path in changed:
            is_in_folder = any(base.is_under(path, folder) for folder in folders)
            if is_in_folder or (_is_manifest(path) and self._is_ours(path)):
                inputs.append(path)
        return inputs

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

    def _builds(self, source: Source) -> Builds:
        if source.top not in self._known_builds:
            git = Git(self.project.top)
            found = Builds(source, self.root, self._folders(source), self._tool, git)
            self._known_builds[source.top] = found
        return self._known_builds[source.top]

    def built_files(self, source: Source) -> list[str]:
        return self._builds(source).outputs

    def stale_files(self, source: Source, changed: Sequence[str]) -> list[str]:
        builds = self._builds(source)
        return builds.outputs if builds.are_stale(changed) else []

    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        if self.project.in_place or not shutil.which(self._tool):
            return None  # Node finds packages only in the project, and that is the user's own
        steps = []
        is_missing = source.is_users and not self.are_installed()
        if is_missing or self.install_inputs(source, changed):
            steps.append(_INSTALLS[self._tool])
        if self.stale_files(source, changed):
            steps += self._builds(source).commands
        return Install(" && ".join(steps))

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
                for package in filter(_is_package, outside):
                    layout.readable += base.unhidden_entries(package)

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
    return os.path.isfile(os.path.join(folder, "package.json")) and not paths.contains_home(folder)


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
