"""Answers that are dear to get, kept for a day. Only speed depends on them."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.system import paths

_KEPT_SECONDS = 24 * 3600

Stamp = list[str | int]


def _path(topic: str) -> Path:
    return paths.state_dir() / f"{topic}.cache"


def stamp_of(path: str | Path) -> Stamp:
    """Give a value that changes whenever the file does."""
    facts = os.stat(path)
    return [str(path), facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def load(topic: str, stamp: Stamp) -> Any:
    """Give what was remembered under this stamp, or None."""
    with suppress(ForemanError, KeyError, TypeError):
        entry = files.read_object(_path(topic))
        if entry["stamp"] == stamp and 0 <= time.time() - entry["at"] < _KEPT_SECONDS:
            return entry["value"]
    return None


def save(topic: str, stamp: Stamp, value: object) -> None:
    entry = {"stamp": stamp, "at": time.time(), "value": value}
    with suppress(OSError):
        paths.state_folder()
        files.replace(_path(topic), json.dumps(entry), durable=False)


def clear(topic: str) -> None:
    with suppress(OSError):
        _path(topic).unlink()
