"""Rewriting some files of a checkout in a way that can be undone, even after a kill.

Git replaces a file and never writes into it, so a hard link keeps its old content. Putting that
back needs no disk space and none of git's filters, which are the usual reasons for a failure.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from foreman import files
from foreman.git import formats
from foreman.git.command import Git, one_per_line
from foreman.git.formats import DiffEntry
from foreman.system import trees

Stamp = list[int]  # a file's inode, size and time; empty if there is no file


class Record(NamedTuple):
    """What was about to happen. Its fields are stored by name."""

    top: str
    entries: Sequence[DiffEntry]  # each file as it was to become
    stamps: Sequence[Stamp]  # each file as it was
    facts: Mapping[str, Any]  # whatever the caller needs in order to finish or undo its step


class Journal:
    """The record of one rewrite, with the old files, in a folder that no worker can write."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._record_file = folder / "record.json"

    @property
    def is_open(self) -> bool:
        """Whether a rewrite has begun, and has been neither finished nor undone."""
        return self._record_file.exists()

    @property
    def begun_at(self) -> float:
        return self._record_file.stat().st_mtime

    def begin(self, top: str, entries: Sequence[DiffEntry], facts: Mapping[str, Any]) -> None:
        """Keep the files that are about to be rewritten as `entries` says."""
        self.close()
        self._folder.mkdir()
        entries = [entry for entry in entries if entry.mode != formats.GITLINK_MODE]
        stamps = [_stamp_of(top, entry.path) for entry in entries]
        for number, entry in enumerate(entries):
            if stamps[number]:
                trees.link_or_copy(Path(top, entry.path), self._folder / str(number))
        record = Record(top=top, entries=entries, stamps=stamps, facts=facts)
        files.replace(self._record_file, json.dumps(record._asdict()))

    def read(self) -> Record:
        record = Record(**json.loads(self._record_file.read_bytes()))
        return record._replace(entries=[DiffEntry(*entry) for entry in record.entries])

    def undo(self, git: Git, spared: frozenset[str] = frozenset()) -> list[str]:
        """Put back the files that were rewritten, wholly or in part, and list them.

        A file that somebody has edited since stays as it is, and so do those in `spared`.
        """
        record = self.read()
        touched = {}
        for number, entry in enumerate(record.entries):
            has_changed = _stamp_of(record.top, entry.path) != record.stamps[number]
            if has_changed and entry.path not in spared:
                touched[number] = entry
        edited = _edited_by_others(git, record.top, list(touched.values()))
        to_undo = {number: entry for number, entry in touched.items() if entry.path not in edited}

        # All new files go first, which frees their space and the places of the old ones.
        remove_files(record.top, [entry.path for entry in to_undo.values()])
        for number, entry in to_undo.items():
            if record.stamps[number]:
                _put_back(self._folder / str(number), record.top, entry.path)
        return [entry.path for entry in to_undo.values()]

    def close(self) -> None:
        """Forget the rewrite, now that it is finished or undone."""
        self._record_file.unlink(missing_ok=True)
        trees.remove(self._folder)


def remove_files(top: str, paths: Sequence[str]) -> None:
    """Delete files of a checkout, and the folders that this leaves empty, as git does."""
    for path in paths:
        if trees.is_behind_link(top, path):
            continue
        if _stamp_of(top, path):
            os.unlink(Path(top, path))
        with suppress(OSError):  # at the first folder that holds anything
            for folder in Path(path).parents[:-1]:
                os.rmdir(Path(top, folder))


def _stamp_of(top: str, path: str) -> Stamp:
    if not trees.holds_file(top, path):
        return []
    status = os.lstat(Path(top, path))
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _put_back(old_file: Path, top: str, path: str) -> None:
    place = Path(top, path)
    if os.path.lexists(place) or trees.is_behind_link(top, path):
        return  # somebody has put something of their own there
    with suppress(FileExistsError, NotADirectoryError):  # the same, in the place of a folder
        place.parent.mkdir(parents=True, exist_ok=True)
        trees.link_or_copy(old_file, place)


def _edited_by_others(git: Git, top: str, entries: Sequence[DiffEntry]) -> set[str]:
    """Return the paths that hold anything but their new content, or the start of that."""
    present = [entry for entry in entries if _stamp_of(top, entry.path)]
    whole = _wholly_written(git, top, present)
    edited = set()
    for entry in present:
        if entry.path not in whole and not _is_start_of_new_content(git, top, entry):
            edited.add(entry.path)
    return edited


def _wholly_written(git: Git, top: str, entries: Sequence[DiffEntry]) -> set[str]:
    """Recognise the plain cases with one run of git, since there may be thousands."""
    plain = []
    for entry in entries:
        fits_a_line = entry.path.isprintable() and not entry.path.startswith('"')
        if fits_a_line and not os.path.islink(Path(top, entry.path)):
            plain.append(entry)
    names = one_per_line(entry.path for entry in plain)
    blobs = git.attempt("hash-object", "--stdin-paths", stdin=names).out.split()
    return {entry.path for entry, blob in zip(plain, blobs, strict=False) if blob == entry.blob}


def _is_start_of_new_content(git: Git, top: str, entry: DiffEntry) -> bool:
    if entry.status == formats.DELETED:
        return False
    place = Path(top, entry.path)
    if place.is_symlink():
        target = git.attempt("cat-file", "blob", entry.blob).out
        return entry.mode == formats.SYMLINK_MODE and os.readlink(place) == target
    written = place.read_bytes()
    if not written:
        return True
    content = git.attempt("cat-file", "--filters", f"--path={entry.path}", entry.blob).out
    return os.fsencode(content).startswith(written)
