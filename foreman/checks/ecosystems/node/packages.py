"""What a Node project's manifests say: its packages, its workspace and its package manager."""

import json
import os
import re
from typing import Any, NamedTuple

from foreman.checks.ecosystems import base

NODE_MODULES = "node_modules"
TOOL_BY_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies")
_ENTRY_POINT_KEYS = ("main", "module", "types", "exports", "bin")
_INSTALL_SCRIPTS = ("prepare", "postinstall", "install")
_STEP_THAT_BUILDS_NOTHING = r"husky|simple-git-hooks|lefthook|patch-package"
# No install or build reads these.
_UNRELATED_KEYS = ("description", "keywords", "jest", "mocha", "eslintConfig", "prettier")
_UNRELATED_SCRIPT_PREFIXES = ("test", "lint", "format", "start", "dev")


def read_for_install(text: str) -> object:
    """Return what an install or a build may take from a package.json."""
    try:
        manifest = json.loads(text.removeprefix("\ufeff"))
        all_scripts = manifest.pop("scripts", {}).items()
    except (ValueError, RecursionError, AttributeError, TypeError):
        return text
    scripts = {}
    for name, script in all_scripts:
        if not name.startswith(_UNRELATED_SCRIPT_PREFIXES):
            scripts[name] = script
    for key in _UNRELATED_KEYS:
        manifest.pop(key, None)
    return scripts, manifest


class Package(NamedTuple):
    """A folder and its package.json."""

    folder: str  # from the top
    manifest: dict[str, Any]

    @classmethod
    def read(cls, top: str, folder: str) -> "Package":
        """Read a package. A manifest that is missing or broken counts as empty."""
        try:
            manifest = json.loads(base.read_manifest(top, folder, "package.json"))
        except (ValueError, RecursionError):
            return cls(folder, {})
        if not isinstance(manifest, dict):
            return cls(folder, {})
        return cls(folder, manifest)

    def _table(self, key: str) -> dict[str, str]:
        table = self.manifest.get(key)
        if not isinstance(table, dict):
            return {}
        return {name: str(value) for name, value in table.items()}

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def scripts(self) -> dict[str, str]:
        return self._table("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        """The versions that it asks for, by name, with development and optional packages."""
        versions = {}
        for key in _DEPENDENCY_KEYS:
            versions.update(self._table(key))
        return versions

    @property
    def install_script(self) -> str | None:
        """The name of the script with which an install builds it."""
        scripts = self.scripts
        for name in _INSTALL_SCRIPTS:
            for step in scripts.get(name, "").split("&&"):
                if step and not re.search(_STEP_THAT_BUILDS_NOTHING, step):
                    return name
        return None

    def has_entry_point_in(self, path: str) -> bool:
        """Return whether one of its entry points is this file, or lies in this folder."""
        entry_points = json.dumps([self.manifest.get(key) for key in _ENTRY_POINT_KEYS])
        relative = re.escape(os.path.relpath(path, self.folder))
        return re.search(rf'"(?:\./)?{relative}["/]', entry_points) is not None


def package_folder(path: str, top: str) -> str | None:
    """Return the folder of the package that a path belongs to."""
    for folder in base.folders_above(path):
        if os.path.isfile(os.path.join(top, folder, "package.json")):
            return folder
    return None


def is_workspace_root(tree: str, folder: str) -> bool:
    if os.path.exists(os.path.join(tree, folder, "pnpm-workspace.yaml")):
        return True
    return "workspaces" in Package.read(tree, folder).manifest


def root_of(folder: str, tree: str) -> str:
    """Return the folder whose install covers this one: its own, or its workspace's."""
    if not folder:
        folder = "."
    has_lockfile = _tool_from_files(tree, folder) is not None
    if has_lockfile:
        return folder
    for candidate in (folder, *base.folders_above(folder)):
        if is_workspace_root(tree, candidate):
            return candidate
    return folder


def _tool_from_files(tree: str, folder: str) -> str | None:
    for name, tool in TOOL_BY_FILE.items():
        if os.path.exists(os.path.join(tree, folder, name)):
            return tool
    return None


def tool_of(package: Package, tree: str) -> str:
    """Return the name of a package's package manager."""
    declared, _, _version = str(package.manifest.get("packageManager", "")).partition("@")
    if declared in TOOL_BY_FILE.values():
        return declared
    return _tool_from_files(tree, package.folder) or "npm"


def usual_check(folder: str) -> str:
    """Return the command that runs a package's test script."""
    tool = tool_of(Package.read(folder, "."), folder)
    if tool == "bun":  # `bun test` is Bun's own runner
        return "bun run test"
    return f"{tool} test"
