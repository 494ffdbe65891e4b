"""Checkouts for code that we don't trust. Each is a repository of its own that borrows objects.

Our git never reads that repository, so nothing that is written there can run a program through us.
The user's repository has no record of the checkout, and only its objects need to be visible.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from foreman import credentials, trees
from foreman.errors import ForemanError
from foreman.git.command import Git, common_dir_of, git_dir_of

_SETTINGS = r"^(user\.(name|email)|init\.defaultbranch|core\.hookspath|remote\..*\.url)$"
_SHARED_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_SHA256_DIGITS = 64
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


class Lender:
    """The user's repository, as far as a checkout borrows from it."""

    def __init__(self, top: str) -> None:
        self.top = top
        self.common_dir = common_dir_of(top)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those of git's settings that tests and builds read, without any credential."""
        listing = Git(self.top, guarded=False).attempt("config", "-z", "--get-regexp", _SETTINGS)
        settings = {}
        for entry in listing.out.split("\0")[:-1]:
            key, _, value = entry.partition("\n")
            settings[key] = credentials.without_logins(value)
        return settings

    @cached_property
    def refs(self) -> str:
        listing = ("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED_REFS)
        return Git(self.top).attempt(*listing).out

    def config(self, *sections: str) -> str:
        """Write the settings of these sections as a config file."""
        lines = []
        for key, value in self.settings.items():
            section, _, rest = key.partition(".")
            subsection, _, name = rest.rpartition(".")
            if section not in sections:
                continue
            heading = f"{section} {_quoted(subsection)}" if subsection else section
            lines.append(f"[{heading}]\n{name} = {_quoted(value)}\n")
        return "".join(lines)

    @property
    def object_folders(self) -> list[str]:
        """Its objects, and those that it borrows itself."""
        folders = [os.path.realpath(os.path.join(self.common_dir, "objects"))]
        for folder in folders:
            with suppress(OSError):
                for line in os.fsdecode(Path(folder, "info/alternates").read_bytes()).splitlines():
                    other = os.path.realpath(os.path.join(folder, line))
                    if other not in folders and os.path.isdir(os.path.join(other, "pack")):
                        folders.append(other)
        return folders


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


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
                index = self._index.with_name(f"index-{os.fsencode(name).hex()[-200:]}")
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
        config = lender.config("remote", "user")
        if len(commit) == _SHA256_DIGITS:
            config += "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        contents = {
            "HEAD": f"{commit}\n",
            "config": config,
            "packed-refs": lender.refs,
            "objects/info/alternates": f"{lender.object_folders[0]}\n",
        }
        for name, text in contents.items():
            (repository / name).write_bytes(os.fsencode(text))
        shutil.copy2(self._index, repository / "index")
        with suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(lender.common_dir, "shallow"), repository / "shallow")
