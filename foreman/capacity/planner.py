"""Choosing the worker kind for one role at a time, by the host foreman's rules."""

from collections.abc import Collection
from typing import Any, NamedTuple, cast

from foreman.capacity import host, pace
from foreman.capacity.records import Candidate, QuotaRecord, Seating
from foreman.capacity.snapshot import QuotaSnapshot, SnapshotRecord, billing_window
from foreman.config import AGY, Config, WorkerKind
from foreman.rounds import JUDGMENT_ROUNDS, Seat
from foreman.tiers import Tier

# These are the host foreman's own figures. A cost is in points of headroom.
_ROLE_COSTS = {
    "developer": 12,
    "tester": 10,
    "reviewer": 5,
    "judge": 15,
    "architect": 10,
    "critic": 5,
    "lead": 12,
    "investigator": 10,
}
_DEFAULT_ROLE_COST = 8
_LOW_HEADROOM_PCT = 20.0
_TOP_MODELS = {
    "claude": ("opus-5", "claude-opus-5", "claude-opus-5-5"),
    "codex": ("gpt-5.6-sol",),
    "grok": ("grok-4.6",),
}


class _RowChoice(NamedTuple):
    """A row of a worker kind, by name, and the effort to run it with."""

    name: str
    effort: str | None


class Planner:
    """Seats roles one by one, and charges each role's cost to the quota pool that takes it.

    Args:
        config: The worker kinds to choose from.
        snapshot: Their measured quota, if there is any.
        admitted: The ids of the agy models that may be launched.
    """

    def __init__(self, config: Config, snapshot: QuotaSnapshot | None, admitted: set[str]) -> None:
        self._config = config
        self._admitted = admitted
        self._charged_by_pool = {kind.pool: 0.0 for kind in config.worker_kinds}
        # Both are by the kind's name, and hold only the kinds that have a usable measurement.
        self._records: dict[str, SnapshotRecord] = {}
        self._measured_headroom: dict[str, float] = {}
        if snapshot is None:
            return
        for kind in config.worker_kinds:
            record = snapshot.agents.get(kind.name)
            if record is None or record.headroom is None:
                continue
            if record.kind in ("", kind.kind):
                self._records[kind.name] = record
                self._measured_headroom[kind.name] = record.headroom

    def cost(self, role: str) -> float:
        """Return how many points of headroom a role is expected to use."""
        name = role_without_suffix(role)
        default = _ROLE_COSTS.get(name, _DEFAULT_ROLE_COST)
        return self._config.role_costs.get(name, default)

    def assign(self, seat: Seat, excluded: Collection[str]) -> Seating:
        """Choose the eligible worker kind with the most headroom, and say why not the others."""
        kinds = self._config.worker_kinds
        candidates = {kind.name: self._candidate(kind, seat, excluded) for kind in kinds}
        seating = Seating(
            role=seat.role,
            round=seat.round,
            cost=self.cost(seat.role),
            worker_kind=None,
            kind=None,
            tier=None,
            candidates=candidates,
        )
        eligible = [kind for kind in kinds if candidates[kind.name]["eligible"]]
        if not eligible:
            return seating

        chosen = min(eligible, key=self._rank)
        for kind in eligible:
            candidates[kind.name]["reason"] = self._explain_choice(kind, chosen)
        self._charged_by_pool[chosen.pool] += self.cost(seat.role)
        seating["worker_kind"] = chosen.name
        seating["kind"] = chosen.kind
        seating["tier"] = self._tier(chosen, seat)
        return seating

    def _candidate(self, kind: WorkerKind, seat: Seat, excluded: Collection[str]) -> Candidate:
        reason = self._why_ineligible(kind, seat)
        if kind.name in excluded:
            reason = "excluded for independence"
        return Candidate(eligible=reason is None, headroom_pct=self._headroom(kind), reason=reason)

    def _headroom(self, kind: WorkerKind) -> float | None:
        """Return the lowest headroom measured in the kind's pool, less the roles charged to it."""
        measured = []
        for other in self._config.worker_kinds:
            if other.pool == kind.pool and other.name in self._measured_headroom:
                measured.append(self._measured_headroom[other.name])
        if not measured:
            return None
        return min(measured) - self._charged_by_pool[kind.pool]

    def _rank(self, kind: WorkerKind) -> tuple[bool, bool, float, str]:
        """Return a sort key: most headroom first, then unknown headroom, then spent quota."""
        is_spent = self._measured_headroom.get(kind.name) == 0
        headroom = self._headroom(kind)
        return is_spent, headroom is None, -(headroom or 0), kind.name

    def _explain_choice(self, kind: WorkerKind, chosen: WorkerKind) -> str:
        is_measured = self._headroom(kind) is not None
        if kind is chosen:
            if is_measured:
                return "chosen: most headroom"
            return "chosen, though its headroom is unknown"
        if is_measured:
            return f"no more headroom than {chosen.name}"
        return "its headroom is unknown"

    def _tier(self, kind: WorkerKind, seat: Seat) -> dict[str, Any] | None:
        """Return the plan's `tier` object for this kind in this seat, or None if it has no row."""
        if seat.role == "judge":
            return self._judge_tier(kind)
        if seat.row not in kind.tiers:
            return None

        usual = _RowChoice(seat.row, kind.tiers[seat.row].effort)
        choice = usual
        if seat.high_risk:
            choice = _escalate(kind, seat.row)
        is_low = self._measured_headroom.get(kind.name, 100) <= _LOW_HEADROOM_PCT
        de_escalated = choice != usual and is_low and seat.row not in JUDGMENT_ROUNDS
        if de_escalated:
            choice = usual

        row = kind.tiers.get(choice.name)
        if row is None:
            return None
        window = billing_window(row)
        multiplier = row.multiplier
        if window == "unknown":
            # A discount counts only with evidence of the window that it applies to.
            multiplier = max(multiplier, 1.0)
        return row.model_dump(exclude_none=True) | {
            "effort": choice.effort,
            "tier_row": choice.name,
            "de_escalated": de_escalated,
            "billing_window": window,
            "effective_multiplier": multiplier,
        }

    def _judge_tier(self, kind: WorkerKind) -> dict[str, Any] | None:
        judge = self._config.judge or {}
        if judge.get("worker_kind") != kind.name:
            return None
        return {"model": judge.get("model"), "effort": judge.get("effort")}

    def _why_ineligible(self, kind: WorkerKind, seat: Seat) -> str | None:
        if kind.kind == AGY and seat.agy_objection:
            return seat.agy_objection
        if seat.role == "judge":
            return self._why_not_judge(kind)
        row = self._tier(kind, seat)
        if row is None:
            return f"it has no row for {seat.row}"
        tier = Tier(row["model"], row["effort"])
        if kind.kind == AGY:
            reason = self._why_agy_is_unavailable(kind, tier)
            if reason:
                return reason
        return host.disqualification(tier, seat)

    def _why_not_judge(self, kind: WorkerKind) -> str | None:
        if self._judge_tier(kind) is None:
            return "it is not the config's judge"
        headroom = self._headroom(kind)
        cost = self.cost("judge")
        if headroom is not None and headroom < cost:
            return f"its headroom is under the judge's cost of {cost:g}"
        return None

    def _why_agy_is_unavailable(self, kind: WorkerKind, tier: Tier) -> str | None:
        if tier.slug not in self._admitted:
            return f"{tier.slug} is not admitted; run `agy-foreman capture {tier.flags}`"
        if kind.name not in self._measured_headroom:
            return "its quota is unmeasured or unavailable"
        if self._measured_headroom[kind.name] > 0:
            return None
        record = self._records[kind.name]
        if record.has_reset:
            return "its quota was spent, and has been reset since; measure again"
        cause = pace.explain_zero_headroom(cast(QuotaRecord, record.model_dump()))
        if cause:
            return f"its quota is spent: {cause}"
        return "its quota is spent"


def _escalate(kind: WorkerKind, row_name: str) -> _RowChoice:
    """Return the row and the effort that high-risk work takes on a provider other than agy."""
    has_top_model = kind.tiers[row_name].model in _TOP_MODELS.get(kind.kind, ())
    if not has_top_model and row_name not in JUDGMENT_ROUNDS:
        row_name = "review"
    effort = None
    if row_name in kind.tiers:
        effort = kind.tiers[row_name].effort
    if kind.kind != "grok" and effort != "max":
        effort = "xhigh"
    return _RowChoice(row_name, effort)


def role_without_suffix(role: str) -> str:
    """Return `reviewer` for `reviewer#api`. Unlike `rounds.base_role`, it accepts any role."""
    name, _, _ = role.partition("#")
    return name
