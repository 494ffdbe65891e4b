"""The ignored files that `.worktreeinclude` gives to a job's folders."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from foreman.git.command import Git, nul_separated
from foreman.system import paths

INCLUDE_FILE = ".worktreeinclude"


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
