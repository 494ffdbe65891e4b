"""The agy versions on which `selftest` has passed on this machine."""

import time
from pathlib import Path

from foreman import files
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import Version
from foreman.errors import ForemanError
from foreman.system import paths


def verified_on(version: Version) -> str | None:
    """Return the day on which this version passed, or None if it is not verified."""
    return _read_days().get(format_version(version))


def record(version: Version, passed: bool) -> None:
    """Store the outcome of a selftest. A failure cancels an earlier pass."""
    key = format_version(version)
    days = _read_days()
    days.pop(key, None)
    if passed:
        days[key] = time.strftime("%Y-%m-%d")
    files.replace_json(_path(), days)


def _path() -> Path:
    return paths.state_dir() / "verified.json"


def _read_days() -> dict[str, str]:
    try:
        return files.read_object(_path())
    except ForemanError:
        return {}
