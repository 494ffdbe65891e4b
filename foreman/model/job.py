"""A job's record, and its table of states."""

from typing import Literal, NamedTuple

from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.turn import Status, TurnRecord
from foreman.model.workspace import Workspace, Worktree

# Only a batch's line is ever in one of the first three.
#   queued     it waits for its batch to start its next turn
#   held       the last run of its batch could not start it; `code` and `message` say why
#   withdrawn  the user took it out of the queue
#   open       its latest turn speaks for it, and it takes follow-ups
#   merged     its change is on the user's branch
#   discarded  its change is only under a backup ref
JobState = Literal["queued", "held", "withdrawn", "open", "merged", "discarded"]
JobMove = Literal["start", "enqueue", "dequeue", "hold", "withdraw", "release", "merge", "discard"]

_IDLE: set[JobState] = {"queued", "held", "withdrawn"}
_UNFINISHED: set[JobState] = {"open", *_IDLE}

# For each move, the states that allow it and the state that it leads to. Nothing leads out of
# `merged` or `discarded`, because the job's worktree is deleted there. Only a line that is still
# queued can be held or withdrawn: any other has been started, or taken out, by somebody else.
# A withdrawn line starts no turn until its file is run again, or `cancel` could not be trusted.
MOVES: dict[JobMove, tuple[set[JobState], JobState]] = {
    "start": ({"open", "queued", "held"}, "open"),
    "enqueue": (_UNFINISHED, "queued"),
    "dequeue": ({"queued"}, "open"),
    "hold": ({"queued"}, "held"),
    "withdraw": ({"queued"}, "withdrawn"),
    "release": (_IDLE, "open"),
    "merge": (_UNFINISHED, "merged"),
    "discard": (_UNFINISHED, "discarded"),
}


class Job(NamedTuple):
    """A first turn and its follow-ups, or a batch line that will have them."""

    id: str
    name: str  # what people call it: its --name, or one made from its task
    key: str | None = None  # the name under which a repeated dispatch finds it
    folder: str = ""  # where it was dispatched from
    summary: str = ""
    state: JobState = "open"
    created: float = 0.0
    updated: float = 0.0
    workspace: Workspace | None = None
    # The rest is set for a batch's line only.
    batch: str | None = None
    line: int | None = None
    line_key: str | None = None
    code: str | None = None
    message: str | None = None
    fingerprint: str | None = None
    options: Assignment = NO_OPTIONS  # with its task

    def can(self, move: JobMove) -> bool:
        allowed_from, _ = MOVES[move]
        return self.state in allowed_from

    def after(self, move: JobMove) -> "Job":
        """Return the job after a move. One that its state does not allow changes nothing."""
        if not self.can(move):
            return self
        _, state = MOVES[move]
        return self._replace(state=state)

    @property
    def is_finished(self) -> bool:
        """Whether it has been merged or discarded."""
        return self.state not in _UNFINISHED

    @property
    def is_idle_line(self) -> bool:
        """Whether it is queued, held or withdrawn."""
        return self.state in _IDLE

    @property
    def worktree(self) -> Worktree | None:
        """Its worktree, also once that has been merged or discarded."""
        if isinstance(self.workspace, Worktree):
            return self.workspace
        return None

    @property
    def home(self) -> str:
        """A folder of the repository that has its name. Its own may be gone with a checkout."""
        if self.worktree:
            return self.worktree.repository
        return self.folder

    @property
    def open_worktree(self) -> Worktree | None:
        """Its worktree, until that is merged or discarded."""
        if self.is_finished:
            return None
        return self.worktree


class IdleLine(NamedTuple):
    """A batch line that no turn speaks for, because it is queued, held or withdrawn."""

    job: Job
    earlier_turn: TurnRecord | None  # the last that it had, which is settled

    @property
    def id(self) -> str:
        """The id that stands for it. A job's first turn takes the job's own."""
        if self.earlier_turn:
            return self.earlier_turn.id
        return self.job.id

    @property
    def status(self) -> Status:
        if self.job.state == "queued":
            return "queued"
        if self.job.code == "cancelled":
            return "cancelled"
        return "refused"

    @property
    def sent(self) -> bool:
        return self.earlier_turn is not None and bool(self.earlier_turn.sent)

    @property
    def settled(self) -> bool:
        return self.job.state != "queued"
