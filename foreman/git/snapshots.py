"""A checkout's files as a git tree, taken through an index of our own.

Nothing is staged for the user, and no flag that a worker sets in its index hides a change.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import formats
from foreman.git.command import Git, file_name_for, git_dir_of, nul_separated

_TOOL_CACHE = (
    r"(?:^|/)(?:__pycache__/[^/]+\.pyc(?:\.\d+)?|\.DS_Store|\.(?:pytest|ruff|mypy)_cache/.+)$"
)
# How `git ls-files -v` tags a file that is skip-worktree, assume-unchanged, or both.
_HIDING_TAGS = ("S", "h", "s")
MAX_UNTRACKED_BYTES = 2**30


class Snapshot(NamedTuple):
    """The files of a checkout at one moment."""

    tree: str
    submodules: dict[str, str]  # by path, a commit that holds its files
    nested: list[str]  # repositories that are no submodule, which a tree can't hold


def is_tool_cache(path: str) -> bool:
    """Return whether running the tests leaves this file. It is nobody's change, ignored or not."""
    return re.search(_TOOL_CACHE, path) is not None


class Scanner(NamedTuple):
    """Takes snapshots of the checkout at `top`, whose objects belong to `repository`."""

    top: str
    repository: str
    index_folder: Path
    submodules: Mapping[str, str]  # by path, the commit that each started from
    excluded: Collection[str] = ()  # files and folders that are nobody's change
    max_file_size: int | None = None  # a bigger untracked file is left out

    def index_file(self, submodule: str = "") -> Path:
        """Return our own index for the checkout, or for one of its submodules."""
        return self.index_folder / f"index-{file_name_for(submodule)}"

    def git(self, submodule: str = "") -> Git:
        """Return git for the checkout or one of its submodules, with our own index."""
        return Git(
            folder=os.path.normpath(os.path.join(self.top, submodule)),
            git_dir=git_dir_of(os.path.join(self.repository, submodule)),
            index_file=self.index_file(submodule),
        )

    def is_excluded(self, path: str) -> bool:
        """Return whether this path, or a folder above it, is excluded."""
        if not self.excluded:
            return False
        while path.strip("/"):  # a worker's index may name an absolute path
            if path in self.excluded:
                return True
            path = os.path.dirname(path)
        return False

    def seed(self) -> None:
        """Start our indexes as copies of the checkout's own, without flags that may hide edits."""
        for submodule in ("", *self.submodules):
            git = self.git(submodule)
            index = self.index_file(submodule)
            index.unlink(missing_ok=True)
            with suppress(FileNotFoundError):  # a new repository has none
                shutil.copy2(Path(git_dir_of(git.folder), "index"), index)
            _clear_hiding_flags(git)

    @property
    def is_seeded(self) -> bool:
        return os.path.exists(self.index_file())

    def take_snapshot(self, force_added: Collection[str] = ()) -> Snapshot:
        """Take a snapshot. It has the files in `force_added` even if git ignores them."""
        commits: dict[str, str] = {}
        unlinked: dict[str, str] = {}  # the commits that no parent's tree holds yet
        nested: list[str] = []
        for submodule in sorted(self.submodules, reverse=True):  # each before its parent
            git = self.git(submodule)
            if not os.path.isdir(git.folder):
                continue
            nested += self._stage_files(submodule, force_added=())
            tree = self._write_tree(submodule, unlinked)
            commit = self.submodules[submodule]
            if tree != git.tree_of(commit):
                commit = git.snapshot_commit(tree, "Uncommitted work", commit)
            commits[submodule] = commit
            unlinked[submodule] = commit

        nested += self._stage_files("", force_added)
        tree = self._write_tree("", unlinked)
        return Snapshot(tree=tree, submodules=commits, nested=nested)

    def _stage_files(self, submodule: str, force_added: Collection[str]) -> list[str]:
        """Bring our index up to date. Return the nested repositories that it can't hold."""
        git = self.git(submodule)
        # Only a killed git of ours leaves a lock.
        Path(f"{git.index_file}.lock").unlink(missing_ok=True)
        status = git.fields(*formats.STATUS_COMMAND, "--ignore-submodules=all")

        deleted = []
        modified = []
        untracked = []
        for entry in formats.parse_status(status):
            if entry.state == formats.DELETED:
                deleted.append(entry.path)
            elif entry.state == formats.UNTRACKED:
                untracked.append(entry.path)
            elif entry.state != formats.UNMODIFIED:
                modified.append(entry.path)
        for path in force_added:
            exists = os.path.lexists(os.path.join(git.folder, path))
            if exists and not _is_behind_link(git.folder, path):
                untracked.append(path)

        # Where a link has taken a folder's place, git refuses to look for the folder's files.
        behind_links = {path for path in deleted if _is_behind_link(git.folder, path)}
        if behind_links:
            removal = ("update-index", "--force-remove", "-z", "--stdin")
            git.run(*removal, stdin=nul_separated(behind_links))
            deleted = [path for path in deleted if path not in behind_links]

        # Deletions come first: a file may have taken a folder's place.
        to_stage = deleted + modified + self._select_new_files(submodule, git.folder, untracked)
        if to_stage:
            command = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            git.run(*command, stdin=nul_separated(to_stage))
        return self._nested_repositories(submodule, untracked)

    def _select_new_files(self, submodule: str, folder: str, untracked: Sequence[str]) -> list[str]:
        """Choose the untracked files that belong in a snapshot. Refuse if they are too large."""
        sizes = {}
        for path in untracked:
            if _is_repository(path) or is_tool_cache(path):
                continue
            if self.is_excluded(os.path.join(submodule, path)):
                continue
            try:
                size = os.lstat(os.path.join(folder, path)).st_size
            except OSError:
                continue
            if self.max_file_size is None or size <= self.max_file_size:
                sizes[path] = size

        if sum(sizes.values()) > MAX_UNTRACKED_BYTES:
            biggest = max(sizes, key=lambda path: sizes[path])
            detail = f"{folder} has over 1 GB of files that git neither tracks nor ignores."
            raise ForemanError("git_failed", detail, f"Ignore those like {biggest}.")
        return list(sizes)

    def _nested_repositories(self, submodule: str, untracked: Sequence[str]) -> list[str]:
        nested = []
        for entry in untracked:
            if not _is_repository(entry):
                continue
            path = os.path.join(submodule, entry.rstrip("/"))
            if path not in self.submodules and not self.is_excluded(path):
                nested.append(path)
        return nested

    def _write_tree(self, submodule: str, unlinked: dict[str, str]) -> str:
        """Write our index as a tree. The submodules inside it move there from `unlinked`."""
        git = self.git(submodule)
        prefix = os.path.join(submodule, "")
        children = [path for path in unlinked if path.startswith(prefix)]
        for path in children:
            commit = unlinked.pop(path)
            entry = f"{formats.GITLINK_MODE},{commit},{path.removeprefix(prefix)}"
            git.run("update-index", "--add", "--cacheinfo", entry)
        return git.run("write-tree")


def _is_behind_link(top: str, path: str) -> bool:
    """Return whether one of the folders above a path is a link."""
    return any(os.path.islink(Path(top, folder)) for folder in Path(path).parents[:-1])


def _is_repository(untracked_path: str) -> bool:
    """Return whether it is one. git lists any other untracked folder file by file."""
    return untracked_path.endswith("/")


def _clear_hiding_flags(git: Git) -> None:
    """Make git look at every file again, except for those that a sparse checkout leaves out."""
    flagged = []
    for entry in git.fields("ls-files", "-z", "-v"):
        if entry.startswith(_HIDING_TAGS):
            _tag, _, path = entry.partition(" ")
            flagged.append(path)
    if not flagged:
        return

    if Git(git.folder).is_enabled("core.sparseCheckout"):
        flagged = [path for path in flagged if os.path.lexists(os.path.join(git.folder, path))]
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        git.run("update-index", option, "-z", "--stdin", stdin=nul_separated(flagged))
