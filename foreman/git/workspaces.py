"""Our own files for a job's folder: its indexes, and the lists of paths that git must skip."""

import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.git import worktree_include
from foreman.git.command import Git, nul_separated
from foreman.git.snapshots import Scanner
from foreman.model.workspace import Workspace, Worktree
from foreman.system import paths

# In the user's own folder, a snapshot only serves to list changes, so it stores no big new file.
_MAX_FILE_SIZE_IN_PLACE = 32 * 2**20


def folder_of(workspace: Workspace) -> Path:
    """Return the folder of our own files for a workspace. No worker is granted it."""
    return paths.state_folder("workspaces", workspace.id)


def _load_paths(workspace: Worktree, name: str) -> list[str]:
    try:
        content = (folder_of(workspace) / name).read_bytes()
    except FileNotFoundError:
        return []
    *stored, _after_last = os.fsdecode(content).split("\0")
    return stored


def _save_paths(workspace: Worktree, name: str, listed: Iterable[str]) -> None:
    content = os.fsencode(nul_separated(listed))
    files.replace(folder_of(workspace) / name, content, durable=False)


def record_included(workspace: Worktree, installed: Collection[str]) -> None:
    """Record which files of `.worktreeinclude` a job gets. Dependencies are copied separately."""
    installed_prefixes = tuple(f"{folder}/" for folder in installed)
    named = worktree_include.included_files(workspace.repository)
    included = [path for path in named if not f"{path}/".startswith(installed_prefixes)]
    _save_paths(workspace, "included", included)


def record_environment(
    workspace: Worktree, dependencies: Iterable[str], built: Iterable[str]
) -> None:
    """Record the dependencies and built files that we put in a worktree.

    Dependencies are never part of the job's change. A built file is, once git tracks it.
    """
    _save_paths(workspace, "dependencies", dependencies)
    _save_paths(workspace, "built", built)


def included_in(workspace: Worktree) -> list[str]:
    """List the files of `.worktreeinclude` that were recorded for a worktree."""
    return _load_paths(workspace, "included")


def dependencies_in(workspace: Worktree) -> list[str]:
    """List the folders of dependencies that were recorded for a worktree."""
    return _load_paths(workspace, "dependencies")


def built_in(workspace: Worktree) -> list[str]:
    """List the built files that were recorded for a worktree."""
    return _load_paths(workspace, "built")


def scanner_of(workspace: Workspace) -> Scanner:
    """Return the scanner that takes snapshots of a job's folder."""
    scanner = Scanner(
        top=workspace.top,
        repository=workspace.repository,
        index_folder=folder_of(workspace),
        submodules=workspace.submodules,
    )
    if isinstance(workspace, Worktree):
        excluded = included_in(workspace) + dependencies_in(workspace)
        return scanner._replace(excluded=frozenset(excluded))
    return scanner._replace(max_file_size=_MAX_FILE_SIZE_IN_PLACE)


def _unlock_scratch_index(workspace: Workspace) -> Path:
    """Return the index that anybody may overwrite, without the lock of a git that was killed."""
    folder = folder_of(workspace)
    (folder / "scratch.lock").unlink(missing_ok=True)
    return folder / "scratch"


def scratch_git(workspace: Workspace) -> Git:
    """Return git for the job's files, with an index that may be overwritten."""
    scratch = _unlock_scratch_index(workspace)
    return scanner_of(workspace).git().with_index(scratch)


def build_index(workspace: Worktree, commit: str, submodule: str = "") -> Path:
    """Write a scratch index that holds a commit, and keeps what ours knows of unchanged files."""
    scanner = scanner_of(workspace)
    scratch = _unlock_scratch_index(workspace)
    scratch.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.copy2(scanner.index_file(submodule), scratch)
    scanner.git(submodule).with_index(scratch).run("read-tree", "--reset", commit)
    return scratch
