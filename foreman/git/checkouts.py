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
from foreman.git.command import Git, file_name_for, git_dir_of
from foreman.git.lending import Lender, format_config
from foreman.system import trees

_STATUS = (
    *("--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"),
    *("--ignored=matching", "--ignore-submodules=all"),
)


class OtherFiles(NamedTuple):
    """What a checkout holds that git does not track. An ignored folder is one entry."""

    ignored: list[str]
    untracked: list[str]


def other_files(git: Git) -> OtherFiles:
    entries = git.paths(*_STATUS)
    return OtherFiles(
        ignored=[entry[3:].rstrip("/") for entry in entries if entry.startswith("!")],
        untracked=[entry[3:].rstrip("/") for entry in entries if entry.startswith("?")],
    )


class Checkout:
    """The files of one commit at `path`. `index` is ours, and lies where its code can't write."""

    def __init__(self, lender: Lender, path: str, index: Path) -> None:
        self.path = path
        self.git = Git(path, git_dir_of(lender.top), index)
        self._lender = lender
        self._index = index

    def reset(self, commit: str, submodules: Mapping[str, str]) -> list[str]:
        """Make it hold this commit and nothing else. Returns the object folders that it borrows."""
        if submodules or not self._reuse(commit):
            trees.remove(self.path)
            self._index.unlink(missing_ok=True)
            Path(f"{self._index}.lock").unlink(missing_ok=True)
            os.makedirs(self.path)
            self.git.run("read-tree", "--reset", "-u", commit)
        self._write_repository(commit)
        borrowed = self._lender.object_folders
        for name in sorted(submodules):
            path = os.path.join(self.path, name)
            if trees.stays_inside(path, self.path):
                lender = Lender(os.path.join(self._lender.top, name))
                index = self._index.with_name(f"index-{file_name_for(name)}")
                trees.remove(path)
                borrowed += Checkout(lender, path, index).reset(submodules[name], {})
        return borrowed

    def _reuse(self, commit: str) -> bool:
        """Rewrite only the files that differ. False if it must be made anew."""
        if not (self._index.exists() and os.path.isdir(self.path)):
            return False
        trees.remove(os.path.join(self.path, ".git"))
        try:
            self.git.run("read-tree", "--reset", "-u", commit)
            self.git.run("clean", "-ffdxq")
        except ForemanError:
            return False
        return True

    def _write_repository(self, commit: str) -> None:
        """Write what `git init` and a fetch would, without starting either."""
        lender = self._lender
        repository = trees.make_room(self.path, ".git")
        for folder in ("objects/info", "refs"):
            (repository / folder).mkdir(parents=True)
        contents = lender.borrowing_files() | {
            "HEAD": f"{commit}\n",
            "config": lender.config("remote", "user") + format_config(commit),
            "packed-refs": lender.refs,
        }
        for name, text in contents.items():
            (repository / name).write_bytes(os.fsencode(text))
        shutil.copy2(self._index, repository / "index")
