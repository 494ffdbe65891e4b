"""Launching agy up to a proven pane, and no further. Nothing is typed, so no quota is spent."""

import os
import shutil
from tempfile import TemporaryDirectory

from foreman import tiers
from foreman.agy import labels
from foreman.agy.binary import unlisted_error
from foreman.agy.labels import Capture
from foreman.agy.machine import Machine
from foreman.antigravity_native.labels import footer_spellings
from foreman.antigravity_native.prompt import GLYPH
from foreman.capacity.profile import load_profile
from foreman.errors import ForemanError
from foreman.model.assignment import Assignment
from foreman.system.waiting import CancelToken, Limit
from foreman.tiers import Tier
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.planning.intent import new_intent
from foreman.turns.planning.plan import LaunchPlan, Model
from foreman.turns.planning.planner import plan_launch


def capture(
    model: str,
    effort: str | None = None,
    *,
    inherit_auth: bool = False,
    cancel: CancelToken | None = None,
) -> Capture:
    """Admit a model: launch it, and store its labels if its footer agrees with the catalog.

    Args:
        model: The model's id.
        effort: Its effort, if the id has none.
        inherit_auth: Keep the API-key and project variables.
        cancel: Stops the launch.
    """
    tier = tiers.parse_tier(model, effort)
    cancel = cancel or CancelToken()
    machine = Machine(Limit(cancel=cancel), inherit_auth=inherit_auth)
    machine.agy().require_launchable()
    label = _catalog_label(tier, machine)
    wanted = Model(tier, label, footers=footer_spellings(label), admitted=False)
    with TemporaryDirectory(prefix="agy-foreman-") as scratch:
        options = Assignment(
            cwd=os.path.realpath(scratch), trust=True, pane="pty", inherit_auth=inherit_auth
        )
        intent = new_intent("run", options)._replace(tier=tier, glyph=_configured_glyph())
        try_launch(plan_launch(intent, machine, model=wanted), cancel)
    return labels.captures()[tier.slug]


def try_launch(plan: LaunchPlan, cancel: CancelToken) -> LaunchPlan:
    """Prove a pane and close it. Returns the plan at the level that agy granted."""
    driver = PaneDriver()
    try:
        driver.open(plan)
        driver.prove(Limit(cancel=cancel).within(plan.intent.timeout))
    finally:
        driver.close()
        shutil.rmtree(plan.folder, ignore_errors=True)
    return driver.plan


def _catalog_label(tier: Tier, machine: Machine) -> str:
    models = machine.models()
    if tier.slug not in models:
        models = machine.models(fresh=True)
    if tier.slug not in models:
        raise unlisted_error(tier.slug, models)
    return models[tier.slug]


def _configured_glyph() -> str:
    try:
        return load_profile().kind_for("build").glyph
    except ForemanError:  # `init` captures before it replaces a config that is unusable
        return GLYPH
