"""Choosing the worker kind for one role at a time."""

from collections.abc import Sequence
from typing import Any, cast

from foreman.capacity import host, pace
from foreman.capacity import snapshot as snapshots
from foreman.capacity.records import Candidate, QuotaRecord, Seating
from foreman.config import AGY, Config, Row, WorkerKind
from foreman.rounds import JUDGMENT_ROUNDS, Seat
from foreman.tiers import Tier

# These are the host foreman's own figures.
_COSTS = {"developer": 12, "tester": 10, "reviewer": 5, "judge": 15, "architect": 10, "critic": 5}
_COSTS |= {"lead": 12, "investigator": 10}
_USUAL_COST = 8
_PRESSURE_PCT = 20.0
_TOP_MODELS = {
    "claude": ("opus-5", "claude-opus-5", "claude-opus-5-5"),
    "codex": ("gpt-5.6-sol",),
    "grok": ("grok-4.6",),
}


def _for_high_risk(kind: WorkerKind, name: str, row: Row) -> tuple[str, str | None]:
    """Give the row and the effort that high-risk work takes on another provider."""
    if row.model not in _TOP_MODELS.get(kind.kind, ()) and name not in JUDGMENT_ROUNDS:
        name = "review"
    effort = kind.tiers[name].effort if name in kind.tiers else None
    return name, effort if kind.kind == "grok" or effort == "max" else "xhigh"


class Planner:
    def __init__(
        self, config: Config, snapshot: snapshots.Snapshot | None, admitted: set[str]
    ) -> None:
        self._config = config
        self._admitted = admitted
        self._readings: dict[str, snapshots.Reading] = {}
        self._measured: dict[str, float] = {}
        for kind in config.worker_kinds:
            reading = snapshot.agents.get(kind.name) if snapshot else None
            if reading and reading.kind in ("", kind.kind) and reading.headroom is not None:
                self._readings[kind.name], self._measured[kind.name] = reading, reading.headroom
        self._spent = dict.fromkeys((kind.pool for kind in config.worker_kinds), 0.0)

    def cost(self, role: str) -> float:
        base = role.partition("#")[0]
        return self._config.role_costs.get(base, _COSTS.get(base, _USUAL_COST))

    def _headroom(self, kind: WorkerKind) -> float | None:
        """The least that the kind's window group measured, less the seats charged to it."""
        pool = [one.name for one in self._config.worker_kinds if one.pool == kind.pool]
        known = [self._measured[name] for name in pool if name in self._measured]
        return min(known) - self._spent[kind.pool] if known else None

    def _tier(self, kind: WorkerKind, seat: Seat) -> dict[str, Any] | None:
        if seat.role == "judge":
            judge = self._config.judge or {}
            pinned = judge.get("worker_kind") == kind.name
            return {"model": judge.get("model"), "effort": judge.get("effort")} if pinned else None
        if not (row := kind.tiers.get(seat.row)):
            return None
        usual = seat.row, row.effort
        raised = _for_high_risk(kind, seat.row, row) if seat.high_risk else usual
        pressed = self._measured.get(kind.name, 100) <= _PRESSURE_PCT
        de_escalated = raised != usual and pressed and seat.row not in JUDGMENT_ROUNDS
        name, effort = usual if de_escalated else raised
        if not (row := kind.tiers.get(name)):
            return None
        window = snapshots.billing_window(row)
        return row.model_dump(exclude_none=True) | {
            "effort": effort,
            "tier_row": name,
            "de_escalated": de_escalated,
            "billing_window": window,
            # A discount counts only with evidence of the window that it applies to.
            "effective_multiplier": max(row.multiplier, 1.0 if window == "unknown" else 0),
        }

    def _objection(self, kind: WorkerKind, seat: Seat, tier: dict[str, Any] | None) -> str | None:
        if kind.kind == AGY and seat.agy_objection:
            return seat.agy_objection
        if seat.role == "judge":
            return self._objection_to_judge(kind, tier)
        if tier is None:
            return f"it has no row for {seat.row}"
        pair = Tier(tier["model"], tier["effort"])
        own = self._objection_to_agy(kind, pair) if kind.kind == AGY else None
        return own or host.inadequacy(pair, seat)

    def _objection_to_judge(self, kind: WorkerKind, tier: dict[str, Any] | None) -> str | None:
        if tier is None:
            return "it is not the config's judge"
        headroom = self._headroom(kind)
        if headroom is not None and headroom < self.cost("judge"):
            return f"its headroom is under the judge's cost of {self.cost('judge'):g}"
        return None

    def _objection_to_agy(self, kind: WorkerKind, pair: Tier) -> str | None:
        if pair.slug not in self._admitted:
            return f"{pair.slug} is not admitted; run `agy-foreman capture {pair.flags}`"
        if kind.name not in self._measured:
            return "its quota is unmeasured or unavailable"
        if self._measured[kind.name] > 0:
            return None
        reading = self._readings[kind.name]
        if reading.has_reset:
            return "its quota was spent, and has been reset since; measure again"
        cause = pace.held_at_zero(cast(QuotaRecord, reading.model_dump()))
        return f"its quota is spent: {cause}" if cause else "its quota is spent"

    def _rank(self, kind: WorkerKind) -> tuple[bool, bool, float, str]:
        headroom = self._headroom(kind)
        return self._measured.get(kind.name) == 0, headroom is None, -(headroom or 0), kind.name

    def seat(self, seat: Seat, excluded: Sequence[str]) -> Seating:
        candidates: dict[str, Candidate] = {}
        for kind in self._config.worker_kinds:
            why = self._objection(kind, seat, self._tier(kind, seat))
            if kind.name in excluded:
                why = "excluded for independence"
            headroom = self._headroom(kind)
            candidates[kind.name] = Candidate(
                eligible=why is None, headroom_pct=headroom, reason=why
            )
        eligible = [kind for kind in self._config.worker_kinds if candidates[kind.name]["eligible"]]
        chosen = min(eligible, key=self._rank, default=None)
        if chosen:
            for kind in eligible:
                candidates[kind.name]["reason"] = self._standing(kind, chosen)
            self._spent[chosen.pool] += self.cost(seat.role)
        return Seating(
            role=seat.role,
            round=seat.round,
            cost=self.cost(seat.role),
            worker_kind=chosen.name if chosen else None,
            kind=chosen.kind if chosen else None,
            tier=self._tier(chosen, seat) if chosen else None,
            candidates=candidates,
        )

    def _standing(self, kind: WorkerKind, chosen: WorkerKind) -> str:
        known = self._headroom(kind) is not None
        if kind is chosen:
            return "chosen: most headroom" if known else "chosen, though its headroom is unknown"
        return f"no more headroom than {chosen.name}" if known else "its headroom is unknown"
