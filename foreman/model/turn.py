"""A turn's record, and its table of states."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict, cast

from foreman.errors import EXIT_NEEDS_PERSON, EXIT_UNCONFIRMED, ForemanError
from foreman.model.assignment import NO_OPTIONS, Assignment, Command
from foreman.model.check_spec import CheckSpec, Oracle
from foreman.model.details import NOTHING, Activity, Details, Fate
from foreman.model.expectation import Expectation

Ending = Literal[
    "delivered", "rejected", "blocked", "unconfirmed", "failed", "cancelled", "refused"
]
# While it is under way, a turn is
#   reserved  it has a row and an owner
#   launched  agy runs, and nothing has been typed
#   sending   the request may have gone in
#   accepted  the transcript shows the request
#   waiting   agy shows a dialog, which a person can answer in the pane
#   checking  the delivery is proven, and our checks run
State = Literal["reserved", "launched", "sending", "accepted", "waiting", "checking"] | Ending
Status = Literal[Ending, "running", "queued"]  # as a result shows it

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
    "waiting": {"accepted", "checking", *_SENT_ENDINGS},
    "checking": _SENT_ENDINGS,
    "refused": set(),
    **{ending: set() for ending in _SENT_ENDINGS},
}
UNSETTLED = tuple(state for state, moves in MOVES.items() if moves)

_REJECTIONS = (
    "check_failed",
    "nothing_changed",
    "protected_changed",
    "wrote_outside",
    "check_unrunnable",
)


def ending_for(error: ForemanError | None, sent: bool) -> Ending:
    """Decide how a turn ends, from what stopped it and whether its request went out."""
    if error is None:
        return "delivered"
    if error.code == "cancelled":
        return "cancelled"
    if not sent:
        return "refused"
    if error.code in _REJECTIONS:
        return "rejected"
    if error.exit_status == EXIT_UNCONFIRMED or error.code == "model_substituted":
        return "unconfirmed"
    if error.exit_status == EXIT_NEEDS_PERSON:
        return "blocked"
    return "failed"


class LaunchFacts(TypedDict, total=False):
    """What another process needs in order to take a launch over."""

    id: str
    argv: list[str]
    agy: str
    glyph: str
    pid: int
    pane: dict[str, Any]


class TurnRecord(NamedTuple):
    """One request and its outcome, as the ledger has it."""

    id: str
    kind: Command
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
    # A listing leaves the rest out.
    fingerprint: str = ""
    cancel_asked: bool = False
    report_sha256: str | None = None
    options: Assignment = NO_OPTIONS  # those in effect, without the task
    oracle: Oracle | None = None
    launch: LaunchFacts = cast(LaunchFacts, NOTHING)
    expected: Expectation | None = None  # set once it is sent
    timings: Mapping[str, float] = NOTHING  # when each state was reached
    task: str | None = None  # of a `run` that was sent inline; any other's is in its brief
    sequence: int = 0  # its place among all turns, which the ledger gives it

    @property
    def settled(self) -> bool:
        return self.state not in UNSETTLED

    @property
    def status(self) -> Status:
        if self.settled:
            return cast(Status, self.state)
        if self.state == "waiting":
            return "blocked"
        return "running"

    @property
    def activity(self) -> Activity:
        """The worker's latest step. Before its first, the record's own last change stands in."""
        if "activity" in self.details:
            return self.details["activity"]
        return Activity(at=self.updated, steps=0, last_action=None)

    @property
    def expectation(self) -> Expectation:
        """What the transcript must show. Only a turn that was sent has that."""
        assert self.expected
        return self.expected

    @property
    def check_spec(self) -> CheckSpec:
        return CheckSpec.of(self.options, self.oracle)

    @property
    def is_discarded(self) -> bool:
        """Whether its job has been discarded."""
        return self.job_fate == "discarded"

    @property
    def is_or_may_be_sent(self) -> bool:
        """False only for a turn that ended unsent, which is as if it had never been asked for."""
        return bool(self.sent) or not self.settled
