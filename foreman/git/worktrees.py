"""Making and removing worktrees, with their submodules and the files of `.worktreeinclude`."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from foreman import files, paths
from foreman.git.command import Git, nul_separated

INCLUDE_FILE = ".worktreeinclude"


def one_at_a_time() -> files.Lock:
    """Lock for adding or removing a worktree: git fails when two are added at once."""
    return files.Lock(paths.state_folder("worktrees"), wait=True)


def free_branch(repository: str, name: str, id: str) -> str:
    """Choose `agy/NAME`, or the nearest name that git will take."""
    plain = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or id
    query = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/agy*", "refs/heads/agy")
    taken = Git(repository).run(*query).split("\n")
    branch = f"agy-{plain}" if "agy" in taken else f"agy/{plain}"
    clashes = any(paths.is_within(other.lower(), branch.lower()) for other in taken)
    return f"{branch}-{id[:6]}" if clashes else branch


def add(
    repository: str,
    path: str,
    commit: str,
    submodules: Mapping[str, str],
    branch: str | None = None,
) -> None:
    """Check a commit out at `path`. Submodules come from the user's own, with no network."""
    naming = ("-b", branch) if branch else ("--detach",)
    Git(repository).run("worktree", "add", "--quiet", "--force", *naming, path, commit)
    for submodule in sorted(submodules):
        place, its_commit = os.path.join(path, submodule), submodules[submodule]
        git = Git(os.path.join(repository, submodule))
        git.run("worktree", "add", "--quiet", "--force", "--detach", place, its_commit)


def remove(repository: str, path: str, submodules: Iterable[str]) -> None:
    """Delete a worktree, whatever it holds, and git's record of it."""
    shutil.rmtree(path, ignore_errors=True)
    with one_at_a_time():
        for submodule in (*submodules, ""):
            place = os.path.normpath(os.path.join(path, submodule))
            git = Git(os.path.join(repository, submodule))
            git.attempt("worktree", "remove", "--force", "--force", place)  # also if locked


def included_files(repository: str) -> list[str]:
    """List the ignored files that `.worktreeinclude` names."""
    if not os.path.isfile(os.path.join(repository, INCLUDE_FILE)):
        return []
    git = Git(repository)
    named = git.paths("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    ignored = git.attempt("check-ignore", "-z", "--stdin", stdin=nul_separated(named)).out
    return [path for path in ignored.split("\0") if path and not path.endswith("/")]


def copy_files(repository: str, path: str, included: Iterable[str]) -> None:
    for name in included:
        source, copy = Path(repository, name), Path(path, name)
        # The checked-out change may hold a symlink where a folder was, leading anywhere.
        stays_inside = paths.is_within(os.path.realpath(copy.parent), path)
        if stays_inside and os.path.lexists(source):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(source, copy, follow_symlinks=False)
