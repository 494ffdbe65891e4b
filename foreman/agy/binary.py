"""The agy on this machine: where it is, its version and its account's models."""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from foreman import files, paths
from foreman.agy.probes import probe
from foreman.antigravity_native import catalog
from foreman.errors import ForemanError

_CACHE_SECONDS = 24 * 3600
_PROBE_SECONDS = 30
_one_probe = {"version": threading.Lock(), "models": threading.Lock()}


def _runnable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def locate() -> str:
    chosen = os.path.expanduser(os.environ.get("AGY_BIN", ""))
    if os.sep in chosen:
        candidates = [chosen]
    else:
        folders = [*os.get_exec_path(), *([] if chosen else [str(Path.home() / ".local/bin")])]
        candidates = [os.path.join(folder, chosen or "agy") for folder in folders if folder]
    if found := next(filter(_runnable, candidates), None):
        return os.path.abspath(found)
    if chosen:
        raise ForemanError(
            "agy_missing", f"AGY_BIN={chosen} is not a program.", "Mend or unset it."
        )
    raise ForemanError("agy_missing", "agy is neither on PATH nor in ~/.local/bin.")


def _cache_path(topic: str) -> Path:
    return paths.state_dir() / f"{topic}.cache"


def _stamp(binary: str) -> list[Any]:
    """Changes when agy updates itself."""
    facts = os.stat(binary)
    return [binary, facts.st_ino, facts.st_size, facts.st_mtime_ns]


def _recall(topic: str, binary: str) -> Any:
    with suppress(OSError, ForemanError, KeyError, TypeError):
        entry = files.read_object(_cache_path(topic))
        if entry["agy"] == _stamp(binary) and 0 <= time.time() - entry["at"] < _CACHE_SECONDS:
            return entry["value"]
    return None


def _cached(topic: str, binary: str, ask: Callable[[str], Any], fresh: bool = False) -> Any:
    with _one_probe[topic]:
        if not fresh and (value := _recall(topic, binary)):
            return value
        entry = {"agy": _stamp(binary), "at": time.time(), "value": ask(binary)}
        with suppress(OSError):  # only speed depends on the cache
            paths.state_folder()
            files.replace(_cache_path(topic), json.dumps(entry), durable=False)
        return entry["value"]


def _ask_version(binary: str) -> catalog.Version:
    output = probe([binary, "--version"], _PROBE_SECONDS)
    if output.exit_status or not (version := catalog.parse_version(output.stdout)):
        raise output.failure
    return version


def _ask_models(binary: str) -> dict[str, str]:
    output = probe([binary, "models"], _PROBE_SECONDS)
    if output.exit_status or not (models := catalog.parse_models(output.stdout)):
        raise output.failure
    return models


class Agy(NamedTuple):
    path: str
    version: catalog.Version

    @classmethod
    def find(cls, *, fresh: bool = False) -> "Agy":
        path = locate()
        agy = cls(path, tuple(_cached("version", path, _ask_version, fresh)))
        agy.require(catalog.MINIMUM, "Honouring --model")
        return agy

    def require(self, version: catalog.Version, feature: str, otherwise: str = "") -> None:
        if self.version < version:
            _cache_path("version").unlink(missing_ok=True)  # a wrapper script hides an update
            have, need = catalog.dotted(self.version), catalog.dotted(version)
            advice = f"Run `agy update`, or {otherwise}." if otherwise else None
            raise ForemanError(
                "agy_too_old", f"{feature} needs agy {need}; this is {have}.", advice
            )

    def models(self, *, fresh: bool = False) -> dict[str, str]:
        """Labels by model id."""
        return dict(_cached("models", self.path, _ask_models, fresh))

    def remembered_models(self) -> frozenset[str]:
        return frozenset(_recall("models", self.path) or ())


def unlisted(model: str, models: dict[str, str], next_step: str | None = None) -> ForemanError:
    detail = f"This account does not list {model}. It has: {', '.join(models)}."
    return ForemanError("model_unlisted", detail, next_step)
