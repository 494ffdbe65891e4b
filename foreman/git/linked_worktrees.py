"""Jobs of 0.2.0 and before, whose worktrees are linked to the user's repository.

A worktree's record is the folder under `.git/worktrees` in which git keeps its HEAD and index.
"""

import os
import shutil
from pathlib import Path

from foreman.git.command import Git, common_dir_of


def find_record(repository: str, path: str) -> Path | None:
    """Return a repository's record of the worktree at `path`, if it has one."""
    for pointer in Path(common_dir_of(repository), "worktrees").glob("*/gitdir"):
        try:
            content = pointer.read_bytes()
        except OSError:
            continue
        record = pointer.parent
        dot_git = record / os.fsdecode(content).strip()
        if os.path.realpath(dot_git.parent) == os.path.realpath(path):
            return record
    return None


def head_of(repository: str, record: Path) -> str | None:
    """Return the commit that a linked worktree has checked out."""
    return Git(repository).commit_of(f"worktrees/{record.name}/HEAD")


def branch_of(repository: str, record: Path) -> str | None:
    """Return the ref that a linked worktree has checked out, or None if its HEAD is detached."""
    result = Git(repository).attempt("symbolic-ref", "-q", f"worktrees/{record.name}/HEAD")
    return result.out.strip() or None


def remove_record(record: Path) -> None:
    """Make the repository forget the worktree. `git worktree remove` would delete its files."""
    shutil.rmtree(record, ignore_errors=True)
