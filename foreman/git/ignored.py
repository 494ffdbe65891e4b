"""Ignored files that `--protect` covers, in the user's own folder, where checks would see them.

They may hold secrets, so only their digests are kept, and no snapshot takes them.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from foreman import files
from foreman.git import formats, workspaces
from foreman.git.patterns import protected_among
from foreman.git.snapshots import is_tool_cache
from foreman.model.workspace import InPlace

Digests = dict[str, str | None]  # by path; None if it is no regular file


class _Record:
    """The stored digests of a job's protected, ignored files."""

    def __init__(self, workspace: InPlace) -> None:
        self.path: Path = workspaces.folder_of(workspace) / "ignored.json"
        self.base: Digests = {}  # what the job's change is counted from
        self.latest: Digests = {}  # as the job's last turn left them
        if self.path.exists():
            self.base, self.latest = json.loads(self.path.read_bytes())

    def save(self) -> None:
        files.replace(self.path, json.dumps([self.base, self.latest]))


def record_start(workspace: InPlace, patterns: Sequence[str]) -> None:
    """Record the files as a turn finds them. What others changed since the last joins the base."""
    record = _Record(workspace)
    current = _current_digests(workspace, patterns)
    for path in _differing_paths(record.latest, current):
        record.base[path] = current.get(path)
    record.latest = current
    record.save()


def changed(workspace: InPlace, patterns: Sequence[str]) -> list[str]:
    """Record the files at the end of a turn, and list those that differ from the base."""
    record = _Record(workspace)
    if not record.path.exists():
        return []
    record.latest = _current_digests(workspace, patterns)
    record.save()
    return _differing_paths(record.base, record.latest)


def _current_digests(workspace: InPlace, patterns: Sequence[str]) -> Digests:
    top = workspace.repository
    git = workspaces.scanner_of(workspace).git()
    # git lists an ignored folder without entering it, so that a pattern for test files does not
    # match those in a virtual environment.
    entries = formats.parse_status(git.fields(*formats.STATUS_COMMAND, "--ignored=matching"))
    ignored = [entry.path for entry in entries if entry.state == formats.IGNORED]

    digests = {}
    for protected in protected_among(ignored, patterns, workspace.inside):
        for path in _files_in(top, protected):
            if not is_tool_cache(path):
                real_path = os.path.realpath(os.path.join(top, path))
                digests[path] = files.digest(real_path)
    return digests


def _files_in(top: str, entry: str) -> Iterator[str]:
    """Yield the files that an entry of git's status stands for."""
    if not entry.endswith("/"):
        yield entry
    for folder, _, names in os.walk(os.path.join(top, entry)):
        for name in names:
            yield os.path.relpath(os.path.join(folder, name), top)


def _differing_paths(before: Digests, after: Digests) -> list[str]:
    all_paths = sorted({*before, *after})
    return [path for path in all_paths if before.get(path) != after.get(path)]
