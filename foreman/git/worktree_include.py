"""The ignored files that `.worktreeinclude` asks to have copied into a job's folders."""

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
    named = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    ignored = git.attempt("check-ignore", "-z", "--stdin", stdin=nul_separated(named)).out
    return [path for path in ignored.split("\0") if path and not path.endswith("/")]


def copy_files(repository: str, path: str, included: Iterable[str]) -> None:
    """Copy the included files from the user's checkout to the checkout at `path`."""
    for name in included:
        original = Path(repository, name)
        copy = Path(path, name)
        # The checked-out change may hold a symlink where a folder was, leading anywhere.
        if not paths.is_within(os.path.realpath(copy.parent), path):
            continue
        if not os.path.lexists(original):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copy2(original, copy, follow_symlinks=False)
