"""Each `node_modules` is copied, and workspace links lead to the copy's own packages."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import (
    Dependencies,
    InstallCommand,
    InstalledCheckout,
    MissingDependency,
)
from foreman.checks.ecosystems.node import packages
from foreman.checks.ecosystems.node.builds import WorkspaceBuilds
from foreman.checks.ecosystems.node.packages import NODE_MODULES, TOOL_BY_FILE, Package
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.git.command import Git
from foreman.system import cache, paths, trees

# A worker has no network in its sandbox, so its lockfile may lag behind its manifest.
_INSTALL_COMMANDS = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile --config.confirmModulesPurge=false",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
# Without these, pnpm fetches another version of itself and installs again before it runs a script.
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
# Entries of `node_modules` that are no package. A package manager writes its receipt on each
# install, and other tools keep their caches there.
_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_PNPM_STATE_PREFIXES = (".modules", ".pnpm-workspace-state")
_NOT_FOUND = (
    r"(?:Cannot find (?:module|package|dependency)|Failed to resolve import)"
    r""" ['"]((?:@[\w.-]+/)?\w[\w.-]*)"""
)


class NodeModules(Dependencies):
    """The `node_modules` folders of one package or workspace."""

    def __init__(
        self, project: Project, root: str, user_checkout: InstalledCheckout, tree: str
    ) -> None:
        super().__init__(project, root)
        self._user_checkout = user_checkout
        self._tree = tree
        self._package = Package.read(tree, root)
        self._tool = packages.tool_of(self._package, tree)
        self._builds_by_checkout: dict[str, WorkspaceBuilds] = {}

    def _is_in_workspace(self, path: str) -> bool:
        """Return whether this workspace's install covers the folder that holds a path."""
        return packages.root_of(os.path.dirname(path), self._tree) == self.root

    def _module_folders(self, source: InstalledCheckout) -> list[str]:
        """List this workspace's `node_modules` folders in a checkout."""
        return [folder for folder in installed_folders(source) if self._is_in_workspace(folder)]

    def are_installed(self) -> bool:
        if self._module_folders(self._user_checkout):
            return True
        if packages.is_workspace_root(self._tree, self.root):
            return False
        return not self._package.dependencies

    def _receipts(self) -> list[Path]:
        receipts = []
        for folder in self._module_folders(self._user_checkout):
            for name in _RECEIPTS:
                receipt = Path(self._user_checkout.top, folder, name)
                if receipt.exists():
                    receipts.append(receipt)
        return receipts

    def stamp(self) -> object:
        names = []
        for folder in self._module_folders(self._user_checkout):
            names += _installed_names(os.path.join(self._user_checkout.top, folder))
        receipt_stamps = [cache.stamp_of(receipt) for receipt in self._receipts()]
        return names, receipt_stamps

    def installed_at(self) -> float | None:
        times = [os.path.getmtime(receipt) for receipt in self._receipts()]
        return max(times, default=None)

    def install_inputs(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        input_folders = [base.from_top(self.root, "patches"), *self._copied_packages(source)]
        inputs = []
        for path in changed:
            is_in_input_folder = any(base.is_under(path, folder) for folder in input_folders)
            is_own_manifest = _is_manifest(path) and self._is_in_workspace(path)
            if is_in_input_folder or is_own_manifest:
                inputs.append(path)
        return inputs

    def _packages(self, source: InstalledCheckout) -> list[Package]:
        """List the root package, and the others that have a `node_modules` in this checkout."""
        folders = [self.root]
        for module_folder in self._module_folders(source):
            folders.append(base.parent_of(module_folder))
        return [Package.read(self._tree, folder) for folder in dict.fromkeys(folders)]

    def _copied_packages(self, source: InstalledCheckout) -> list[str]:
        """List the repository's packages that were installed as copies, and not as links."""
        copied = []
        for package in self._packages(source):
            for name, version in package.dependencies.items():
                if not version.startswith("file:"):
                    continue
                installed = os.path.realpath(Path(source.top, package.folder, NODE_MODULES, name))
                if f"/{NODE_MODULES}/" in installed and os.path.isdir(installed):
                    copied.append(base.from_top(package.folder, version.removeprefix("file:")))
        return copied

    def _builds(self, source: InstalledCheckout) -> WorkspaceBuilds:
        if source.top not in self._builds_by_checkout:
            self._builds_by_checkout[source.top] = WorkspaceBuilds(
                source,
                root=self.root,
                installed=self._module_folders(source),
                tool=self._tool,
                users_git=Git(self.project.top),
            )
        return self._builds_by_checkout[source.top]

    def built_files(self, source: InstalledCheckout) -> list[str]:
        return self._builds(source).outputs

    def stale_files(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        builds = self._builds(source)
        if builds.are_stale(changed):
            return builds.outputs
        return []

    def install(self, source: InstalledCheckout, changed: Sequence[str]) -> InstallCommand | None:
        if self.project.in_place:
            return None  # Node finds packages only in the project, and that is the user's own
        if not shutil.which(self._tool):
            return None
        steps = []
        is_missing = source.is_users and not self.are_installed()
        if is_missing or self.install_inputs(source, changed):
            steps.append(_INSTALL_COMMANDS[self._tool])
        if self.stale_files(source, changed):
            steps += self._builds(source).commands
        return InstallCommand(" && ".join(steps))

    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        if self._tool == "pnpm":
            layout.no_install_variables.update(_as_pnpm_variables(_PNPM_WITHOUT_INSTALL))
            layout.setup_variables.update(_as_pnpm_variables(_PNPM_IN_SETUP))
        if source.top == folder.top:
            return

        originals = {}
        moves = dict.fromkeys([source.top, *self.project.checkouts], folder.top)
        for name in self._module_folders(source):
            original = source.resolve(name)
            if original:
                originals[name] = original
                moves[original] = os.path.join(folder.top, name)

        for name, original in originals.items():
            if not relocation.can_place(folder.top, name):
                continue
            link_targets = _copy_modules(original, Path(folder.top, name), relocation.Moves(moves))
            layout.placed.append(name)
            if source.is_users:
                layout.readable += _code_of_linked_packages(link_targets)

    def find_missing(self, output: str) -> MissingDependency | None:
        candidates = self._packages(self._user_checkout)
        for folder in (*self.project.working_folders, *_packages_named_in(output, self._tree)):
            candidates.append(Package.read(self._tree, folder))

        for name in re.findall(_NOT_FOUND, output):
            dependents = [package for package in candidates if name in package.dependencies]
            if not dependents:
                continue
            if any(_can_resolve(name, package, self._tree) for package in dependents):
                continue
            return MissingDependency(
                what=f"the package {name} is not installed", fix=f"{self._tool} install"
            )
        return None


def _as_pnpm_variables(settings: dict[str, str]) -> dict[str, str]:
    """Return each setting under both prefixes, since pnpm's depends on its version."""
    variables = {}
    for prefix in ("npm_config", "pnpm_config"):
        for name, value in settings.items():
            variables[f"{prefix}_{name}"] = value
    return variables


def _copy_modules(original: str, target: Path, moves: relocation.Moves) -> list[str]:
    """Copy a `node_modules` folder. Return the places outside it that its links lead to."""
    link_targets = relocation.copy_dependencies(original, str(target), moves)
    for name in base.list_folder(target):
        if name in _TOOL_CACHES:
            trees.remove(target / name)
        elif name.startswith(_PNPM_STATE_PREFIXES):
            relocation.repoint_file(target / name, str(target), moves)
    trees.make_room(target, ".gitignore").write_text("*\n")
    return link_targets


def _code_of_linked_packages(link_targets: Sequence[str]) -> list[str]:
    """List what must be readable of the packages that the user added with `npm link`."""
    entries = []
    for folder in link_targets:
        is_package = os.path.isfile(os.path.join(folder, "package.json"))
        if is_package and not paths.contains_home(folder):
            entries += base.code_entries(folder)
    return entries


def _is_manifest(path: str) -> bool:
    return os.path.basename(path) in ("package.json", *TOOL_BY_FILE) or path.endswith(".prisma")


def _can_resolve(name: str, package: Package, tree: str) -> bool:
    """Return whether Node would find the package `name` from this one."""
    folders = [package.folder, *base.folders_above(package.folder)]
    return any(os.path.lexists(Path(tree, folder, NODE_MODULES, name)) for folder in folders)


def _packages_named_in(output: str, tree: str) -> list[str]:
    """List the folders of the packages whose files appear in a stack trace."""
    folders = []
    for path in relocation.paths_in(output):
        if not paths.is_within(path, tree):
            continue
        folder = packages.package_folder(os.path.relpath(path, tree), tree)
        if folder:
            folders.append(folder)
    return folders


def _installed_names(module_folder: str) -> list[str]:
    return [name for name in base.list_folder(module_folder) if name not in _TOOL_CACHES]


def installed_folders(source: InstalledCheckout) -> list[str]:
    """List the outermost `node_modules` folders of a checkout that hold any package."""
    candidates = []
    for path in (*source.others.ignored, *source.others.untracked):
        parent, separator, _ = f"/{path}/".partition(f"/{NODE_MODULES}/")
        if separator:
            candidates.append(os.path.join(parent.lstrip("/"), NODE_MODULES))

    folders = []
    for folder in dict.fromkeys(candidates):
        if _installed_names(os.path.join(source.top, folder)):
            folders.append(folder)
    return folders


def find(project: Project, user_checkout: InstalledCheckout, tree: str) -> list[Dependencies]:
    """Find the workspaces that the commands run in, and those that the user has installed."""
    folders = base.find_roots(["package.json"], project, tree)
    for module_folder in installed_folders(user_checkout):
        folders.append(os.path.dirname(module_folder))
    roots = dict.fromkeys(packages.root_of(folder, tree) for folder in folders)
    return [NodeModules(project, root, user_checkout, tree) for root in roots]
