"""Find the paths that have changed since dependencies were installed or built."""

import math
import os
from collections.abc import Callable, Sequence

from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, InstalledCheckout
from foreman.git.command import Git

# An install may write its lockfile last, and git's log of HEAD counts whole seconds.
_SLACK_SECONDS = 1


def changed_paths(git: Git, before: str, after: str) -> list[str]:
    """List the paths that differ between two commits, as far as an install can tell.

    A manifest is left out if only the settings of other tools changed in it.
    """
    changed = []
    for path in git.changed_paths(before, after):
        read_relevant_part = _manifest_reader_for(os.path.basename(path))
        if read_relevant_part:
            old_text = git.attempt("cat-file", "blob", f"{before}:{path}").out
            new_text = git.attempt("cat-file", "blob", f"{after}:{path}").out
            if read_relevant_part(old_text) == read_relevant_part(new_text):
                continue
        changed.append(path)
    return changed


def _manifest_reader_for(name: str) -> Callable[[str], object] | None:
    for ecosystem in ECOSYSTEMS:
        if name in ecosystem.manifest_readers:
            return ecosystem.manifest_readers[name]
    return None


def changed_since_users_install(
    dependencies: Dependencies, users_source: InstalledCheckout, commit: str
) -> list[str]:
    """List what a merge or a pull changed after the user's last install or build."""
    top = users_source.top
    missed = []
    installed_at = dependencies.installed_at()
    if installed_at:
        changed = _changed_since(installed_at, top, commit)
        missed += dependencies.install_inputs(users_source, changed)
    built_files = dependencies.built_files(users_source)
    if built_files:
        built_at = max(_newest_mtime(os.path.join(top, name)) for name in built_files)
        changed = _changed_since(built_at, top, commit)
        if dependencies.stale_files(users_source, changed):
            missed += changed
    return missed


def _changed_since(moment: float, top: str, commit: str) -> list[str]:
    """List the files that are newer than a moment, and differ from what was checked out then."""
    if moment == math.inf:
        return []
    git = Git(top)
    timestamp = int(moment) - _SLACK_SECONDS
    checked_out_then = git.commit_of(f"HEAD@{{@{timestamp} +0000}}")
    if not checked_out_then:
        return []
    changed = changed_paths(git, checked_out_then, commit)
    return [path for path in changed if _modified_at(top, path) > moment + _SLACK_SECONDS]


def _modified_at(top: str, path: str) -> float:
    """Return a file's mtime or, for a deleted file, that of the nearest folder that is left."""
    while path:
        try:
            return os.lstat(os.path.join(top, path)).st_mtime
        except OSError:
            path = os.path.dirname(path)
    return os.stat(top).st_mtime


def _newest_mtime(path: str) -> float:
    """Return when a built file, or any file in a built folder, last changed."""
    if not os.path.exists(path):
        return math.inf  # a build that is gone can't be used by mistake, so it is never stale
    newest = os.lstat(path).st_mtime
    for folder, _, names in os.walk(path):
        for name in names:
            newest = max(newest, os.lstat(os.path.join(folder, name)).st_mtime)
    return newest


def stale_in_place(
    all_dependencies: Sequence[Dependencies],
    users_source: InstalledCheckout,
    changed: Sequence[str],
) -> list[str]:
    """Describe the builds that are older than a changed source, for the first source with any.

    In the user's folder we build nothing, so the worker must have built again.
    """
    sources = [path for path in changed if not path.endswith(".py")]
    for dependencies in all_dependencies:
        for path in sources:
            stale = _builds_older_than(path, dependencies, users_source)
            if stale:
                return [f"{built} is older than {path}: build it again" for built in stale]
    return []


def _builds_older_than(
    path: str, dependencies: Dependencies, users_source: InstalledCheckout
) -> list[str]:
    top = users_source.top
    if not os.path.exists(f"{top}/{path}"):
        return []
    older = []
    for built in dependencies.stale_files(users_source, [path]):
        is_older = _newest_mtime(f"{top}/{built}") < os.path.getmtime(f"{top}/{path}")
        if is_older and not built.endswith(".py"):
            older.append(built)
    return older
