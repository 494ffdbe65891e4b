"""A checkout of our own, which holds one commit and nothing else."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from foreman.checks.project import Folder
from foreman.checks.ready_folder import GitAccess
from foreman.git.checkouts import Checkout
from foreman.git.lending import Lender
from foreman.model.details import NOTHING
from foreman.system import trees


class Revision(NamedTuple):
    """A commit to check out, with the commits of its submodules."""

    commit: str
    submodules: Mapping[str, str] = NOTHING
    is_users_code: bool = False  # no worker wrote any of it


class CleanCheckout:
    """A folder in our state that can be reset to any revision of the user's repository.

    The baseline, the checks of a change and each install have one. Under `path` lie the files
    (`tree`), git's index of them (`index`), and what commands need beside the files (`aside`).
    """

    def __init__(self, path: Path, lender: Lender) -> None:
        self.path = path
        self.folder = Folder(top=str(path / "tree"), aside=path / "aside")
        self.checkout = Checkout(lender, self.folder.top, path / "index")
        self._lender = lender

    def reset(self, revision: Revision) -> GitAccess:
        """Make it hold exactly this revision, and return what git needs in order to work in it."""
        trees.make_room(self.path, "aside").mkdir()
        borrowed_folders = self.checkout.reset(revision.commit, revision.submodules)
        return GitAccess(
            readable=borrowed_folders,
            hidden=[self._lender.common_dir],
            user_config=self._lender.config("user", "init"),
        )
