"""A checkout's files as a git tree, taken through an index of our own.

Nothing is staged for the user, and no flag that a worker sets in its index hides a change.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git.command import Git, file_name_for, git_dir_of, nul_separated

# Running the tests leaves these even where no .gitignore names them. They are nobody's change.
_LITTER = re.compile(
    r"(?:^|/)(?:__pycache__/[^/]+\.pyc(?:\.\d+)?|\.DS_Store|\.(?:pytest|ruff|mypy)_cache/.+)$"
)
_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
MAX_UNTRACKED_BYTES = 2**30


class Snapshot(NamedTuple):
    tree: str
    submodules: dict[str, str]  # by path, a commit that holds its files
    nested: list[str]  # repositories that are no submodule, which a tree can't hold


def is_litter(path: str) -> bool:
    return _LITTER.search(path) is not None


def _clear_flags(git: Git) -> None:
    """Make git look at every file again, but for those that a sparse checkout leaves out."""
    flagged = [entry for entry in git.paths("ls-files", "-z", "-v") if entry[0] in "Ssh"]
    if not flagged:
        return
    is_sparse = Git(git.folder).attempt("config", "--bool", "core.sparseCheckout").out == "true\n"
    named = [entry[2:] for entry in flagged]
    if is_sparse:
        named = [path for path in named if os.path.lexists(os.path.join(git.folder, path))]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        git.run("update-index", flag, "-z", "--stdin", stdin=nul_separated(named))


class Scanner(NamedTuple):
    """Takes snapshots of the checkout at `top`, whose objects belong to `repository`."""

    top: str
    repository: str
    indexes: Path
    submodules: Mapping[str, str]  # by path, the commit that each started from
    excluded: Collection[str] = ()  # files and folders that are nobody's change
    largest_file: int | None = None  # a bigger untracked file is left out

    def git(self, submodule: str = "") -> Git:
        index = self.indexes / f"index-{file_name_for(submodule)}"
        git_dir = git_dir_of(os.path.join(self.repository, submodule))
        return Git(os.path.normpath(os.path.join(self.top, submodule)), git_dir, index)

    def excludes(self, path: str) -> bool:
        while path and self.excluded:
            if path in self.excluded:
                return True
            path = os.path.dirname(path)
        return False

    def seed(self) -> None:
        """Copy the checkout's own indexes, without the flags that may hide edits."""
        for submodule in ("", *self.submodules):
            ours = self.git(submodule)
            assert ours.index_file
            ours.index_file.unlink(missing_ok=True)
            with suppress(FileNotFoundError):  # a new repository has none
                shutil.copy2(Path(git_dir_of(ours.folder), "index"), ours.index_file)
            _clear_flags(ours)

    @property
    def is_seeded(self) -> bool:
        return os.path.exists(self.git().index_file or "")

    def take(self, also: Collection[str] = ()) -> Snapshot:
        """Take a snapshot, with the ignored files that `also` names."""
        commits: dict[str, str] = {}
        unclaimed: dict[str, str] = {}
        nested: list[str] = []
        for submodule in sorted(self.submodules, reverse=True):  # each before its parent
            git, start = self.git(submodule), self.submodules[submodule]
            if os.path.isdir(git.folder):
                tree = self._tree(submodule, (), unclaimed, nested)
                unchanged = tree == git.tree_of(start)
                commit = (
                    start if unchanged else git.snapshot_commit(tree, "Uncommitted work", start)
                )
                commits[submodule] = unclaimed[submodule] = commit
        return Snapshot(self._tree("", also, unclaimed, nested), commits, nested)

    def _tree(
        self, submodule: str, also: Collection[str], unclaimed: dict[str, str], nested: list[str]
    ) -> str:
        git, prefix = self.git(submodule), os.path.join(submodule, "")
        # Only a killed git of ours leaves one.
        Path(f"{git.index_file}.lock").unlink(missing_ok=True)
        entries = git.paths(*_STATUS)
        # Removals come first: a file may have taken a folder's place.
        changed = [entry[3:] for entry in entries if entry[1] == "D"]
        changed += [entry[3:] for entry in entries if entry[1] not in " ?D"]
        untracked = [entry[3:] for entry in entries if entry[1] == "?"]
        untracked += [path for path in also if os.path.lexists(os.path.join(git.folder, path))]
        inner = [prefix + path.rstrip("/") for path in untracked if path.endswith("/")]
        nested += [path for path in inner if not (path in self.submodules or self.excludes(path))]
        changed += self._wanted(git.folder, prefix, untracked)
        if changed:
            update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            git.run(*update, stdin=nul_separated(changed))
        for path in [path for path in unclaimed if path.startswith(prefix)]:
            link = f"160000,{unclaimed.pop(path)},{path.removeprefix(prefix)}"
            git.run("update-index", "--add", "--cacheinfo", link)
        return git.run("write-tree")

    def _wanted(self, folder: str, prefix: str, untracked: list[str]) -> list[str]:
        sizes = {}
        for path in untracked:
            if path.endswith("/") or self.excludes(prefix + path) or is_litter(path):
                continue
            with suppress(OSError):
                size = os.lstat(os.path.join(folder, path)).st_size
                if self.largest_file is None or size <= self.largest_file:
                    sizes[path] = size
        if sum(sizes.values()) > MAX_UNTRACKED_BYTES:
            biggest = max(sizes, key=sizes.__getitem__)
            detail = f"{folder} has over 1 GB of files that git neither tracks nor ignores."
            raise ForemanError("git_failed", detail, f"Ignore those like {biggest}.")
        return list(sizes)
