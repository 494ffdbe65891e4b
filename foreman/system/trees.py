"""Copying and removing whole folders, which code that we don't trust may have written."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foreman.errors import ForemanError
from foreman.system import paths
from foreman.system.text import one_line

# Creating files is what takes the time, and it goes faster on several processors.
_MAX_COPY_PROCESSES = 8
_ENTRIES_PER_COMMAND = 24
_FEW_ENTRIES = 12
_MAX_SPLIT_DEPTH = 4
_CP = ("cp", "-RPp", "--")  # recursive, links as links, with modes and times


@contextmanager
def copying(source: str | Path, target: str | Path) -> Iterator[None]:
    """Copy a folder while the block runs. `cp` is faster than Python, and clones where it can."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and most jobs copy nothing

    os.makedirs(os.path.dirname(target), exist_ok=True)
    workers = min(os.cpu_count() or 1, _MAX_COPY_PROCESSES)
    with ThreadPoolExecutor(workers) as pool:
        commands = _copy_commands(os.fspath(source), os.fspath(target))
        results = pool.map(_run_quietly, commands)
        yield
        failures = [result for result in results if result.returncode]
    if failures:
        reason = one_line(os.fsdecode(failures[0].stderr))
        detail = f'{source} could not be copied: "{reason}"'
        raise ForemanError("state_error", detail, "Check its permissions and the disk space.")


def _copy_commands(source: str, target: str, depth: int = 0) -> Iterator[list[str]]:
    """Create the target folder, and yield `cp` commands that can fill it in parallel."""
    try:
        entries = list(os.scandir(source))
    except OSError:
        yield [*_CP, source, target]  # cp will say what is wrong
        return
    os.mkdir(target)
    unsplit = []
    for entry in entries:
        # A folder with few entries has most of its files further down.
        may_be_large = len(entries) <= _FEW_ENTRIES or entry.name.startswith(".")
        if may_be_large and depth < _MAX_SPLIT_DEPTH and entry.is_dir(follow_symlinks=False):
            yield from _copy_commands(entry.path, os.path.join(target, entry.name), depth + 1)
        else:
            unsplit.append(entry.path)
    for start in range(0, len(unsplit), _ENTRIES_PER_COMMAND):
        sources = unsplit[start : start + _ENTRIES_PER_COMMAND]
        yield [*_CP, *sources, target]


def _run_quietly(argv: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)


def copy(source: str | Path, target: str | Path) -> None:
    """Copy a folder, and wait until that is done."""
    with copying(source, target):
        pass


def link_or_copy(source: Path, target: Path) -> None:
    """Give a file or symlink a second name, or copy it where a hard link can't reach."""
    try:
        os.link(source, target, follow_symlinks=False)
    except FileExistsError:
        raise
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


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
    """Return whether no link among the folders above `path` leads out of `folder`."""
    return paths.is_within(os.path.realpath(os.path.dirname(path)), folder)


def is_behind_link(folder: str | Path, name: str) -> bool:
    """Return whether a link is in the place of one of the folders of a relative path."""
    return any(os.path.islink(Path(folder, parent)) for parent in Path(name).parents[:-1])


def holds(folder: str | Path, name: str) -> bool:
    """Return whether a folder has an entry at this relative path, with no link on the way."""
    return os.path.lexists(os.path.join(folder, name)) and not is_behind_link(folder, name)


def holds_file(folder: str | Path, name: str) -> bool:
    """Do as `holds` does, for a file or a link as opposed to a folder."""
    place = Path(folder, name)
    return holds(folder, name) and (place.is_symlink() or not place.is_dir())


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
