"""The project whose checks run, and the folders that they run in."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.checks import commands
from foreman.system import paths

_DIGEST_CHARACTERS = 16


class Project(NamedTuple):
    """The user's project, as one job sees it."""

    top: str  # the user's checkout, or their folder if it is in no repository
    inside: str = "."  # where the job works, from the top
    commands: Sequence[str] = ()  # its set-up and its checks
    main: str | None = None  # the repository's main checkout, if `top` is a linked one
    in_place: bool = False  # the job works in `top` itself, and has no worktree

    @property
    def checkouts(self) -> list[str]:
        """The user's own copies of the code. A home folder is too broad to count as one."""
        checkouts = []
        for folder in (self.top, self.main):
            if folder and not paths.contains_home(folder):
                checkouts.append(folder)
        return checkouts

    def is_in_checkout(self, path: str) -> bool:
        return is_within_any(path, self.checkouts)

    @property
    def working_folders(self) -> list[str]:
        """The folders of the project in which its commands run, relative to the top."""
        folders = []
        for command in self.commands:
            folder = commands.folder_of(command, self.inside)
            if not folder.startswith(("/", "..")):
                folders.append(folder)
        folders.append(self.inside)
        return list(dict.fromkeys(folders))

    @property
    def shared_state(self) -> Path:
        """The folder for what the project's jobs share. No worker's code may write there."""
        return paths.state_path("projects", short_digest(self.top))


class Folder(NamedTuple):
    """A checkout, and a place beside it for what its commands need outside their tree."""

    top: str
    aside: Path  # holds the private home, caches and copies of environments


def is_within_any(path: str, folders: Iterable[str]) -> bool:
    """Return whether a path is one of the folders, or lies inside one."""
    return any(paths.is_within(path, folder) for folder in folders)


def short_digest(*values: object) -> str:
    """Return a name for a cache folder that is made from the `repr` of these values."""

    digest = files.sha256(os.fsencode(repr(values)))
    return digest[:_DIGEST_CHARACTERS]
