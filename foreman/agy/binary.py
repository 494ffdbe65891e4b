"""The agy program: where it is, and what its version can do."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from foreman.antigravity_native import releases
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import Feature, Version
from foreman.errors import ForemanError
from foreman.system import cache


def locate() -> str:
    """Return agy's absolute path, from AGY_BIN or else from PATH and ~/.local/bin."""
    chosen = os.path.expanduser(os.environ.get("AGY_BIN", ""))
    for path in _list_candidates(chosen):
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    if chosen:
        raise ForemanError("agy_missing", f"AGY_BIN={chosen} is not a program.", "Fix or unset it.")
    raise ForemanError("agy_missing", "agy is neither on PATH nor in ~/.local/bin.")


def _list_candidates(chosen: str) -> list[str]:
    """List where agy may be. `chosen` is a path, a name to look up on PATH, or empty."""
    if os.sep in chosen:
        return [chosen]
    name = chosen
    folders = os.get_exec_path()
    if not chosen:
        name = "agy"
        folders.append(str(Path.home() / ".local/bin"))
    return [os.path.join(folder, name) for folder in folders if folder]


class Agy(NamedTuple):
    """An installed agy."""

    path: str
    version: Version

    def require(self, feature: Feature, wanted_for: str) -> None:
        """Raise an error that starts with `wanted_for`, unless this agy has the feature."""
        if releases.has(self.version, feature):
            return
        cache.clear("version")  # the cache can't see an update behind a wrapper script
        installed = format_version(self.version)
        needed = format_version(releases.FIRST_VERSION[feature])
        raise ForemanError("agy_too_old", f"{wanted_for} needs agy {needed}; this is {installed}.")

    def require_launchable(self) -> None:
        """Raise an error unless this agy is new enough to run a worker."""
        self.require("settings flag", "Limiting what a worker may do")


def unlisted_error(
    model: str, models: Mapping[str, str], next_step: str | None = None
) -> ForemanError:
    """Return the error for a model that the account lacks, suggesting ids with the same words."""
    words = re.findall(r"[a-z]+|\d+", model.lower())
    similar = []
    for candidate in models:
        if all(word in candidate for word in words):
            similar.append(candidate)
    if similar:
        detail = f"This account does not list {model}. These ids fit: {', '.join(similar)}."
        return ForemanError("model_unlisted", detail, f"Try --model {similar[-1]}.")
    detail = f"This account does not list {model}. It has: {', '.join(models)}."
    return ForemanError("model_unlisted", detail, next_step)
