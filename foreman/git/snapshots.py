"""A checkout's files as a git tree, taken through an index of our own.

Nothing is staged for the user, and no flag that a worker sets in its index hides a change. Our
index only ever holds the starting point. Each snapshot is staged in a copy of it, so that no
snapshot depends on an earlier one.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import filters, formats
from foreman.git.command import Git, file_name_for, git_dir_of, is_sparse
from foreman.git.formats import DiffEntry
from foreman.system import trees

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
    left_out: list[str]  # the other files and folders that it lacks, such as the ignored ones


class Tracking(NamedTuple):
    """Where a checkout's own git tracks other files than its folder and .gitignore suggest."""

    added: Collection[str] = ()  # tracked, even if they are ignored
    untracked: Collection[str] = ()  # no longer tracked, though they are still there
    hidden: Collection[str] = ()  # absent only because a sparse checkout leaves them out
    hidden_changes: Sequence[DiffEntry] = ()  # those of the hidden files that were changed first


_AS_THE_FOLDER_SUGGESTS = Tracking()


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
        users_checkout = os.path.normpath(os.path.join(self.repository, submodule))
        git = Git(
            folder=os.path.normpath(os.path.join(self.top, submodule)),
            git_dir=git_dir_of(users_checkout),
            index_file=self.index_file(submodule),
        )
        if self.top == self.repository:
            return git
        return git._replace(settings=filters.with_users_scripts(users_checkout))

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
            self._start_record(submodule).unlink(missing_ok=True)
            _copy_index(Path(git_dir_of(git.folder), "index"), self.index_file(submodule))
            _clear_hiding_flags(git, keep_sparse=True)

    def start_from(self, start: str, submodule: str = "", *, keep_sparse: bool = True) -> None:
        """Make our index hold this commit or tree, unless it does already."""
        record = self._start_record(submodule)
        if record.exists() and record.read_text() == start and self.index_file(submodule).exists():
            return
        record.unlink(missing_ok=True)
        git = self.git(submodule)
        _unlock(self.index_file(submodule))
        git.run("read-tree", "--reset", start)
        _clear_hiding_flags(git, keep_sparse=keep_sparse)
        self._record_start(start, submodule)

    def check_out(self, commit: str, submodule: str = "") -> None:
        """Make the folder and our index hold a commit, within the user's sparse checkout."""
        self._start_record(submodule).unlink(missing_ok=True)
        _unlock(self.index_file(submodule))
        git = self.git(submodule)
        git.run("read-tree", "--reset", "-u", commit)
        assert git.git_dir
        if not is_sparse(git.git_dir):  # then there is no flag to clear
            self._record_start(commit, submodule)

    def start_from_snapshot(self, snapshot: Snapshot) -> None:
        """Make our index hold the snapshot that was just taken, and all it knows of the files."""
        self._staging_file("").replace(self.index_file())
        self._record_start(snapshot.tree)

    def _record_start(self, start: str, submodule: str = "") -> None:
        """Note that our index holds this commit or tree."""
        self._start_record(submodule).write_text(start)

    def _start_record(self, submodule: str) -> Path:
        return Path(f"{self.index_file(submodule)}.start")

    def _staging_file(self, submodule: str) -> Path:
        return Path(f"{self.index_file(submodule)}.staging")

    def _staging_git(self, submodule: str) -> Git:
        return self.git(submodule).with_index(self._staging_file(submodule))

    def take_snapshot(self, tracking: Tracking = _AS_THE_FOLDER_SUGGESTS) -> Snapshot:
        """Take a snapshot of the checkout and its submodules."""
        commits: dict[str, str] = {}
        unlinked: dict[str, str] = {}  # the commits that no parent's tree holds yet
        left_out: list[formats.StatusEntry] = []
        for submodule in sorted(self.submodules, reverse=True):  # each before its parent
            git = self.git(submodule)
            if not os.path.isdir(git.folder):
                continue
            left_out += self._stage_files(submodule, _AS_THE_FOLDER_SUGGESTS)
            tree = self._write_tree(submodule, unlinked)
            commit = self.submodules[submodule]
            if tree != git.tree_of(commit):
                commit = git.snapshot_commit(tree, "Uncommitted work", commit)
            commits[submodule] = commit
            unlinked[submodule] = commit

        left_out += self._stage_files("", tracking)
        tree = self._write_tree("", unlinked)
        nested = []
        others = []
        for entry in left_out:
            path = entry.path.rstrip("/")
            if path in self.submodules:
                continue
            if _is_repository(entry) and not self.is_excluded(path):
                nested.append(path)
            else:
                others.append(path)
        return Snapshot(tree=tree, submodules=commits, nested=nested, left_out=others)

    def _stage_files(self, submodule: str, tracking: Tracking) -> list[formats.StatusEntry]:
        """Stage the files in a copy of our index. Return what was left out, from the top."""
        git = self._staging_git(submodule)
        entries = self._read_status(submodule)
        _copy_index(self.index_file(submodule), self._staging_file(submodule))

        removed = list(tracking.untracked)
        modified = []
        new = [path for path in tracking.added if trees.holds_file(git.folder, path)]
        for entry in entries:
            if entry.state == formats.DELETED:
                if entry.path not in tracking.hidden:
                    removed.append(entry.path)
            elif entry.state == formats.UNTRACKED:
                if not _is_repository(entry):
                    new.append(entry.path)
            elif entry.state not in (formats.UNMODIFIED, formats.IGNORED):
                modified.append(entry.path)
        written = {*modified, *self._select_new_files(submodule, git.folder, new)}
        written -= set(tracking.untracked)

        # Removals come first: a file may have taken a folder's place.
        git.update_index("--force-remove", paths=removed)
        git.update_index("--add", "--remove", "--replace", paths=sorted(written))
        git.set_entries(tracking.hidden_changes)

        others = [entry for entry in entries if entry.state in (formats.UNTRACKED, formats.IGNORED)]
        others += [formats.StatusEntry(formats.IGNORED, path) for path in tracking.untracked]
        return [
            entry._replace(path=os.path.join(submodule, entry.path))
            for entry in others
            if entry.path not in written
        ]

    def _read_status(self, submodule: str) -> list[formats.StatusEntry]:
        """Compare the folder with our index, which git also brings up to date on file times."""
        _unlock(self.index_file(submodule))
        options = ("--ignore-submodules=all", "--ignored=matching")
        return formats.parse_status(self.git(submodule).fields(*formats.STATUS_COMMAND, *options))

    def _select_new_files(self, submodule: str, folder: str, untracked: Sequence[str]) -> list[str]:
        """Choose the untracked files that belong in a snapshot. Refuse if they are too large."""
        sizes = {}
        for path in untracked:
            if is_tool_cache(path):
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

    def _write_tree(self, submodule: str, unlinked: dict[str, str]) -> str:
        """Write what is staged as a tree. The submodules inside it move there from `unlinked`."""
        git = self._staging_git(submodule)
        prefix = os.path.join(submodule, "")
        children = [path for path in unlinked if path.startswith(prefix)]
        for path in children:
            commit = unlinked.pop(path)
            entry = f"{formats.GITLINK_MODE},{commit},{path.removeprefix(prefix)}"
            git.run("update-index", "--add", "--cacheinfo", entry)
        # A partial clone lacks the files that its sparse checkout leaves out.
        return git.run("write-tree", "--missing-ok")


def _is_repository(entry: formats.StatusEntry) -> bool:
    """Return whether it is one. git lists any other untracked folder file by file."""
    return entry.state == formats.UNTRACKED and entry.path.endswith("/")


def _unlock(index: Path) -> None:
    """Remove the lock of one of our indexes, which only a killed git of ours leaves."""
    Path(f"{index}.lock").unlink(missing_ok=True)


def _copy_index(original: Path, copy: Path) -> None:
    _unlock(copy)
    copy.unlink(missing_ok=True)
    with suppress(FileNotFoundError):  # a new repository has none
        shutil.copy2(original, copy)


def _clear_hiding_flags(git: Git, *, keep_sparse: bool) -> None:
    """Make git look at every file again, or at all but those that a sparse checkout leaves out."""
    flagged = []
    for entry in git.fields("ls-files", "-z", "-v"):
        if entry.startswith(_HIDING_TAGS):
            _tag, _, path = entry.partition(" ")
            flagged.append(path)
    if not flagged:
        return

    if keep_sparse and Git(git.folder).is_enabled("core.sparseCheckout"):
        flagged = [path for path in flagged if os.path.lexists(os.path.join(git.folder, path))]
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        git.update_index(option, paths=flagged)
