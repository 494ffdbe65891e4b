"""Knowing a copy of a file that the user has not committed, under whatever name it has now."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from foreman.git import starting_points, workspaces
from foreman.git.bases import Start
from foreman.git.command import Git
from foreman.model.workspace import Worktree


class Written(NamedTuple):
    path: str
    blob: str


def written_in(raw_diff: Sequence[str]) -> list[Written]:
    """Read the files that the fields of a `--raw -z --no-renames` diff add or change."""
    written = []
    for facts, path in zip(raw_diff[::2], raw_diff[1::2], strict=True):
        *_, blob, status = facts.split()
        if status != "D":
            written.append(Written(path, blob))
    return written


def written_between(git: Git, before: str, after: str) -> list[Written]:
    if before == after:
        return []
    return written_in(git.paths("diff-tree", "-r", "-z", "--no-renames", before, after))


def has_any(workspace: Worktree, start: Start) -> bool:
    has_uncommitted = start.with_uncommitted != start.commit
    return has_uncommitted or bool(workspace.before_setup or workspaces.included_in(workspace))


def copies_among(written: Sequence[Written], workspace: Worktree, start: Start) -> list[str]:
    """List the paths whose content is that of an uncommitted, included or set-up file."""
    if not written:
        return []
    git = Git(workspace.repository)
    private = written_between(git, start.commit, start.with_uncommitted)
    private += written_between(git, starting_points.base_commit(workspace), workspace.base)
    sizes = _sizes_of(git, (one.blob for one in written))
    blobs = {one.blob for one in private} | _included_blobs(workspace, set(sizes.values()))
    return [one.path for one in written if one.blob in blobs and sizes.get(one.blob)]


def _sizes_of(git: Git, blobs: Iterable[str]) -> dict[str, int]:
    query = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
    answers = git.run(*query, stdin="".join(f"{blob}\n" for blob in blobs)).split("\n")
    pairs = (answer.split() for answer in answers)
    return {blob: int(size) for blob, size in pairs if size.isdigit()}


def _included_blobs(workspace: Worktree, sizes: set[int]) -> set[str]:
    """Hash the included files of these sizes. The others may be many and large."""
    candidates = []
    for name in workspaces.included_in(workspace):
        path = os.path.join(workspace.repository, name)
        with suppress(OSError):
            if "\n" not in path and os.path.isfile(path) and os.path.getsize(path) in sizes:
                candidates.append(f"{path}\n")
    if not candidates:
        return set()
    command = ("hash-object", "--no-filters", "--stdin-paths")
    return set(Git(workspace.repository).run(*command, stdin="".join(candidates)).split())
