"""Choosing the model from the account's catalog, and finding its labels. There is no fallback."""

import os
from collections.abc import Mapping

from foreman import tiers
from foreman.agy import labels
from foreman.agy.binary import unlisted
from foreman.agy.machine import Machine
from foreman.antigravity_native import releases
from foreman.antigravity_native.labels import footer_spellings
from foreman.antigravity_native.releases import Purpose
from foreman.errors import ForemanError, usage_error
from foreman.model.assignment import AskTier
from foreman.tiers import Tier
from foreman.turns.plan import Intent, Model
from foreman.turns.questions import TYPES


def remap_variable(tier: AskTier) -> str:
    return "AGY_FOREMAN_TIER_" + tier.upper().replace("-", "_")


def best_for(purpose: Purpose, models: Mapping[str, str], effort: str | None = None) -> str:
    if not (choice := releases.preferred(models, purpose, effort)):
        raise ForemanError("model_unlisted", "The account lists no model that can be used.")
    return choice


def choose_model(intent: Intent, machine: Machine) -> Model:
    choose = _for_question if intent.command == "ask" else _for_pane
    model = choose(intent, machine)
    if intent.earlier and intent.conversation and model.label != intent.earlier.label:
        detail = f"This conversation runs on {intent.earlier.label}, not {model.label}."
        advice = "Leave the model out"
        if intent.command == "run":
            advice += ", or add --handover to go on in a new conversation"
        raise usage_error(detail, f"{advice}.")
    return model._replace(catalog=sorted(machine.remembered_models()))


def _conversations_tier(intent: Intent) -> Tier | None:
    turn = intent.earlier.turn if intent.earlier else None
    if turn and turn.model and turn.conversation == intent.conversation:
        return Tier(turn.model, turn.effort)
    return None


def _for_pane(intent: Intent, machine: Machine) -> Model:
    from foreman.capacity.profile import purpose_of

    admitted, row = labels.admitted(), intent.seat.row if intent.seat else "build"
    tier, chosen_as = intent.tier or _conversations_tier(intent), None
    if tier is None and intent.earlier and intent.conversation:
        tier = _listed(intent.earlier.label, None, machine).tier
    elif tier is None:
        tier, chosen_as = _preferred(purpose_of(row), None, machine).tier, row
    if known := admitted.get(tier.slug):
        return Model(tier, known.transcript, [known.footer], chosen_as=chosen_as)
    listed = _listed(tier.slug, None, machine)
    if intent.tier and machine.asking:
        raise labels.uncaptured(tier)
    # Nobody named this model, so nobody could have captured it: this launch does.
    return Model(tier, listed.label, footer_spellings(listed.label), False, chosen_as)


def _for_question(intent: Intent, machine: Machine) -> Model:
    options = intent.options
    if options.model:
        return _listed(options.model, options.effort, machine)
    if intent.earlier and not options.tier:
        tier = _conversations_tier(intent)
        model = _listed(tier.slug if tier else intent.earlier.label, None, machine)
        return model if machine.asking else model._replace(label=intent.earlier.label)
    name = options.tier or (TYPES[options.type].tier if options.type else "flash")
    if not (remapped := os.environ.get(remap_variable(name))):
        return _preferred(name, options.effort, machine)._replace(chosen_as=name)
    if options.effort:
        remapped = releases.without_effort(remapped)
    advice = f"Fix or unset {remap_variable(name)}."
    return _listed(remapped, options.effort, machine, advice)._replace(chosen_as=name)


def _preferred(purpose: Purpose, effort: str | None, machine: Machine) -> Model:
    models = machine.models()
    if not models:  # a dry run that knows no catalog
        return Model(Tier(f"BEST-{purpose.upper()}-MODEL"), "")
    if effort not in (None, *releases.EFFORTS):
        raise usage_error(f"{effort!r} is not an effort.", f"Use {', '.join(releases.EFFORTS)}.")
    slug = best_for(purpose, models, effort)
    if effort and releases.effort_in(slug) != effort:
        raise unlisted(f"{releases.without_effort(slug)}-{effort}", models)
    return Model(tiers.listed_tier(slug), models[slug])


def _listed(wanted: str, effort: str | None, machine: Machine, advice: str | None = None) -> Model:
    """Find an id or a label in the catalog, asking agy again before refusing it."""
    for fresh in (False, True):
        models = machine.models(fresh=fresh)
        slug = next((id for id in models if models[id].casefold() == wanted.casefold()), wanted)
        if slug in models or f"{slug}-{effort}" in models or not models:
            tier = tiers.parse_tier(slug, effort) if effort else tiers.listed_tier(slug)
            return Model(tier, models.get(tier.slug) or models.get(slug, slug))
    raise unlisted(wanted, models, advice)
