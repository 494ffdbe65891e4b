"""A cache on disk for answers that are slow to get. Only speed depends on it.

Each topic holds one value, which is valid for a day and only while its stamp matches.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.system import paths

_MAX_AGE_SECONDS = 24 * 3600

Stamp = list[str | int]


def _path(topic: str) -> Path:
    return paths.state_dir() / f"{topic}.cache"


def stamp_of(path: str | Path) -> Stamp:
    """Return a value that changes whenever the file does."""
    status = os.stat(path)
    return [str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def load(topic: str, stamp: Stamp) -> Any:
    """Return the value that was saved under this stamp, or None."""
    try:
        entry = files.read_object(_path(topic))
        if entry["stamp"] != stamp:
            return None
        age = time.time() - entry["at"]
        if 0 <= age < _MAX_AGE_SECONDS:
            return entry["value"]
    except (ForemanError, KeyError, TypeError):
        pass  # a missing or damaged file is a cache miss
    return None


def save(topic: str, stamp: Stamp, value: object) -> None:
    """Replace the topic's value. A failure to write is ignored."""
    entry = {"stamp": stamp, "at": time.time(), "value": value}
    with suppress(OSError):
        paths.state_folder()
        files.replace(_path(topic), json.dumps(entry), durable=False)


def clear(topic: str) -> None:
    """Forget the topic's value, if it has one."""
    with suppress(OSError):
        _path(topic).unlink()
