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

# Markers are longer after two renames, or with the attribute `conflict-marker-size`.
_OUR_MARKER = r"(?m)^(?:<{7,}|>{7,}) [0-9a-f]{40}"
_ANY_MARKER = r"(?m)^(?:<{7,}|>{7,}) \S+"
# How the reflog names a commit that ends a conflict, and the marker that git would have left.
# A picked commit may add example markers. Only those that git writes end with a commit id.
_ENDS_OF_CONFLICTS = {
    r"commit \(merge\):": r"^[<>]{7}",
    r"commit \((?:cherry-pick|rebase)\):|[^:]*\(continue\):": r"^>{7,} [0-9a-f]{4,} \(",
}
# `-c` leaves out what one side of a merge had already. A new file is more likely a manual.
_EDITED_FILES = (
    "diff-tree --stdin -r -c -z --no-commit-id --name-only --text -M --diff-filter=MR"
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
    """List the files that hold markers from a conflict in the worker's own git."""
    repository = JobRepository(workspace)
    log = repository.conflict_log()
    unlogged = workers_index.once_unmerged(workspace).difference(log.sides)
    unlogged.update(workspace.workers_conflicts)
    if not log.has_seen_any:
        unlogged.update(_committed_with_markers(repository))

    # Only the log says what a conflict looked like. Without it, any file may be the moved one.
    if any(not trees.holds(workspace.path, path) for path in unlogged):
        return _with_new_markers(workspace, change, change.paths, _ANY_MARKER)

    suspects = unlogged.union(log.sides, change.merged_by_worker)
    if log.sides:
        others = [path for path in change.paths if path not in suspects]
        suspects.update(_copies_of_conflicts(workspace, others, log.sides.values()))
    candidates = [path for path in change.paths if path in suspects]
    return _with_new_markers(workspace, change, candidates, _ANY_MARKER)


def _copies_of_conflicts(
    workspace: Worktree, paths: Iterable[str], conflicts: Iterable[set[str]]
) -> list[str]:
    """List the files whose markers enclose a line in which the sides of a conflict differ."""
    marked = {}
    for path in paths:
        lines = _lines_between_markers(_text_of(workspace, path))
        if lines:
            marked[path] = lines
    if not marked:
        return []

    git = _git_with_workers_objects(JobRepository(workspace))
    disputed: set[str] = set()
    for blobs in conflicts:
        sides = [set(git.attempt("cat-file", "blob", blob).out.splitlines()) for blob in blobs]
        disputed.update(set.union(*sides) - set.intersection(*sides))
    return [path for path, lines in marked.items() if lines & disputed]


def _lines_between_markers(text: str) -> set[str]:
    lines: set[str] = set()
    _before, *sections = re.split(r"(?m)^<{7,} ", text)
    for section in sections:
        inside, _, _ = section.partition("\n>>>>>>>")
        lines.update(line for line in inside.splitlines() if line.strip())
    return lines


def _git_with_workers_objects(repository: JobRepository) -> Git:
    return repository.users_git._replace(extra_objects=repository.git_dir / "objects")


def _committed_with_markers(repository: JobRepository) -> set[str]:
    """Return the conflicts that the worker committed as they were, as far as its reflog shows."""
    git = _git_with_workers_objects(repository)
    reflog = repository.reflog()
    found: set[str] = set()
    for action, marker in _ENDS_OF_CONFLICTS.items():
        commits = [entry.commit for entry in reflog if re.match(action, entry.action)]
        if commits:
            output = git.attempt(*_EDITED_FILES, f"-G{marker}", stdin=one_per_line(commits)).out
            found.update(path for path in output.split("\0") if path)
    return found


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
    return set(re.findall(pattern, _text_of(workspace, path)))


def _text_of(workspace: Worktree, path: str) -> str:
    place = Path(workspace.path, path)
    if place.is_symlink():
        return ""
    try:
        return files.read_leniently(place)
    except OSError:
        return ""
