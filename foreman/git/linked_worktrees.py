"""Jobs of 0.2.0 and before, whose worktrees are linked to the user's repository."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from foreman.git.command import Git, common_dir_of


def record_of(repository: str, path: str) -> Path | None:
    """Find the folder in which a repository keeps the HEAD and index of its worktree at `path`."""
    for pointer in Path(common_dir_of(repository), "worktrees").glob("*/gitdir"):
        with suppress(OSError):
            named = pointer.parent / os.fsdecode(pointer.read_bytes()).strip()
            if os.path.realpath(named.parent) == os.path.realpath(path):
                return pointer.parent
    return None


def head_of(repository: str, record: Path) -> str | None:
    return Git(repository).commit_of(f"worktrees/{record.name}/HEAD")


def branch_of(repository: str, record: Path) -> str | None:
    answer = Git(repository).attempt("symbolic-ref", "-q", f"worktrees/{record.name}/HEAD")
    return answer.out.strip() or None


def unlink(record: Path) -> None:
    """Make the repository forget the worktree. `git worktree remove` would delete its files."""
    shutil.rmtree(record, ignore_errors=True)
