"""Where a job works: in the user's own checkout, or in a worktree."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from foreman.model.details import NOTHING


class InPlace(NamedTuple):
    """A job that works in the user's own checkout. Its fields are stored by name."""

    id: str
    repository: str  # the top of the user's checkout
    base: str = ""  # the tree that its change is counted from
    inside: str = "."  # the folder that it works in, from the top
    submodules: Mapping[str, str] = NOTHING  # by path, the commit that each started from
    latest: str | None = None  # the tree as its last turn left it

    @property
    def top(self) -> str:
        """The top of the checkout that the worker edits."""
        return self.repository


class Worktree(NamedTuple):
    """A job that has a worktree and a branch of its own. Its fields are stored by name."""

    id: str
    repository: str  # the top of the user's checkout
    path: str
    base: str = ""  # the commit that its change is counted from
    branch: str = ""
    inside: str = "."  # the folder that it works in, from the top
    submodules: Mapping[str, str] = NOTHING  # by path, the commit that each started from
    latest: str | None = None  # the tree as its last turn left it
    after: tuple[str, ...] = ()  # the jobs whose changes it started from
    conflicts: tuple[str, ...] = ()  # the files in which `--rebase` left markers
    workers_conflicts: tuple[str, ...] = ()  # those with the worker's own, from before a rebase
    before_setup: str | None = None  # the base without what `--setup` left, if it left anything
    main: str | None = None  # the repository's main checkout, if `repository` is a linked one
    landing: str | None = None  # the commit to which a merge set out to move the user's branch
    landings: Mapping[str, str] = NOTHING  # by each such commit, the job's tree at that time
    final_base: str | None = None  # what its change was counted from when it was backed up
    rebases: int = 0  # how many have taken effect
    built_on: str | None = None  # a digest of the jobs in `after`, as they went into its base
    users_branch: str | None = None  # the ref that the user had checked out at its start
    installed_for: str | None = None  # the commit that the user's dependencies are taken to fit

    @property
    def top(self) -> str:
        """The top of the checkout that the worker edits."""
        return self.path


Workspace = Worktree | InPlace
SaveWorktree = Callable[[Worktree], None]  # stores it as its job's workspace
