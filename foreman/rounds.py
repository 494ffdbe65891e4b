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
_SPLITTABLE_ROLES = ("reviewer", "tester")  # these may be written as role#part
_FAILED_GATES_FOR_REVIEW = 2
_HIGH_RISK_FLAG_COUNT = 2
_HIGH_RISK_INPUT_BYTES = 250_000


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
    def is_high(self) -> bool:
        has_many_flags = len(set(self.risk_flags)) >= _HIGH_RISK_FLAG_COUNT
        has_large_input = self.input_bytes > _HIGH_RISK_INPUT_BYTES
        return has_many_flags or has_large_input or self.prior_high_miss


class Seat(NamedTuple):
    """A role's round, and the tier row that must fill it; `why` explains a move to another row."""

    role: str
    round: str
    row: str
    why: str = ""
    high_risk: bool = False

    @property
    def agy_objection(self) -> str | None:
        """Why agy may not take this seat, or None if it may."""
        if self.row in JUDGMENT_ROUNDS:
            need = f"{self.role} needs the {self.row} row"
            if self.why:
                need += f" ({self.why})"
            return f"{need}, and agy fills no judgment round"
        if self.high_risk:
            return "the work is high-risk, and agy has no effort step for it"
        return None


def base_role(role: str) -> str:
    """Return a role without its `#part`, or raise if it is unknown or not for agy."""
    base, separator, part = role.partition("#")
    if base in NEVER_AGY:
        raise ForemanError("tier_refused", f"agy is only ever a worker, never the {base}.")
    if separator:
        is_valid = base in _SPLITTABLE_ROLES and re.fullmatch(r"[\w.-]+", part) is not None
    else:
        is_valid = base in ROLE_ROUNDS
    if not is_valid:
        raise usage_error(f"{role!r} is not a role.", f"Use one of {', '.join(ROLE_ROUNDS)}.")
    return base


def choose_seat(role: str, asked: str | None, fix_round: int | None, risk: Risk) -> Seat:
    """Work out a role's round, and the row that must fill it, by the host's rules."""
    base = base_role(role)
    chosen = _choose_round(base, asked, fix_round, risk)
    seat = Seat(role=role, round=chosen, row=chosen, high_risk=risk.is_high)
    if fix_round and fix_round >= FIRST_REVIEWED_FIX:
        return seat._replace(row="review", why=f"fix round {fix_round}")
    if chosen == "build" and risk.failed_gates >= _FAILED_GATES_FOR_REVIEW:
        return seat._replace(row="review", why=f"{risk.failed_gates} failed gates")
    if _is_escalated(base, risk):
        return seat._replace(why="the round context")
    return seat


def _choose_round(base: str, asked: str | None, fix_round: int | None, risk: Risk) -> str:
    """Return the round that was asked for, if it is allowed, or else the role's default."""
    rounds = ROLE_ROUNDS[base]
    if asked and asked not in rounds:
        raise usage_error(f"A {base} has no {asked} round.", f"Use one of {', '.join(rounds)}.")
    if fix_round is not None and fix_round < 1:
        raise usage_error("Fix rounds count from 1.")
    is_escalated = _is_escalated(base, risk)
    if is_escalated and asked == "consultation":
        detail = f"The round context moves this {base} to {rounds[1]}."
        raise usage_error(detail, "Don't ask for consultation.")
    if asked == "mechanical" and not risk.has_oracle:
        raise usage_error("A mechanical round needs an oracle.", "Add one to --round-context.")

    if asked:
        return asked
    if is_escalated:
        return rounds[1]
    if base == "developer" and fix_round:
        return "fix"
    return rounds[0]


def _is_escalated(base: str, risk: Risk) -> bool:
    """Return whether the round context moves a consultation to the role's second round."""
    if base == "investigator":
        return risk.diagnosis_input or risk.prior_high_miss
    if base == "advisor":
        return risk.security_trigger
    return False
