"""Copying and removing whole folders, which code that we don't trust may have written."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foreman import paths
from foreman.errors import ForemanError
from foreman.text import one_line


@contextmanager
def copying(source: str | Path, target: str | Path) -> Iterator[None]:
    """Copy a folder while the block runs. `cp` is faster than Python, and clones where it can."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    argv = ["cp", "-RPp", "--", source, target]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as copier:
        yield
        _, complaint = copier.communicate()
    if copier.returncode:
        detail = f'{source} could not be copied: "{one_line(os.fsdecode(complaint))}"'
        raise ForemanError("state_error", detail, "Check its permissions and the disk space.")


def copy(source: str | Path, target: str | Path) -> None:
    with copying(source, target):
        pass


def remove(path: str | Path) -> None:
    """Delete a file or folder if it exists, read-only folders included. No link is followed."""
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        subprocess.run(["chmod", "-R", "u+rwX", path], stderr=subprocess.DEVNULL)
        shutil.rmtree(path, ignore_errors=True)


def stays_inside(path: str | Path, folder: str | Path) -> bool:
    """Whether no link among the folders above `path` leads out of `folder`."""
    return paths.is_within(os.path.realpath(os.path.dirname(path)), folder)


def make_room(folder: str | Path, name: str) -> Path:
    """Free a relative path for a new entry, replacing any link or file that is on the way to it."""
    place = Path(folder)
    for part in Path(name).parts:
        if place.is_symlink() or not place.is_dir():
            remove(place)
            place.mkdir(parents=True)
        place /= part
    remove(place)
    return place
