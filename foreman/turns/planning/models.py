"""Choosing the model from the account's catalog, and finding its labels. There is no fallback."""

import os
from collections.abc import Mapping

from foreman import tiers
from foreman.agy import labels
from foreman.agy.binary import unlisted_error
from foreman.agy.machine import Machine
from foreman.antigravity_native import releases
from foreman.antigravity_native.labels import footer_spellings
from foreman.antigravity_native.releases import Purpose
from foreman.capacity.profile import purpose_of
from foreman.errors import ForemanError, usage_error
from foreman.model.assignment import AskTier
from foreman.tiers import Tier
from foreman.turns.planning.intent import Intent
from foreman.turns.planning.plan import Model
from foreman.turns.planning.questions import TYPES


def choose_model(intent: Intent, machine: Machine) -> Model:
    """Choose a turn's model. A follow-up must stay on that of its conversation."""
    if intent.command == "ask":
        model = _for_question(intent, machine)
    else:
        model = _for_pane(intent, machine)
    if intent.earlier and intent.conversation and model.label != intent.earlier.label:
        detail = f"This conversation runs on {intent.earlier.label}, not {model.label}."
        advice = "Leave the model out."
        if intent.command == "run":
            advice = "Leave the model out, or add --handover to go on in a new conversation."
        raise usage_error(detail, advice)
    return model._replace(catalog=sorted(machine.remembered_models()))


def remap_variable(tier: AskTier) -> str:
    """Return the environment variable that can give a tier another model."""
    return "AGY_FOREMAN_TIER_" + tier.upper().replace("-", "_")


def best_for(purpose: Purpose, models: Mapping[str, str], effort: str | None = None) -> str:
    """Return the id of the catalog's best model for a purpose."""
    choice = releases.preferred(models, purpose, effort)
    if not choice:
        raise ForemanError("model_unlisted", "The account lists no model that can be used.")
    return choice


def _recorded_tier(intent: Intent) -> Tier | None:
    """Return the model that our last turn in the resumed conversation asked for."""
    if not intent.earlier or not intent.earlier.turn:
        return None
    turn = intent.earlier.turn
    if not turn.model or turn.conversation != intent.conversation:
        return None
    return Tier(turn.model, turn.effort)


def _for_pane(intent: Intent, machine: Machine) -> Model:
    admitted = labels.admitted()
    tier = intent.tier or _recorded_tier(intent)
    chosen_as = None
    if tier is None and intent.earlier and intent.conversation:
        tier = _find_listed(intent.earlier.label, None, machine).tier
    elif tier is None:
        chosen_as = intent.seat.row if intent.seat else "build"
        tier = _find_preferred(purpose_of(chosen_as), None, machine).tier
    known = admitted.get(tier.slug)
    if known:
        return Model(tier, known.transcript, footers=[known.footer], chosen_as=chosen_as)
    label = _find_listed(tier.slug, None, machine).label
    if intent.tier and machine.asking:
        raise labels.uncaptured_error(tier)
    # Nobody named this model, so nobody could have captured it: this launch does.
    return Model(tier, label, footer_spellings(label), admitted=False, chosen_as=chosen_as)


def _for_question(intent: Intent, machine: Machine) -> Model:
    options = intent.options
    if options.model:
        return _find_listed(options.model, options.effort, machine)
    if intent.earlier and not options.tier:
        return _model_of_conversation(intent, intent.earlier.label, machine)
    tier: AskTier = "flash"
    if options.tier:
        tier = options.tier
    elif options.type:
        tier = TYPES[options.type].tier
    return _for_tier(tier, options.effort, machine)._replace(chosen_as=tier)


def _model_of_conversation(intent: Intent, label: str, machine: Machine) -> Model:
    recorded = _recorded_tier(intent)
    model = _find_listed(recorded.slug if recorded else label, None, machine)
    if machine.asking:
        return model
    return model._replace(label=label)  # a dry run may know no catalog


def _for_tier(tier: AskTier, effort: str | None, machine: Machine) -> Model:
    remapped = os.environ.get(remap_variable(tier))
    if not remapped:
        return _find_preferred(tier, effort, machine)
    if effort:
        remapped = releases.without_effort(remapped)
    return _find_listed(remapped, effort, machine, advice=f"Fix or unset {remap_variable(tier)}.")


def _find_preferred(purpose: Purpose, effort: str | None, machine: Machine) -> Model:
    models = machine.models()
    if not models:  # a dry run that knows no catalog
        return Model(Tier(f"BEST-{purpose.upper()}-MODEL"), "")
    if effort not in (None, *releases.EFFORTS):
        raise usage_error(f"{effort!r} is not an effort.", f"Use {', '.join(releases.EFFORTS)}.")
    slug = best_for(purpose, models, effort)
    if effort and releases.effort_in(slug) != effort:
        raise unlisted_error(f"{releases.without_effort(slug)}-{effort}", models)
    return Model(tiers.listed_tier(slug), models[slug])


def _find_listed(
    wanted: str, effort: str | None, machine: Machine, advice: str | None = None
) -> Model:
    """Find an id or a label in the catalog, asking agy again before refusing it."""
    for fresh in (False, True):
        models = machine.models(fresh=fresh)
        slug = _id_with_label(wanted, models) or wanted
        is_listed = slug in models or f"{slug}-{effort}" in models
        if is_listed or not models:  # a dry run may know no catalog
            tier = tiers.parse_tier(slug, effort) if effort else tiers.listed_tier(slug)
            return Model(tier, models.get(tier.slug) or models.get(slug, slug))
    raise unlisted_error(wanted, models, advice)


def _id_with_label(label: str, models: Mapping[str, str]) -> str | None:
    for id, listed_label in models.items():
        if listed_label.casefold() == label.casefold():
            return id
    return None
