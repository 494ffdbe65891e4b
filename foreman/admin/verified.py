"""The agy versions on which `selftest` has passed on this machine."""

import time
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.releases import Version
from foreman.errors import ForemanError
from foreman.system import paths


def _path() -> Path:
    return paths.state_dir() / "verified.json"


def _days() -> dict[str, str]:
    with suppress(ForemanError):
        return files.read_object(_path())
    return {}


def day_of(version: Version) -> str | None:
    return _days().get(format_version(version))


def record(version: Version, passed: bool) -> None:
    days = _days()
    days.pop(format_version(version), None)
    if passed:
        days[format_version(version)] = time.strftime("%Y-%m-%d")
    files.replace_json(_path(), days)
