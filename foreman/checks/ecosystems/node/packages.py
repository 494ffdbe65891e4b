"""What a Node project's manifests say: its packages, its workspace and its tool."""

import json
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from foreman.checks.ecosystems import base

MODULES = "node_modules"
TOOLS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
KINDS = ("dependencies", "devDependencies", "optionalDependencies")
_ENTRY_POINTS = ("main", "module", "types", "exports", "bin")
_INSTALL_SCRIPTS = ("prepare", "postinstall", "install")
_ONLY_SETS_HOOKS = re.compile(r"husky|simple-git-hooks|lefthook|patch-package")
_OF_OTHER_TOOLS = ("description", "keywords", "jest", "mocha", "eslintConfig", "prettier")
_OTHER_SCRIPTS = ("test", "lint", "format", "start", "dev")


def read_for_install(text: str) -> object:
    """Return what an install or a build may take from a package.json."""
    try:
        manifest = json.loads(text.removeprefix("\ufeff"))
        scripts = manifest.pop("scripts", {})
        kept = {name: one for name, one in scripts.items() if not name.startswith(_OTHER_SCRIPTS)}
    except (ValueError, RecursionError, AttributeError, TypeError):
        return text
    return kept, {key: value for key, value in manifest.items() if key not in _OF_OTHER_TOOLS}


class Package(NamedTuple):
    folder: str  # from the top
    manifest: dict[str, Any]

    @classmethod
    def read(cls, top: str, folder: str) -> "Package":
        with suppress(ValueError, RecursionError):
            manifest = json.loads(base.read_manifest(top, folder, "package.json"))
            if isinstance(manifest, dict):
                return cls(folder, manifest)
        return cls(folder, {})

    def table(self, *keys: str) -> dict[str, str]:
        tables = [self.manifest.get(key) for key in keys]
        return {
            name: str(value)
            for table in tables
            if isinstance(table, dict)
            for name, value in table.items()
        }

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @property
    def install_script(self) -> str | None:
        """The script with which an install builds it."""
        scripts = self.table("scripts")
        for name in _INSTALL_SCRIPTS:
            steps = scripts.get(name, "").split("&&")
            if any(step and not _ONLY_SETS_HOOKS.search(step) for step in steps):
                return name
        return None

    def starts_in(self, path: str) -> bool:
        """Whether one of its entry points is this file, or lies in this folder."""
        entry_points = json.dumps([self.manifest.get(key) for key in _ENTRY_POINTS])
        relative = re.escape(os.path.relpath(path, self.folder))
        return re.search(rf'"(?:\./)?{relative}["/]', entry_points) is not None


def package_folder(path: str, top: str) -> str | None:
    for folder in base.folders_above(path):
        if os.path.isfile(os.path.join(top, folder, "package.json")):
            return folder
    return None


def is_workspace_root(tree: str, folder: str) -> bool:
    if os.path.exists(os.path.join(tree, folder, "pnpm-workspace.yaml")):
        return True
    return "workspaces" in Package.read(tree, folder).manifest


def root_of(folder: str, tree: str) -> str:
    """Find the folder whose install covers this one: its own, or its workspace's."""
    folder = folder or "."
    for candidate in (folder, *base.folders_above(folder)):
        is_locked = any(os.path.exists(os.path.join(tree, candidate, name)) for name in TOOLS)
        if is_workspace_root(tree, candidate) or (is_locked and candidate == folder):
            return candidate
    return folder


def tool_of(package: Package, tree: str) -> str:
    named = str(package.manifest.get("packageManager", "")).partition("@")[0]
    if named in TOOLS.values():
        return named
    for name, tool in TOOLS.items():
        if os.path.exists(os.path.join(tree, package.folder, name)):
            return tool
    return "npm"


def usual_check(folder: str) -> str:
    tool = tool_of(Package.read(folder, "."), folder)
    return "bun run test" if tool == "bun" else f"{tool} test"
