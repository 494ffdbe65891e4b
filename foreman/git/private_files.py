"""Recognising a copy of a private file, under whatever name it has now.

A file is private if the user has not committed it: it is uncommitted work, `.worktreeinclude`
names it, or `--setup` left it.
"""

import os
from collections.abc import Iterable, Sequence

from foreman.git import formats, starting_points, workspaces
from foreman.git.bases import Start
from foreman.git.command import Git, one_per_line
from foreman.git.formats import DiffEntry
from foreman.model.workspace import Worktree


def written_in(entries: Sequence[DiffEntry]) -> list[DiffEntry]:
    """List the files that a diff adds or changes."""
    return [entry for entry in entries if entry.status != formats.DELETED]


def written_between(git: Git, before: str, after: str) -> list[DiffEntry]:
    """List the files that were added or changed between two trees or commits."""
    return written_in(git.changed_entries(before, after))


def has_any(workspace: Worktree, start: Start) -> bool:
    """Return whether the job's worktree started with any private file."""
    if start.with_uncommitted != start.commit:
        return True
    if workspace.before_setup:
        return True
    return bool(workspaces.included_in(workspace))


def find_copies(written: Sequence[DiffEntry], workspace: Worktree, start: Start) -> list[str]:
    """List the written paths that have the content of a private file. Empty files don't count."""
    if not written:
        return []
    git = Git(workspace.repository)
    uncommitted = written_between(git, start.commit, start.with_uncommitted)
    from_setup = written_between(git, starting_points.base_commit(workspace), workspace.base)
    sizes = _blob_sizes(git, [entry.blob for entry in written])

    private_blobs = {entry.blob for entry in uncommitted + from_setup}
    private_blobs |= _included_blobs(workspace, set(sizes.values()))

    copies = []
    for entry in written:
        has_content = sizes.get(entry.blob, 0) > 0
        if has_content and entry.blob in private_blobs:
            copies.append(entry.path)
    return copies


def _blob_sizes(git: Git, blobs: Iterable[str]) -> dict[str, int]:
    query = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
    output = git.run(*query, stdin=one_per_line(blobs))
    sizes = {}
    for line in output.split("\n"):
        blob, size = line.split()
        if size.isdigit():  # for a submodule's commit, git prints "missing"
            sizes[blob] = int(size)
    return sizes


def _included_blobs(workspace: Worktree, sizes: set[int]) -> set[str]:
    """Hash the included files of these sizes. The others may be many and large."""
    candidates = []
    for name in workspaces.included_in(workspace):
        path = os.path.join(workspace.repository, name)
        if "\n" in path or not os.path.isfile(path):  # git reads one path from each line
            continue
        try:
            size = os.path.getsize(path)
        except OSError:
            continue
        if size in sizes:
            candidates.append(path)
    if not candidates:
        return set()

    command = ("hash-object", "--no-filters", "--stdin-paths")
    blobs = Git(workspace.repository).run(*command, stdin=one_per_line(candidates))
    return set(blobs.split())
