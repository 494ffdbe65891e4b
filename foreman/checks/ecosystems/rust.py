"""Rust: crates are read from cargo's registry, and each tree builds in a folder of its own."""

import os
import re
import shutil
from collections.abc import Sequence

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Ecosystem, Install, Missing, Source
from foreman.checks.home import UserHome
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project

_MOVED_BY = {".cargo": "CARGO_HOME", ".rustup": "RUSTUP_HOME"}
_STORES = (".cargo/registry", ".cargo/git")
_SETTINGS = (".cargo/config.toml", ".cargo/config")
_MANIFESTS = ("Cargo.toml", "Cargo.lock")
_OUTPUT_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_OUTPUT_SETTING = re.compile(r"(?m)^[^#\n]*\b(?:target|build)-dir\s*=")
_NOT_DOWNLOADED = re.compile(
    r"error: (?:failed to download|no matching package named) `([^`]+)`(?s:.*)offline"
)


class Crates(Dependencies):
    def __init__(self, project: Project, root: str, tree: str) -> None:
        super().__init__(project, root)
        self._tree = tree

    def are_installed(self) -> bool:
        """Only cargo can tell whether its registry has them, and `install` asks it."""
        lock = base.read_manifest(self._tree, self.root, "Cargo.lock")
        return bool(lock) and "source =" not in lock

    def stamp(self) -> object:
        return None

    def install_inputs(self, source: Source, changed: Sequence[str]) -> list[str]:
        return [path for path in changed if os.path.basename(path) in _MANIFESTS]

    def install(self, source: Source, changed: Sequence[str]) -> Install | None:
        if not shutil.which("cargo"):
            return None
        return Install("cargo fetch", unless="cargo tree --offline --workspace > /dev/null")

    def provide(self, source: Source, folder: Folder, layout: Layout) -> None:
        layout.offline_variables["CARGO_NET_OFFLINE"] = "true"
        if source.downloads:
            layout.stores |= {name: str(source.downloads / name) for name in _STORES}
        if self._shares_output():
            # cargo goes by the times of files, so another tree's build would pass for this one's.
            layout.variables |= dict.fromkeys(_OUTPUT_VARIABLES, str(folder.aside / "cargo-target"))

    def _shares_output(self) -> bool:
        if any(map(os.environ.get, _OUTPUT_VARIABLES)):
            return True
        root = os.path.join(self._tree, self.root)
        home = UserHome(_MOVED_BY)
        for name in _SETTINGS:
            for path in (home.locate(name), f"{root}/{name}", f"{self._tree}/{name}"):
                if _OUTPUT_SETTING.search(base.read_manifest(path)):
                    return True
        return False

    def built_files(self, source: Source) -> list[str]:
        return [path for path in source.others.ignored if os.path.basename(path) == "Cargo.lock"]

    def missing_in(self, output: str) -> Missing | None:
        found = _NOT_DOWNLOADED.search(output)
        if not found:
            return None
        return Missing(f"the crate {found[1]} is not downloaded", "cargo fetch")


def _find(project: Project, source: Source, tree: str) -> list[Dependencies]:
    return [Crates(project, root, tree) for root in base.roots_with(["Cargo.toml"], project, tree)]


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
