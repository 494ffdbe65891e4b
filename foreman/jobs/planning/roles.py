"""Choosing a run's model from the profile, by the host foreman's roles and rounds."""

from dataclasses import replace
from pathlib import Path

from foreman import rounds, tiers
from foreman.capacity import host
from foreman.capacity.profile import load_profile
from foreman.errors import usage_error
from foreman.turns.planning.intent import Intent


def with_profile(intent: Intent, *, remember: bool) -> Intent:
    """Choose the profile's row. A given model stands, and the role's rules still apply to it."""
    options = intent.options
    tier = None
    if options.model:
        tier = tiers.named_tier(options.model, options.effort)
    profile = load_profile(options.config, remember=remember)
    if options.role or options.round or options.fix_round or options.round_context:
        intent = _with_seat(intent)
    row = intent.seat.row if intent.seat else "build"
    kind = profile.kind_for(row)
    if tier is None and intent.conversation is None:
        tier = profile.tier_for(row)
    intent = intent._replace(tier=tier, glyph=kind.glyph)
    if not intent.seat:
        return intent
    if tier:
        host.check_seat(intent.seat, tier)
    # Only a role takes the profile's permission switch: a bare run keeps the safe default.
    if kind.skips_permissions and options.yolo is None:
        return intent._replace(options=replace(options, yolo=True))
    return intent


def _with_seat(intent: Intent) -> Intent:
    options = intent.options
    if options.inherit_auth:
        detail = "A role's work is planned on the subscription's quota."
        raise usage_error(detail, "Leave out --role or --inherit-auth.")
    role = options.role or "developer"
    risk = rounds.Risk()
    oracle = None
    if options.round_context:
        from foreman.capacity import round_context  # loads pydantic

        contexts = round_context.read_contexts(Path(options.round_context))
        risk, oracle = round_context.context_of(role, contexts)
    seat = rounds.choose_seat(role, options.round, options.fix_round, risk)
    host.check_seat(seat)
    if seat.round == "mechanical":
        return intent._replace(seat=seat, oracle=oracle)
    return intent._replace(seat=seat)
