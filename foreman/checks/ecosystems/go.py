"""Go: modules are read from the module cache, and builds are cached by their content."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import (
    Dependencies,
    Ecosystem,
    InstallCommand,
    InstalledCheckout,
    MissingDependency,
)
from foreman.checks.home import UserHome
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project

_MODULE_CACHE = "go/pkg/mod"
_MOVED_BY = {_MODULE_CACHE: "GOMODCACHE", "go": "GOPATH", ".config/go/env": "GOENV"}
_WORKSPACE_FILES = ("go.work", "go.work.sum")
_MANIFESTS = ("go.mod", "go.sum", *_WORKSPACE_FILES)
_NOT_DOWNLOADED = r"(?m)^\S+ (\S+): module lookup disabled by GOPROXY=off"


class GoModules(Dependencies):
    """The modules that a Go module or workspace requires."""

    def __init__(self, project: Project, root: str, tree: str) -> None:
        super().__init__(project, root)
        self._manifest = base.read_manifest(tree, root, "go.mod")
        self._is_vendored = os.path.isdir(os.path.join(tree, root, "vendor"))
        self._is_workspace = os.path.exists(os.path.join(tree, root, "go.work"))

    def are_installed(self) -> bool:
        """Return whether none needs downloading. For the rest, `install` asks go's cache."""
        if self._is_vendored:
            return True
        return not self._is_workspace and "require" not in self._manifest

    def stamp(self) -> object:
        return None

    def install_inputs(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        if self.are_installed():
            return []
        return [path for path in changed if os.path.basename(path) in _MANIFESTS]

    def install(self, source: InstalledCheckout, changed: Sequence[str]) -> InstallCommand | None:
        if not shutil.which("go"):
            return None
        from urllib.parse import quote  # slow to import, and most jobs install nothing

        # The user's cache serves as the first proxy, so only what it lacks is downloaded.
        users_cache = UserHome(_MOVED_BY).locate(_MODULE_CACHE)
        local_proxy = shlex.quote(f"file://{quote(users_cache)}/cache/download")
        return InstallCommand(
            command=f'GOPROXY={local_proxy},"$(go env GOPROXY)" go mod download',
            unless="go list -deps -test ./... > /dev/null",
        )

    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        layout.offline_variables["GOPROXY"] = "off"
        if source.downloads:
            layout.stores[_MODULE_CACHE] = str(source.downloads / _MODULE_CACHE)

    def built_files(self, source: InstalledCheckout) -> list[str]:
        return [path for path in source.others.ignored if path in _WORKSPACE_FILES]

    def find_missing(self, output: str) -> MissingDependency | None:
        match = re.search(_NOT_DOWNLOADED, output)
        if not match:
            return None
        return MissingDependency(f"the module {match[1]} is not downloaded", "go mod download")


def _find(project: Project, user_checkout: InstalledCheckout, tree: str) -> list[Dependencies]:
    roots = base.find_roots(["go.mod", "go.work"], project, tree)
    return [GoModules(project, root, tree) for root in roots]


ECOSYSTEM = Ecosystem(
    find=_find,
    toolchains=("go/bin", "sdk", ".goenv", ".gvm/gos"),
    stores={_MODULE_CACHE: "GOMODCACHE"},
    download_caches=(_MODULE_CACHE,),
    build_caches=(".cache/go-build",),
    build_settings=(".config/go/env", "Library/Application Support/go/env"),
    moved_by=_MOVED_BY,
    registry_variables=("GOPROXY", "GOAUTH"),
    path_variables=("GOROOT", "GOPROXY"),
    confined_variables={
        "GOPATH": "~/go",
        "GOMODCACHE": f"~/{_MODULE_CACHE}",
        "GOCACHE": "~/.cache/go-build",
    },
)
