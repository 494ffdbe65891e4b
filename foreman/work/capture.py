"""Admitting a (model, effort) pair by launching it. Nothing is typed, so no quota is spent."""

import os
import shutil
from tempfile import TemporaryDirectory

from foreman import tiers
from foreman.agy import labels
from foreman.agy.binary import Agy, unlisted
from foreman.agy.settings import Settings
from foreman.antigravity_native.catalog import SETTINGS_FLAG, dotted
from foreman.antigravity_native.labels import Labels, footer_spellings
from foreman.errors import ForemanError
from foreman.waiting import CancelToken
from foreman.work.assignment import Assignment, new_id
from foreman.work.launch import Launch
from foreman.work.order import Order
from foreman.work.session import Session
from foreman.work.supervision import prove_pane


def capture(
    model: str, effort: str | None = None, *, cancel: CancelToken | None = None
) -> dict[str, str]:
    """Store the pair's footer and catalog labels if they agree; gives what was stored."""
    tier, agy = tiers.parse_tier(model, effort), Agy.find()
    if tier.slug not in (models := agy.models(fresh=True)):
        raise unlisted(tier.slug, models)
    with TemporaryDirectory(prefix="agy-foreman-") as scratch:
        cwd = os.path.realpath(scratch if agy.version >= SETTINGS_FLAG else _trusted_folder(agy))
        order = Order(Assignment(trust=True, pane="pty"), tier, cwd)
        launch = Launch(new_id())
        try:
            session = Session.start(launch, order, agy)
            footers = footer_spellings(models[tier.slug])
            prove_pane(session, footers, order.timeout, cancel or CancelToken(), follow_up=False)
        finally:
            launch.close()
            shutil.rmtree(launch.folder, ignore_errors=True)
    if warning := session.reading.fallback:
        raise ForemanError("model_substituted", f'agy warned: "{warning}"')
    captured = Labels(session.reading.label or "", models[tier.slug])
    return labels.admit(tier, captured, dotted(agy.version))


def _trusted_folder(agy: Agy) -> str:
    """An agy that can't trust a scratch folder for one launch starts in one it trusts already."""
    folder = next(filter(os.path.isdir, Settings().trusted), "")
    if not folder:
        agy.require(SETTINGS_FLAG, "Trusting a scratch folder", "trust any folder in agy first")
    return folder
