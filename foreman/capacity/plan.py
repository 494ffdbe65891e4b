"""Seating each role on the eligible worker kind with the most headroom."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from foreman import config as configuration
from foreman.agy import labels
from foreman.agy.machine import Machine
from foreman.capacity import host, proposals
from foreman.capacity import snapshot as snapshots
from foreman.capacity.measure import measure
from foreman.capacity.planner import Planner, role_without_suffix
from foreman.capacity.records import Plan, Seating
from foreman.capacity.round_context import RoundContext, context_of, read_contexts
from foreman.capacity.snapshot import QuotaSnapshot
from foreman.config import Config
from foreman.errors import ForemanError, usage_error
from foreman.model.values import Location
from foreman.rounds import Seat, base_role, choose_seat
from foreman.system import paths

_NEVER_PLANNED = ("foreman", "observer")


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
    config_file = configuration.load(config)
    rounds = rounds or {}
    exclude = exclude or {}
    if isinstance(roles, str):
        roles = roles.split(",")
    _check_names(roles, rounds, exclude, config_file.config)

    contexts = {}
    if round_context:
        contexts = read_contexts(Path(round_context))
    seats = [_seat_for(role, rounds, fix_round, contexts) for role in roles]
    host.check_no_open_hold()

    quota: QuotaSnapshot | None
    if snapshot:
        quota = snapshots.read(Path(snapshot))
    else:
        quota = _current_quota(config_file.config, config)

    settings = config_file.config
    admitted = set(labels.admitted())
    if not paths.config_in_use(config):
        # With no config, `run` chooses from the catalog too, and admits its choice.
        settings = configuration.parse(proposals.propose(Machine().models()), config_file.path)
        admitted |= {row.tier.slug for row in settings.agy_kinds[0].tiers.values()}
    seatings = _assign_all(Planner(settings, quota, admitted), seats, exclude)

    measured_at = None
    stale = []
    if quota:
        measured_at = quota.measured_at
        stale = [name for name in quota.agents if not quota.is_fresh(name)]
    return Plan(
        measured_at=measured_at,
        stale=stale,
        seats=[seatings[role] for role in roles],
        unseated=[role for role in roles if seatings[role]["worker_kind"] is None],
    )


def _check_names(
    roles: Sequence[str],
    rounds: Mapping[str, str],
    exclude: Mapping[str, Sequence[str]],
    config: Config,
) -> None:
    """Raise if a role is repeated or can't be planned, or an option names something unknown."""
    if not roles or len(set(roles)) < len(roles):
        raise usage_error("Name each role once.", "For two seats, write reviewer#api,reviewer#ui.")

    known_roles = set(roles) | {role_without_suffix(role) for role in roles}
    unknown_roles = sorted({*rounds, *exclude} - known_roles)
    if unknown_roles:
        raise usage_error(f"{', '.join(unknown_roles)} is not among the roles.")

    known_kinds = {kind.name for kind in config.worker_kinds}
    excluded_kinds: set[str] = set()
    for names in exclude.values():
        excluded_kinds.update(names)
    unknown_kinds = sorted(excluded_kinds - known_kinds)
    if unknown_kinds:
        advice = f"The config has {', '.join(sorted(known_kinds))}."
        raise usage_error(f"{', '.join(unknown_kinds)} is not a worker kind.", advice)

    for role in _NEVER_PLANNED:
        if role in roles:
            raise ForemanError("tier_refused", f"The {role} is never planned onto a worker.", "")


def _seat_for(
    role: str, rounds: Mapping[str, str], fix_round: int | None, contexts: dict[str, RoundContext]
) -> Seat:
    if role == "judge":
        return Seat(role, round="judge", row="judge")
    requested_round = rounds.get(role) or rounds.get(base_role(role))
    return choose_seat(role, requested_round, fix_round, context_of(role, contexts).risk)


def _current_quota(config: Config, config_path: Location | None) -> QuotaSnapshot | None:
    """Return the host's newest snapshot of other providers, with our own reading of agy."""
    host_snapshot = snapshots.read_newest_of_host()
    if not config.agy_kinds:
        return host_snapshot
    own_snapshot = QuotaSnapshot.model_validate(measure(config=config_path, retry_failed=True))
    if host_snapshot is None:
        return own_snapshot
    return host_snapshot.updated_by(own_snapshot)


def _assign_all(
    planner: Planner, seats: Sequence[Seat], exclude: Mapping[str, Sequence[str]]
) -> dict[str, Seating]:
    """Return each role's seating. The costliest role chooses first."""
    seatings = {}
    for seat in sorted(seats, key=lambda seat: planner.cost(seat.role), reverse=True):
        excluded = list(exclude.get(seat.role, ()))
        excluded += exclude.get(role_without_suffix(seat.role), ())
        seatings[seat.role] = planner.assign(seat, excluded)
    return seatings
