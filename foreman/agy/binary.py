"""The agy on this machine: where it is, and what its version can do."""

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


def _runnable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def locate() -> str:
    chosen = os.path.expanduser(os.environ.get("AGY_BIN", ""))
    if os.sep in chosen:
        candidates = [chosen]
    else:
        folders = os.get_exec_path()
        if not chosen:
            folders.append(str(Path.home() / ".local/bin"))
        candidates = [os.path.join(folder, chosen or "agy") for folder in folders if folder]
    if found := next(filter(_runnable, candidates), None):
        return os.path.abspath(found)
    if chosen:
        raise ForemanError("agy_missing", f"AGY_BIN={chosen} is not a program.", "Fix or unset it.")
    raise ForemanError("agy_missing", "agy is neither on PATH nor in ~/.local/bin.")


class Agy(NamedTuple):
    path: str
    version: Version

    def require(self, feature: Feature, wanted_for: str) -> None:
        """Refuse, naming what it is `wanted_for`, unless this agy has the feature."""
        if releases.has(self.version, feature):
            return
        cache.clear("version")  # a wrapper script hides an update
        have, need = format_version(self.version), format_version(releases.FIRST_VERSION[feature])
        raise ForemanError("agy_too_old", f"{wanted_for} needs agy {need}; this is {have}.")

    def require_launchable(self) -> None:
        self.require("settings flag", "Limiting what a worker may do")


def unlisted(model: str, models: Mapping[str, str], next_step: str | None = None) -> ForemanError:
    """Refuse a model that the account lacks, suggesting the ids that hold the same words."""
    words = re.findall(r"[a-z]+|\d+", model.lower())
    if fitting := [id for id in models if all(word in id for word in words)]:
        detail = f"This account does not list {model}. These ids fit: {', '.join(fitting)}."
        return ForemanError("model_unlisted", detail, f"Try --model {fitting[-1]}.")
    detail = f"This account does not list {model}. It has: {', '.join(models)}."
    return ForemanError("model_unlisted", detail, next_step)
