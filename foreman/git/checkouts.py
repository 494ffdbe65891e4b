"""Checkouts for code that we don't trust. Each is a repository of its own that borrows objects.

Our git never reads that repository, so nothing that is written there can run a program through us.
The user's repository has no record of the checkout, and only its objects need to be visible.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import filters, formats
from foreman.git.command import Git, file_name_for, git_dir_of
from foreman.git.lending import Lender, object_format_config
from foreman.system import trees


class OtherFiles(NamedTuple):
    """What a checkout holds that git does not track. An ignored folder is one entry."""

    ignored: list[str]
    untracked: list[str]


def other_files(git: Git) -> OtherFiles:
    """List a checkout's ignored and untracked files."""
    options = ("--ignored=matching", "--ignore-submodules=all")
    fields = git.fields("--no-optional-locks", *formats.STATUS_COMMAND, *options)
    ignored = []
    untracked = []
    for entry in formats.parse_status(fields):
        path = entry.path.rstrip("/")
        if entry.state == formats.IGNORED:
            ignored.append(path)
        elif entry.state == formats.UNTRACKED:
            untracked.append(path)
    return OtherFiles(ignored=ignored, untracked=untracked)


class Checkout:
    """The files of one commit at `path`. `index` is ours, and lies where its code can't write."""

    def __init__(self, lender: Lender, path: str, index: Path) -> None:
        self.path = path
        self.git = Git(
            path,
            git_dir=git_dir_of(lender.top),
            index_file=index,
            settings=filters.with_users_scripts(lender.top),
        )
        self._lender = lender
        self._index = index

    def reset(self, commit: str, submodules: Mapping[str, str]) -> list[str]:
        """Make it hold this commit and nothing else. Return the object folders that it borrows."""
        is_updated = False
        if not submodules:
            is_updated = self._try_update(commit)
        if not is_updated:
            self._recreate(commit)
        self._write_repository(commit)

        borrowed = self._lender.object_folders
        for submodule in sorted(submodules):
            borrowed += self._check_out_submodule(submodule, submodules[submodule])
        return borrowed

    def _try_update(self, commit: str) -> bool:
        """Rewrite only the files that differ. Return False if the checkout must be made anew."""
        if not self._index.exists() or not os.path.isdir(self.path):
            return False
        trees.remove(os.path.join(self.path, ".git"))
        try:
            self.git.run("read-tree", "--reset", "-u", commit)
            self.git.run("clean", "-ffdxq")
        except ForemanError:
            return False
        return True

    def _recreate(self, commit: str) -> None:
        trees.remove(self.path)
        self._index.unlink(missing_ok=True)
        Path(f"{self._index}.lock").unlink(missing_ok=True)
        os.makedirs(self.path)
        self.git.run("read-tree", "--reset", "-u", commit)

    def _check_out_submodule(self, submodule: str, commit: str) -> list[str]:
        """Check a submodule out, and return the object folders that it borrows."""
        path = os.path.join(self.path, submodule)
        if not trees.stays_inside(path, self.path):
            return []
        lender = Lender(os.path.join(self._lender.top, submodule))
        index = self._index.with_name(f"index-{file_name_for(submodule)}")
        trees.remove(path)
        return Checkout(lender, path, index).reset(commit, submodules={})

    def _write_repository(self, commit: str) -> None:
        """Write what `git init` and a fetch would, without starting either."""
        git_dir = trees.make_room(self.path, ".git")
        (git_dir / "objects" / "info").mkdir(parents=True)
        (git_dir / "refs").mkdir(parents=True)

        contents = self._lender.borrowing_files()
        contents["HEAD"] = f"{commit}\n"
        contents["config"] = self._lender.config("remote", "user") + object_format_config(commit)
        contents["packed-refs"] = self._lender.refs
        for name, text in contents.items():
            (git_dir / name).write_bytes(os.fsencode(text))
        shutil.copy2(self._index, git_dir / "index")
