"""Ignored files that `--protect` covers, in the user's own folder, where checks would see them.

They may hold secrets, so only their digests are kept, and no snapshot takes them.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.git import workspaces
from foreman.git.patterns import protected_among
from foreman.git.snapshots import is_litter
from foreman.model.workspace import InPlace

Digests = dict[str, str | None]
# Ignored folders are named, and not entered: a test file in a virtual environment is nobody's.
_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignored=matching")


class _Noted(NamedTuple):
    base: Digests
    latest: Digests  # as the job's last turn left them


def _store(workspace: InPlace) -> Path:
    return workspaces.folder_of(workspace) / "ignored.json"


def _noted(workspace: InPlace) -> _Noted:
    store = _store(workspace)
    return _Noted(*json.loads(store.read_bytes())) if store.exists() else _Noted({}, {})


def _files_in(top: str, entry: str) -> Iterator[str]:
    if not entry.endswith("/"):
        yield entry
    for folder, _, names in os.walk(os.path.join(top, entry)):
        yield from (os.path.relpath(os.path.join(folder, name), top) for name in names)


def _digests(workspace: InPlace, patterns: Sequence[str]) -> Digests:
    top, entries = workspace.repository, workspaces.scanner_of(workspace).git().paths(*_STATUS)
    ignored = (entry[3:] for entry in entries if entry.startswith("!"))
    covered = protected_among(ignored, patterns, workspace.inside)
    found = (path for entry in covered for path in _files_in(top, entry) if not is_litter(path))
    return {path: files.digest(os.path.realpath(os.path.join(top, path))) for path in found}


def _differing(before: Digests, after: Digests) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def note_start(workspace: InPlace, patterns: Sequence[str]) -> None:
    """Note them as a turn finds them. What others changed since the last turn joins the base."""
    (base, latest), now = _noted(workspace), _digests(workspace, patterns)
    base |= {path: now.get(path) for path in _differing(latest, now)}
    files.replace(_store(workspace), json.dumps(_Noted(base, now)))


def changed(workspace: InPlace, patterns: Sequence[str]) -> list[str]:
    """List those that the job has changed, at the end of a turn."""
    if not _store(workspace).exists():
        return []
    base, now = _noted(workspace).base, _digests(workspace, patterns)
    files.replace(_store(workspace), json.dumps(_Noted(base, now)))
    return _differing(base, now)
