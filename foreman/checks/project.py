"""The project whose checks run, and the folders that they run in."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.checks import commands
from foreman.system import paths


class Project(NamedTuple):
    top: str  # the user's checkout, or their folder if it is in no repository
    inside: str = "."  # where the job works, from the top
    commands: Sequence[str] = ()  # its set-up and its checks
    main: str | None = None  # the repository's main checkout, if `top` is a linked one
    in_place: bool = False

    @property
    def checkouts(self) -> list[str]:
        """The user's own copies of the code. A home folder is too broad to count as one."""
        return [top for top in (self.top, self.main) if top and not paths.contains_home(top)]

    def is_in_checkout(self, path: str) -> bool:
        return any(paths.is_within(path, checkout) for checkout in self.checkouts)

    @property
    def working_folders(self) -> list[str]:
        """Where its commands run, from the top."""
        folders = [commands.folder_of(command, self.inside) for command in self.commands]
        inside = [folder for folder in folders if not folder.startswith(("/", ".."))]
        return list(dict.fromkeys([*inside, self.inside]))

    @property
    def shared_state(self) -> Path:
        """Holds what the project's jobs share. No worker's code may write there."""
        return paths.state_path("projects", short_digest(self.top))


class Folder(NamedTuple):
    """A checkout, and a place beside it for what its commands need outside their tree."""

    top: str
    aside: Path


def short_digest(*facts: object) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(repr(facts))).hexdigest()[:16]
