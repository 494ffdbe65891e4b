"""Rust: crates are read from cargo's registry, and each tree builds in a folder of its own."""

import os
import re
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

_MOVED_BY = {".cargo": "CARGO_HOME", ".rustup": "RUSTUP_HOME"}
_STORES = (".cargo/registry", ".cargo/git")
_SETTINGS = (".cargo/config.toml", ".cargo/config")
_MANIFESTS = ("Cargo.toml", "Cargo.lock")
_OUTPUT_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_OUTPUT_SETTING = r"(?m)^[^#\n]*\b(?:target|build)-dir\s*="
_NOT_DOWNLOADED = r"error: (?:failed to download|no matching package named) `([^`]+)`(?s:.*)offline"


class Crates(Dependencies):
    """The crates that a Cargo package or workspace depends on."""

    def __init__(self, project: Project, root: str, tree: str) -> None:
        super().__init__(project, root)
        self._tree = tree

    def are_installed(self) -> bool:
        """Return whether none needs downloading. For the rest, `install` asks cargo's registry."""
        lockfile = base.read_manifest(self._tree, self.root, "Cargo.lock")
        if not lockfile:
            return False
        return "source =" not in lockfile

    def stamp(self) -> object:
        return None

    def install_inputs(self, source: InstalledCheckout, changed: Sequence[str]) -> list[str]:
        return [path for path in changed if os.path.basename(path) in _MANIFESTS]

    def install(self, source: InstalledCheckout, changed: Sequence[str]) -> InstallCommand | None:
        if not shutil.which("cargo"):
            return None
        return InstallCommand("cargo fetch", unless="cargo tree --offline --workspace > /dev/null")

    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        layout.offline_variables["CARGO_NET_OFFLINE"] = "true"
        if source.downloads:
            for store in _STORES:
                layout.stores[store] = str(source.downloads / store)
        if self._has_shared_output():
            # cargo goes by the times of files, so another tree's build would pass for this one's.
            for variable in _OUTPUT_VARIABLES:
                layout.variables[variable] = str(folder.aside / "cargo-target")

    def _has_shared_output(self) -> bool:
        """Return whether cargo is set to build in a folder that other trees may use too."""
        if any(os.environ.get(variable) for variable in _OUTPUT_VARIABLES):
            return True
        root = os.path.join(self._tree, self.root)
        home = UserHome(_MOVED_BY)
        for name in _SETTINGS:
            for path in (home.locate(name), f"{root}/{name}", f"{self._tree}/{name}"):
                if re.search(_OUTPUT_SETTING, base.read_manifest(path)):
                    return True
        return False

    def built_files(self, source: InstalledCheckout) -> list[str]:
        return [path for path in source.others.ignored if os.path.basename(path) == "Cargo.lock"]

    def find_missing(self, output: str) -> MissingDependency | None:
        match = re.search(_NOT_DOWNLOADED, output)
        if not match:
            return None
        return MissingDependency(f"the crate {match[1]} is not downloaded", "cargo fetch")


def _find(project: Project, user_checkout: InstalledCheckout, tree: str) -> list[Dependencies]:
    roots = base.find_roots(["Cargo.toml"], project, tree)
    return [Crates(project, root, tree) for root in roots]


ECOSYSTEM = Ecosystem(
    find=_find,
    toolchains=(".rustup", ".cargo/bin"),
    stores=dict.fromkeys(_STORES, "CARGO_HOME"),
    download_caches=_STORES,
    install_settings=(".cargo/credentials.toml", ".cargo/credentials"),
    build_settings=_SETTINGS,
    moved_by=_MOVED_BY,
    registry_variables=("CARGO_REGISTR",),
    path_variables=("CARGO_HTTP_CAINFO",),
)
