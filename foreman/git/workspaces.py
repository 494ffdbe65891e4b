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
_LARGEST_IN_PLACE = 32 * 2**20


def folder_of(workspace: Workspace) -> Path:
    """Our own files for a workspace. No worker is granted this folder."""
    return paths.state_folder("workspaces", workspace.id)


def _stored_paths(workspace: Worktree, name: str) -> list[str]:
    with suppress(FileNotFoundError):
        return os.fsdecode((folder_of(workspace) / name).read_bytes()).split("\0")[:-1]
    return []


def _store_paths(workspace: Worktree, name: str, listed: Iterable[str]) -> None:
    files.replace(folder_of(workspace) / name, os.fsencode(nul_separated(listed)), durable=False)


def included_in(workspace: Worktree) -> list[str]:
    return _stored_paths(workspace, "included")


def note_included(workspace: Worktree, installed: Collection[str]) -> None:
    """Fix which files of `.worktreeinclude` a job gets. Dependencies are copied apart from them."""
    inside_installed = tuple(f"{folder}/" for folder in installed)
    named = worktree_include.included_files(workspace.repository)
    included = [path for path in named if not f"{path}/".startswith(inside_installed)]
    _store_paths(workspace, "included", included)


def note_environment(
    workspace: Worktree, dependencies: Iterable[str], built: Iterable[str]
) -> None:
    """Dependencies are never the job's. A built file is, once the job has git track it."""
    _store_paths(workspace, "dependencies", dependencies)
    _store_paths(workspace, "built", built)


def built_in(workspace: Worktree) -> list[str]:
    return _stored_paths(workspace, "built")


def scanner_of(workspace: Workspace) -> Scanner:
    repository, indexes = workspace.repository, folder_of(workspace)
    if isinstance(workspace, Worktree):
        excluded = frozenset([*included_in(workspace), *_stored_paths(workspace, "dependencies")])
        return Scanner(workspace.path, repository, indexes, workspace.submodules, excluded)
    return Scanner(repository, repository, indexes, workspace.submodules, (), _LARGEST_IN_PLACE)


def scratch_git(workspace: Workspace) -> Git:
    """git on the job's files, with an index that holds nothing of worth."""
    (folder_of(workspace) / "scratch.lock").unlink(missing_ok=True)
    return scanner_of(workspace).git()._replace(index_file=folder_of(workspace) / "scratch")


def index_of(workspace: Worktree, commit: str, submodule: str = "") -> Path:
    """Write a scratch index that holds a commit, and keeps what ours knows of unchanged files."""
    ours = scanner_of(workspace).git(submodule)
    scratch = scratch_git(workspace).index_file
    assert ours.index_file and scratch
    scratch.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.copy2(ours.index_file, scratch)
    ours._replace(index_file=scratch).run("read-tree", "--reset", commit)
    return scratch
