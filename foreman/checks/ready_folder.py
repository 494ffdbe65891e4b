"""A checkout that has its dependencies, so that commands can run in it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.checks import commands, relocation, variables
from foreman.checks.ecosystems.base import Dependencies, is_under
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.model.check_spec import Allowances


class GitAccess(NamedTuple):
    """What git needs in order to work in a folder, and what of git's a command must not touch."""

    readable: Sequence[str] = ()
    protected: Sequence[str] = ()
    hidden: Sequence[str] = ()
    user_config: str = ""  # the text of the private home's .gitconfig


class ReadyFolder(NamedTuple):
    """A checkout with its dependencies."""

    project: Project
    folder: Folder
    layout: Layout
    git: GitAccess
    # No worker wrote any of it, so it may have registry tokens and fill the project's caches.
    is_users_code: bool
    dependencies: Sequence[Dependencies] = ()
    users_ignored: Sequence[str] = ()  # what git ignores in the user's checkout

    @property
    def cwd(self) -> str:
        """The folder that its commands start in."""
        return os.path.normpath(os.path.join(self.folder.top, self.project.inside))

    @property
    def home(self) -> Path:
        """The private home folder of its confined commands."""
        return self.folder.aside / "home"

    @property
    def caches(self) -> Path:
        """The folder for download and build caches. Only the user's own code shares one."""
        if self.is_users_code:
            return self.project.shared_state / "caches"
        return self.folder.aside / "caches"

    def repoint_command(self, command: str) -> str:
        """Make a command that calls a program of the user's environment call the copy's."""
        # A new path that needs quoting could break the command's own quoting, so it is left out.
        moved = self.layout.moved_environments
        safe_moves = {old: new for old, new in moved.items() if shlex.quote(new) == new}
        repointed = relocation.Moves(safe_moves).in_text(command)

        working_folder = commands.folder_of(command, self.project.inside)
        for folder, programs in self.layout.programs_by_folder.items():
            if folder != "." and is_under(working_folder, folder):
                return f'PATH={shlex.quote(programs)}:"$PATH"; {repointed}'
        return repointed

    def variables(self, allowances: Allowances) -> dict[str, str]:
        """Return the user's variables, adapted to this folder. Secrets are still among them."""
        return variables.for_folder(self.project, self.folder, self.layout, allowances)
