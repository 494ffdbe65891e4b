"""What the ledger stores. The keys of every TypedDict here are part of the stored format."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypedDict, cast

from foreman.antigravity_native.settings import Level

Kind = Literal["run", "ask"]
Ending = Literal[
    "delivered", "rejected", "blocked", "unconfirmed", "failed", "cancelled", "refused"
]
State = (
    Literal["queued", "reserved", "launched", "sending", "accepted", "waiting", "checking"] | Ending
)
Fate = Literal["merged", "discarded"]
Confinement = Literal["bubblewrap", "landlock", "seatbelt", "none"]

_SENT_ENDINGS: set[State] = {
    "delivered",
    "rejected",
    "blocked",
    "unconfirmed",
    "failed",
    "cancelled",
}
# `sending` is on disk before the first byte goes out, and nothing leads back from it, so a
# request is never sent twice. It ends `refused` only when its owner withheld Enter.
MOVES: dict[State, set[State]] = {
    "reserved": {"launched", "refused", "cancelled"},
    "launched": {"sending", "refused", "cancelled"},
    "sending": {"accepted", "waiting", "checking", "refused", *_SENT_ENDINGS},
    "accepted": {"waiting", "checking", *_SENT_ENDINGS},
    "waiting": {"accepted", "checking", *_SENT_ENDINGS},  # a person may answer in the pane
    "checking": _SENT_ENDINGS,
    "refused": set(),
    **{ending: set() for ending in _SENT_ENDINGS},
}
UNSETTLED = tuple(state for state, moves in MOVES.items() if moves)

NOTHING: Mapping[str, Any] = MappingProxyType({})


class CheckOutcome(TypedDict):
    """One run of a check. `exit` is None if it ran out of time."""

    command: str
    exit: int | None
    seconds: float
    tail: str


class FailedCommand(TypedDict):
    command: str
    exit: int


class Activity(TypedDict):
    """When the worker last took a step, how many it has taken, and its latest tool call."""

    at: float
    steps: int
    last_action: str | None


class Progress(TypedDict):
    """How running work stands."""

    seconds: float
    idle_seconds: float
    steps: int
    last_action: str | None


class SubagentUse(TypedDict):
    conversation_id: str
    model: str | None
    usage: dict[str, int] | None


class WorktreeFacts(TypedDict, total=False):
    path: str
    branch: str
    base: str
    repository: str
    diffstat: str | None
    removed: bool


class Details(TypedDict, total=False):
    """The facts of a result that apply only to some work. docs/library.md explains each."""

    job: str
    fate: Fate
    level: Level
    agy: str
    inherited_auth: bool
    paid_credits: bool
    resume: str
    grant: list[str]
    resets_at: float
    worktree: WorktreeFacts
    changed: list[str]
    protected: list[str]
    outside: list[str]
    checks: list[CheckOutcome]
    checked_in: Literal["clean checkout", "place"]
    confinement: Confinement
    left_open: list[str]
    check_allow: list[str]
    fix_round: int
    failed_commands: list[FailedCommand]
    subagents: list[SubagentUse]
    stopped: list[str]
    left: list[str]
    warning: str
    activity: Activity
    progress: Progress
    structured: dict[str, Any]
    tier: str | None
    turns: int
    seconds: float
    thinking_tokens: int | None
    source: dict[str, str | None]
    running: list[str]
    interrupted: bool
    batch: str
    counts: dict[str, int]
    line: int
    earlier: bool
    commit: str
    backup: str


class LaunchFacts(TypedDict, total=False):
    """What another process needs in order to take a launch over."""

    id: str
    argv: list[str]
    agy: str
    glyph: str
    pid: int
    pane: dict[str, Any]


class Record(NamedTuple):
    """One turn."""

    id: str
    kind: Kind
    state: State = "reserved"
    created: float = 0.0
    updated: float = 0.0
    job: str = ""
    started_by: str | None = None  # the turn whose failed checks started this fix round
    side: bool = False  # a question that leaves its job as it is
    name: str | None = None
    summary: str = ""
    cwd: str = ""
    model: str | None = None
    effort: str | None = None
    sent: bool = False
    code: str | None = None
    message: str = ""
    conversation: str | None = None
    footer: str | None = None  # the labels that were seen
    selection: str | None = None
    report: str | None = None
    response: str | None = None
    usage: Mapping[str, int] = NOTHING
    details: Details = cast(Details, NOTHING)
    # These are read from the job's row.
    job_name: str | None = None
    job_key: str | None = None
    job_fate: Fate | None = None
    # A listing stops here.
    fingerprint: str = ""
    cancel_asked: bool = False
    report_sha256: str | None = None
    options: Mapping[str, Any] = NOTHING
    launch: LaunchFacts = cast(LaunchFacts, NOTHING)
    expected: Mapping[str, Any] = NOTHING  # the exact request and what must answer it
    timings: Mapping[str, float] = NOTHING  # when each state was reached

    @property
    def settled(self) -> bool:
        return self.state != "queued" and self.state not in UNSETTLED

    @property
    def counts(self) -> bool:
        """Whether it did anything or still may. A turn that ended unsent is as if never asked."""
        return bool(self.sent) or not self.settled


class Oracle(NamedTuple):
    """What a mechanical round must produce, pinned at dispatch."""

    kind: Literal["digest", "patch", "fixture"]
    sha256: str
    path: str = ""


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
    before_setup: str | None = None  # the base without what `--setup` left, if it left anything
    main: str | None = None  # the repository's main checkout, if `repository` is a linked one
    landing: str | None = None  # the commit to which a merge set out to move the user's branch
    installed_for: str | None = None  # the commit that the user's dependencies are taken to fit

    @property
    def top(self) -> str:
        """The top of the checkout that the worker edits."""
        return self.path


Workspace = Worktree | InPlace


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
    options: Mapping[str, Any] = NOTHING

    @property
    def worktree(self) -> Worktree | None:
        """Its worktree, also once that has been merged or discarded."""
        return self.workspace if isinstance(self.workspace, Worktree) else None

    @property
    def open_worktree(self) -> Worktree | None:
        """Its worktree, until that is merged or discarded."""
        return None if self.fate else self.worktree


class BatchRecord(NamedTuple):
    id: str
    name: str
    source: str
    folder: str
    created: float = 0.0
    settings: Mapping[str, Any] = NOTHING
    asleep_until: float | None = None
    asleep_for: str | None = None
    cancel_asked: bool = False
