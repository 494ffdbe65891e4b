"""Which paths have changed since dependencies were installed or built."""

import os
from collections.abc import Sequence
from contextlib import suppress

from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.ecosystems.base import Dependencies, Source
from foreman.git.command import Git

# An install may write its lockfile last, and git's log of HEAD counts whole seconds.
_SLACK_SECONDS = 1
_READERS = {name: read for one in ECOSYSTEMS for name, read in one.manifest_readers.items()}


def changed_paths(git: Git, before: str, after: str) -> list[str]:
    """Leave out a manifest in which only the settings of other tools changed."""
    changed = []
    for path in git.changed_paths(before, after):
        read = _READERS.get(os.path.basename(path))
        if read:
            old = git.attempt("cat-file", "blob", f"{before}:{path}").out
            new = git.attempt("cat-file", "blob", f"{after}:{path}").out
            if read(old) == read(new):
                continue
        changed.append(path)
    return changed


def changed_since_users_install(
    dependencies: Dependencies, users: Source, commit: str
) -> list[str]:
    """List what a merge or a pull changed after the user's last install or build."""
    missed = []
    installed_at = dependencies.installed_at()
    if installed_at:
        changed = _changed_since(installed_at, users.top, commit)
        missed += dependencies.install_inputs(users, changed)
    built = [os.path.join(users.top, name) for name in dependencies.built_files(users)]
    if built:
        changed = _changed_since(max(map(last_change, built)), users.top, commit)
        if dependencies.stale_files(users, changed):
            missed += changed
    return missed


def _changed_since(moment: float, top: str, commit: str) -> list[str]:
    """A file must be newer, and differ from what was checked out then."""
    git = Git(top)
    if moment == float("inf"):
        return []
    earlier = git.commit_of(f"HEAD@{{@{int(moment) - _SLACK_SECONDS} +0000}}")
    if not earlier:
        return []
    changed = changed_paths(git, earlier, commit)
    return [path for path in changed if _touched_at(top, path) > moment + _SLACK_SECONDS]


def _touched_at(top: str, path: str) -> float:
    """For a deleted file, the time of the nearest folder that is left."""
    while path:
        with suppress(OSError):
            return os.lstat(os.path.join(top, path)).st_mtime
        path = os.path.dirname(path)
    return os.stat(top).st_mtime


def last_change(path: str) -> float:
    if not os.path.exists(path):
        return float("inf")  # what is gone stands in for nothing
    inner = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return max(os.lstat(one).st_mtime for one in (path, *inner))


def stale_in_place(
    found: Sequence[Dependencies], users: Source, changed: Sequence[str]
) -> list[str]:
    """In the user's folder we build nothing, so a build must be newer than its changed sources."""
    top = users.top
    sources = [path for path in changed if not path.endswith(".py")]
    lines = []
    for dependencies in found:
        for source in filter(lambda path: os.path.exists(f"{top}/{path}"), sources):
            for built in dependencies.stale_files(users, [source]):
                is_older = last_change(f"{top}/{built}") < os.path.getmtime(f"{top}/{source}")
                if is_older and not built.endswith(".py"):
                    lines.append(f"{built} is older than {source}: build it again")
            if lines:
                return lines
    return lines
