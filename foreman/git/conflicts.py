"""Finding the conflict markers that a rebase of ours, or the worker's own git, has left."""

import re
from collections.abc import Iterable
from pathlib import Path

from foreman import files
from foreman.git import workers_index
from foreman.git.changes import Change
from foreman.git.command import Git, one_per_line
from foreman.git.job_repository import JobRepository
from foreman.model.workspace import Worktree
from foreman.system import trees

_OUR_MARKER = r"(?m)^(?:<{7}|>{7}) [0-9a-f]{40}"
_ANY_MARKER = r"(?m)^(?:<{7}|>{7}) \S+"
_STASH_MARKER = r"(?m)^>{7} Stashed changes"
# How the reflog names a commit that ends a conflict.
_END_OF_CONFLICT = r"commit \((?:merge|cherry-pick|rebase)\):|[^:]*\(continue\):"
# A file that such a commit adds had no conflict.
_FILES_WITH_MARKERS = (
    "diff-tree --stdin -r -z --no-commit-id --name-only -M --diff-filter=MR -G^[<>]{7}"
).split()


def unresolved(workspace: Worktree, change: Change) -> list[str]:
    """List the files that still hold markers.

    Tests and manuals may show markers on purpose, so only files that met a conflict are searched.
    After a conflict of ours that is every changed file, since the worker may have moved one.
    """
    conflicted = left_by_worker(workspace, change)
    if workspace.conflicts:
        candidates = dict.fromkeys([*workspace.conflicts, *change.paths])
        conflicted += _with_new_markers(workspace, change, candidates, _OUR_MARKER)
    return list(dict.fromkeys(conflicted))


def left_by_worker(workspace: Worktree, change: Change) -> list[str]:
    """List the files that hold markers from the worker's own merge, cherry-pick or stash."""
    repository = JobRepository(workspace)
    met_conflict = workers_index.once_unmerged(workspace)
    met_conflict.update(_committed_with_markers(repository), workspace.workers_conflicts)
    suspects = met_conflict.union(change.merged_by_worker)
    candidates = [path for path in change.paths if path in suspects]
    may_have_moved = any(not trees.holds(workspace.path, path) for path in met_conflict)
    if may_have_moved:
        candidates = change.paths
    marked = _with_new_markers(workspace, change, candidates, _ANY_MARKER)
    if repository.has_stash():  # git keeps one that met a conflict
        marked += _with_new_markers(workspace, change, change.paths, _STASH_MARKER)
    return list(dict.fromkeys(marked))


def _committed_with_markers(repository: JobRepository) -> set[str]:
    """Return the conflicts that the worker committed as they were. Its index soon forgets them."""
    pairs = []
    for entry in repository.reflog():
        if re.match(_END_OF_CONFLICT, entry.action):
            pairs.append(f"{entry.commit} {entry.previous}")
    if not pairs:
        return set()
    git = repository.users_git._replace(extra_objects=repository.git_dir / "objects")
    output = git.attempt(*_FILES_WITH_MARKERS, stdin=one_per_line(pairs)).out
    return {path for path in output.split("\0") if path}


def _with_new_markers(
    workspace: Worktree, change: Change, candidates: Iterable[str], pattern: str
) -> list[str]:
    git = Git(workspace.repository)
    conflicted = []
    for path in candidates:
        markers = _markers_in(workspace, path, pattern)
        if not markers:
            continue
        in_base = git.attempt("cat-file", "blob", f"{change.base}:{path}").out
        if not markers.issubset(re.findall(pattern, in_base)):
            conflicted.append(path)
    return conflicted


def has_our_markers(workspace: Worktree, path: str) -> bool:
    return bool(_markers_in(workspace, path, _OUR_MARKER))


def _markers_in(workspace: Worktree, path: str, pattern: str) -> set[str]:
    place = Path(workspace.path, path)
    if place.is_symlink():
        return set()
    try:
        return set(re.findall(pattern, files.read_leniently(place)))
    except OSError:
        return set()
