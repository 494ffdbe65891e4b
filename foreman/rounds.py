"""The host foreman's roles and rounds, and which row of a profile must fill each."""

import re
from collections.abc import Collection
from typing import NamedTuple

from foreman.errors import ForemanError, usage_error

JUDGMENT_ROUNDS = (
    "architect",
    "reconciliation",
    "critic",
    "review",
    "hostile_verify",
    "recheck",
    "release_adjudication",
    "lead",
)
# A role's first round is its default.
ROLE_ROUNDS = {
    "developer": ("build", "fix", "mechanical"),
    "tester": ("hostile_verify", "test_plan", "recheck"),
    "reviewer": ("review", "architect", "reconciliation", "critic", "recheck"),
    "release": ("release_mechanics", "release_adjudication"),
    "advisor": ("consultation", "architect"),
    "investigator": ("consultation", "reconciliation"),
    "architect": ("architect", "reconciliation"),
    "critic": ("critic",),
    "lead": ("lead",),
}
ROUNDS = frozenset({"coordination"}.union(*ROLE_ROUNDS.values()))
FIRST_REVIEWED_FIX = 4  # from this fix round on, the work goes to the review row
NEVER_AGY = ("foreman", "judge", "observer")


class Risk(NamedTuple):
    """The parts of a round context that move work to another row."""

    risk_flags: Collection[str] = ()
    input_bytes: int = 0
    failed_gates: int = 0
    prior_high_miss: bool = False
    diagnosis_input: bool = False
    security_trigger: bool = False
    has_oracle: bool = False

    @property
    def high(self) -> bool:
        return len(set(self.risk_flags)) >= 2 or self.input_bytes > 250_000 or self.prior_high_miss


class Seat(NamedTuple):
    """A role's round, and the tier row that must fill it; `why` explains a move to another row."""

    role: str
    round: str
    row: str
    why: str = ""
    high_risk: bool = False

    @property
    def agy_objection(self) -> str | None:
        if self.row in JUDGMENT_ROUNDS:
            moved = f" ({self.why})" if self.why else ""
            return f"{self.role} needs the {self.row} row{moved}, and agy fills no judgment round"
        if self.high_risk:
            return "the work is high-risk, and agy has no effort step for it"
        return None


def base_role(role: str) -> str:
    base, _, part = role.partition("#")
    if base in NEVER_AGY:
        raise ForemanError("tier_refused", f"agy is only ever a worker, never the {base}.")
    sliced = base in ("reviewer", "tester") and re.fullmatch(r"[\w.-]+", part)
    if base not in ROLE_ROUNDS or (role != base and not sliced):
        raise usage_error(f"{role!r} is not a role.", f"Use one of {', '.join(ROLE_ROUNDS)}.")
    return base


def choose_seat(role: str, asked: str | None, fix_round: int | None, risk: Risk) -> Seat:
    """Work out a role's round, and the row that must fill it, by the host's rules."""
    base = base_role(role)
    rounds = ROLE_ROUNDS[base]
    if asked and asked not in rounds:
        raise usage_error(f"A {base} has no {asked} round.", f"Use one of {', '.join(rounds)}.")
    if fix_round is not None and fix_round < 1:
        raise usage_error("Fix rounds count from 1.")
    escalated = {
        "investigator": risk.diagnosis_input or risk.prior_high_miss,
        "advisor": risk.security_trigger,
    }.get(base)
    if escalated and asked == "consultation":
        detail = f"The round context moves this {base} to {rounds[1]}."
        raise usage_error(detail, "Don't ask for consultation.")
    takes_second = escalated or (base == "developer" and fix_round)
    chosen = asked or (rounds[1] if takes_second else rounds[0])
    if chosen == "mechanical" and not risk.has_oracle:
        raise usage_error("A mechanical round needs an oracle.", "Add one to --round-context.")
    if fix_round and fix_round >= FIRST_REVIEWED_FIX:
        return Seat(role, chosen, "review", f"fix round {fix_round}", risk.high)
    if chosen == "build" and risk.failed_gates >= 2:
        return Seat(role, chosen, "review", f"{risk.failed_gates} failed gates", risk.high)
    return Seat(role, chosen, chosen, "the round context" if escalated else "", risk.high)
