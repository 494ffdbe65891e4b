"""Seating each role on the eligible worker kind with the most headroom."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foreman import config as configuration
from foreman import tiers
from foreman.agy import labels
from foreman.capacity import host
from foreman.capacity import snapshot as snapshots
from foreman.capacity.measure import measure
from foreman.capacity.seating import read_risks, seat_for
from foreman.config import AGY, Config, WorkerKind
from foreman.errors import ForemanError, usage_error
from foreman.tiers import Seat

_COSTS = {"developer": 12, "tester": 10, "reviewer": 5, "judge": 15, "architect": 10, "critic": 5}
_COSTS |= {"lead": 12, "investigator": 10}
_USUAL_COST = 8
_PRESSURE_PCT = 20.0


class _Planner:
    def __init__(self, config: Config, snapshot: snapshots.Snapshot | None) -> None:
        self._config = config
        self._admitted = labels.admitted()
        self._measured: dict[str, float] = {}
        for kind in config.worker_kinds:
            reading = snapshot.agents.get(kind.name) if snapshot else None
            if reading and reading.kind == kind.kind and reading.headroom is not None:
                self._measured[kind.name] = reading.headroom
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
        pressed = self._measured.get(kind.name, 100) <= _PRESSURE_PCT
        de_escalated = seat.high_risk and pressed and seat.row not in tiers.JUDGMENT_ROUNDS
        escalated = seat.high_risk and not de_escalated
        name = "review" if escalated and seat.row not in tiers.JUDGMENT_ROUNDS else seat.row
        if not (row := kind.tiers.get(name)):
            return None
        window = snapshots.billing_window(row)
        top_effort = "high" if kind.kind == "grok" else "max" if row.effort == "max" else "xhigh"
        return row.model_dump(exclude_none=True) | {
            "effort": top_effort if escalated else row.effort,
            "tier_row": name,
            "de_escalated": de_escalated,
            "billing_window": window,
            # A discount counts only with evidence of the window that it applies to.
            "effective_multiplier": max(row.multiplier, 1.0 if window == "unknown" else 0),
        }

    def _objection(self, kind: WorkerKind, seat: Seat, tier: dict[str, Any] | None) -> str | None:
        if kind.kind == AGY and seat.agy_objection:
            return seat.agy_objection
        if tier is None:
            return (
                "it is not the config's judge"
                if seat.role == "judge"
                else f"it has no row for {seat.row}"
            )
        pair = tiers.Tier(tier["model"], tier["effort"])
        if kind.kind == AGY:
            if pair.slug not in self._admitted:
                return f"{pair.slug} is not admitted; run `agy-foreman capture {pair.flags}`"
            if kind.name not in self._measured:
                return "its quota is unmeasured or unavailable"
            if self._measured[kind.name] <= 0:
                return "its quota is spent"
        return host.inadequacy(pair, seat)

    def seat(self, seat: Seat, excluded: Sequence[str]) -> dict[str, Any]:
        candidates: dict[str, dict[str, Any]] = {}
        eligible = []
        for kind in self._config.worker_kinds:
            tier, headroom = self._tier(kind, seat), self._headroom(kind)
            why = (
                "excluded for independence"
                if kind.name in excluded
                else self._objection(kind, seat, tier)
            )
            candidates[kind.name] = {
                "eligible": why is None,
                "headroom_pct": headroom,
                "reason": why,
            }
            if why is None:
                spent = self._measured.get(kind.name) == 0
                eligible.append(
                    ((spent, headroom is None, -(headroom or 0), kind.name), kind, tier)
                )
        seated = {"role": seat.role, "round": seat.round, "cost": self.cost(seat.role)}
        if not eligible:
            return seated | {
                "worker_kind": None,
                "kind": None,
                "tier": None,
                "candidates": candidates,
            }
        _, chosen, tier = min(eligible, key=lambda entry: entry[0])
        for _, kind, _ in eligible:
            known = candidates[kind.name]["headroom_pct"] is not None
            if kind is chosen:
                reason = (
                    "chosen: most headroom" if known else "chosen, though its headroom is unknown"
                )
            else:
                reason = (
                    f"no more headroom than {chosen.name}" if known else "its headroom is unknown"
                )
            candidates[kind.name]["reason"] = reason
        self._spent[chosen.pool] += self.cost(seat.role)
        return seated | {
            "worker_kind": chosen.name,
            "kind": chosen.kind,
            "tier": tier,
            "candidates": candidates,
        }


def plan(
    roles: Sequence[str],
    *,
    config: str | Path | None = None,
    snapshot: str | Path | None = None,
    rounds: Mapping[str, str] | None = None,
    fix_round: int | None = None,
    round_context: str | Path | None = None,
    exclude: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, Any]:
    """The costliest role chooses first. Without `snapshot`, a stale agy is measured."""
    loaded, rounds, exclude = configuration.load(config), rounds or {}, exclude or {}
    roles = roles.split(",") if isinstance(roles, str) else roles
    if not roles or len(set(roles)) < len(roles):
        raise usage_error("Name each role once.", "For two seats, write reviewer#api,reviewer#ui.")
    if stray := sorted({*rounds, *exclude} - {*roles, *(role.partition("#")[0] for role in roles)}):
        raise usage_error(f"{', '.join(stray)} is not among the roles.")
    names = {kind.name for kind in loaded.config.worker_kinds}
    if stray := sorted({name for listed in exclude.values() for name in listed} - names):
        raise usage_error(
            f"{', '.join(stray)} is not a worker kind.",
            f"The config has {', '.join(sorted(names))}.",
        )
    if unplanned := {"foreman", "observer"} & set(roles):
        raise ForemanError(
            "tier_refused", f"The {unplanned.pop()} is never planned onto a worker.", ""
        )
    risks = read_risks(Path(round_context) if round_context else None)
    seats = [
        Seat(role, "judge", "judge")
        if role == "judge"
        else seat_for(role, rounds.get(role) or rounds.get(tiers.base_role(role)), fix_round, risks)
        for role in roles
    ]
    host.refuse_under_hold()
    measured = None
    if snapshot:
        measured = snapshots.read(Path(snapshot))[1]
    elif loaded.config.agy_kinds:
        measured = snapshots.Snapshot.model_validate(measure(config=config, retry_failed=True))
    planner = _Planner(loaded.config, measured)
    seated = {
        seat.role: planner.seat(
            seat, [*exclude.get(seat.role, ()), *exclude.get(seat.role.partition("#")[0], ())]
        )
        for seat in sorted(seats, key=lambda seat: -planner.cost(seat.role))
    }
    return {
        "measured_at": measured.measured_at if measured else None,
        "stale": [name for name in measured.agents if not measured.is_fresh(name)]
        if measured
        else [],
        "seats": [seated[role] for role in roles],
        "unseated": [role for role in roles if seated[role]["worker_kind"] is None],
    }
