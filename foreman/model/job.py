"""A job's record."""

from typing import Literal, NamedTuple

from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.details import Fate
from foreman.model.workspace import Workspace, Worktree


class Job(NamedTuple):
    """A first turn and its follow-ups, or a batch line that will have them."""

    id: str
    name: str  # what people call it: its --name, or one made from its task
    key: str | None = None  # the name under which a repeated dispatch finds it
    folder: str = ""  # where it was dispatched from
    summary: str = ""
    created: float = 0.0
    updated: float = 0.0
    workspace: Workspace | None = None
    fate: Fate | None = None
    batch: str | None = None
    line: int | None = None
    line_key: str | None = None
    # How a line stands while no turn speaks for it: queued, or ended without one.
    queue: Literal["queued", "refused", "cancelled"] | None = None
    code: str | None = None
    message: str | None = None
    fingerprint: str | None = None
    options: Assignment = NO_OPTIONS  # a batch line's, with its task

    @property
    def worktree(self) -> Worktree | None:
        """Its worktree, also once that has been merged or discarded."""
        return self.workspace if isinstance(self.workspace, Worktree) else None

    @property
    def open_worktree(self) -> Worktree | None:
        """Its worktree, until that is merged or discarded."""
        return None if self.fate else self.worktree
