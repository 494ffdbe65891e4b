"""Parsing the output formats of git that several modules read."""

from collections.abc import Sequence
from typing import NamedTuple

# One field for each file: a rename would take two.
STATUS_COMMAND = ("status", "--porcelain", "-z", "-uall", "--no-renames")

# The letters by which git's status and diffs describe a file.
UNMODIFIED = " "
ADDED = "A"
DELETED = "D"
MODIFIED = "M"
UNMERGED = "U"
UNTRACKED = "?"
IGNORED = "!"

GITLINK_MODE = "160000"  # a submodule's mode in a tree or an index
SYMLINK_MODE = "120000"
OBJECT_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"  # SHA-1 or SHA-256


class StatusEntry(NamedTuple):
    """A file in the output of `git status`."""

    state: str  # the letter that compares the file with the index
    path: str  # ends with a slash if git lists a folder as a whole


class DiffEntry(NamedTuple):
    """A file in a raw diff, with its mode and blob after the change."""

    path: str
    mode: str
    blob: str
    status: str


def parse_status(fields: Sequence[str]) -> list[StatusEntry]:
    """Parse the output of `STATUS_COMMAND`, in which each field reads "XY PATH"."""
    return [StatusEntry(state=field[1], path=field[len("XY ") :]) for field in fields]


def parse_raw_diff(fields: Sequence[str]) -> list[DiffEntry]:
    """Parse a `--raw -z --no-renames` diff, in which each file has a header and then a path."""
    headers = fields[::2]
    paths = fields[1::2]
    entries = []
    for header, path in zip(headers, paths, strict=True):
        *_, mode, _old_blob, blob, status = header.split()
        entries.append(DiffEntry(path=path, mode=mode, blob=blob, status=status))
    return entries
