"""Seating each role on the eligible worker kind with the most headroom."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from foreman import config as configuration
from foreman.agy import labels
from foreman.agy.machine import Machine
from foreman.capacity import host, proposals
from foreman.capacity import snapshot as snapshots
from foreman.capacity.measure import measure
from foreman.capacity.planner import Planner
from foreman.capacity.records import Plan
from foreman.capacity.round_context import context_of, read_contexts
from foreman.config import Config
from foreman.errors import ForemanError, usage_error
from foreman.model.values import Location
from foreman.rounds import Seat, base_role, choose_seat
from foreman.system import paths


def plan(
    roles: Sequence[str],
    *,
    config: Location | None = None,
    snapshot: Location | None = None,
    rounds: Mapping[str, str] | None = None,
    fix_round: int | None = None,
    round_context: Location | None = None,
    exclude: Mapping[str, Sequence[str]] | None = None,
) -> Plan:
    """Seat each role on the worker kind with the most headroom. The costliest role chooses first.

    Args:
        roles: The roles to seat.
        config: The config to use in place of the usual one.
        snapshot: All providers' quota, or the host foreman's state. Default: its newest snapshot,
            with agy measured afresh where that is stale.
        rounds: By role, a round other than its default.
        fix_round: Which fix round this is, from 1.
        round_context: A file of risk evidence, keyed by role.
        exclude: By role, the worker kinds that may not take it.
    """
    loaded, rounds, exclude = configuration.load(config), rounds or {}, exclude or {}
    roles = roles.split(",") if isinstance(roles, str) else roles
    _check_names(roles, rounds, exclude, loaded.config)
    contexts = read_contexts(Path(round_context)) if round_context else {}

    def seat_of(role: str) -> Seat:
        if role == "judge":
            return Seat(role, "judge", "judge")
        asked = rounds.get(role) or rounds.get(base_role(role))
        return choose_seat(role, asked, fix_round, context_of(role, contexts).risk)

    seats = list(map(seat_of, roles))
    host.refuse_under_hold()
    measured = snapshots.read(Path(snapshot))[1] if snapshot else _current(loaded.config, config)
    settings, admitted = loaded.config, set(labels.admitted())
    if not paths.config_in_use(config):  # `run` chooses from the catalog too, and admits its choice
        settings = configuration.parse(proposals.propose(Machine().models()), loaded.path)
        admitted |= {row.tier.slug for row in settings.agy_kinds[0].tiers.values()}
    planner, seated = Planner(settings, measured, admitted), {}
    for seat in sorted(seats, key=lambda seat: -planner.cost(seat.role)):
        barred = [*exclude.get(seat.role, ()), *exclude.get(seat.role.partition("#")[0], ())]
        seated[seat.role] = planner.seat(seat, barred)
    return Plan(
        measured_at=measured.measured_at if measured else None,
        stale=[name for name in measured.agents if not measured.is_fresh(name)] if measured else [],
        seats=[seated[role] for role in roles],
        unseated=[role for role in roles if seated[role]["worker_kind"] is None],
    )


def _check_names(
    roles: Sequence[str],
    rounds: Mapping[str, str],
    exclude: Mapping[str, Sequence[str]],
    config: Config,
) -> None:
    if not roles or len(set(roles)) < len(roles):
        raise usage_error("Name each role once.", "For two seats, write reviewer#api,reviewer#ui.")
    if stray := sorted({*rounds, *exclude} - {*roles, *(role.partition("#")[0] for role in roles)}):
        raise usage_error(f"{', '.join(stray)} is not among the roles.")
    names = {kind.name for kind in config.worker_kinds}
    if stray := sorted({name for listed in exclude.values() for name in listed} - names):
        known = ", ".join(sorted(names))
        raise usage_error(f"{', '.join(stray)} is not a worker kind.", f"The config has {known}.")
    if unplanned := {"foreman", "observer"} & set(roles):
        detail = f"The {unplanned.pop()} is never planned onto a worker."
        raise ForemanError("tier_refused", detail, "")


def _current(config: Config, path: Location | None) -> snapshots.Snapshot | None:
    """Give the host's newest snapshot of other providers, with our own reading of agy."""
    theirs = snapshots.newest_of_host()
    if not config.agy_kinds:
        return theirs
    ours = snapshots.Snapshot.model_validate(measure(config=path, retry_failed=True))
    return theirs.updated_by(ours) if theirs else ours
