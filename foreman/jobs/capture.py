"""Launching agy up to a proven pane, and no further. Nothing is typed, so no quota is spent."""

import os
import shutil
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

from foreman import tiers
from foreman.agy import labels
from foreman.agy.binary import unlisted
from foreman.agy.labels import Capture
from foreman.agy.machine import Machine
from foreman.antigravity_native.labels import footer_spellings
from foreman.antigravity_native.prompt import GLYPH
from foreman.capacity.profile import load_profile
from foreman.errors import ForemanError
from foreman.jobs.planning.launch import plan_launch
from foreman.model.assignment import Assignment, new_id
from foreman.model.job import Job
from foreman.system.waiting import CancelToken, Limit
from foreman.turns.interactive.pane import WorkerPane
from foreman.turns.plan import Intent, LaunchPlan, Model


def try_launch(plan: LaunchPlan, cancel: CancelToken) -> LaunchPlan:
    """Prove a pane and close it; gives the plan at the level that agy granted."""
    pane = WorkerPane()
    try:
        pane.open(plan)
        pane.prove(time.monotonic() + plan.intent.timeout, cancel)
    finally:
        pane.close()
        shutil.rmtree(plan.folder, ignore_errors=True)
    assert pane.plan
    return pane.plan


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
    tier, cancel = tiers.parse_tier(model, effort), cancel or CancelToken()
    machine = Machine(Limit(cancel=cancel), inherit_auth=inherit_auth)
    machine.agy().require_launchable()
    models = machine.models()
    if tier.slug not in models and tier.slug not in (models := machine.models(fresh=True)):
        raise unlisted(tier.slug, models)
    wanted = Model(tier, models[tier.slug], footer_spellings(models[tier.slug]), admitted=False)
    with TemporaryDirectory(prefix="agy-foreman-") as scratch:
        cwd = os.path.realpath(scratch)
        options = Assignment(trust=True, pane="pty", inherit_auth=inherit_auth)
        id, glyph = new_id(), _configured_glyph()
        intent = Intent(id, "run", options, options, Job(id, id), cwd, tier, glyph=glyph)
        try_launch(plan_launch(intent, machine, wanted), cancel)
    return labels.captures()[tier.slug]


def _configured_glyph() -> str:
    with suppress(ForemanError):  # `init` captures before it replaces a config that is unusable
        return load_profile().kind_for("build").glyph
    return GLYPH
