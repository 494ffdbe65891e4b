"""Keeping requests away from a model whose quota agy has called spent."""

import time
from contextlib import suppress

from foreman.agy.machine import Machine
from foreman.errors import ForemanError
from foreman.ledger.quota import Spent
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.system import durations
from foreman.system.waiting import CancelToken, Limit
from foreman.turns.plan import LaunchPlan

_READING_LASTS = 60  # so that the lines of one batch share a reading


def refuse_if_spent(plan: LaunchPlan, ledger: Ledger, cancel: CancelToken) -> None:
    options, model, now = plan.options, plan.model.tier.slug, time.time()
    if not options.uses_subscription_quota:
        return
    if not (spent := ledger.quota.spent(model, now)):
        return
    if now - spent.checked > _READING_LASTS:
        if _has_room(model, Limit(cancel=cancel).within(plan.intent.timeout)):
            ledger.quota.note_room(spent)
            return
        ledger.quota.note_spent(spent._replace(checked=now))
    until = durations.format_time(spent.resets_at)
    detail = f"agy said that the quota of {model} is spent until {until}."
    advice = "Wait, use another model, or add --ignore-quota."
    raise ForemanError("quota_exhausted", detail, advice, resets_in=spent.resets_at - time.time())


def _has_room(model: str, limit: Limit) -> bool:
    from foreman.capacity import readings  # loads pydantic

    with suppress(ForemanError):
        window = readings.tightest(readings.read_windows(Machine(limit)), model)
        return window is not None and bool(window.remaining_pct)
    return False


def learn_from(record: TurnRecord, ledger: Ledger) -> None:
    """Remember the reset that a settled turn's quota error named."""
    resets_at = record.details.get("resets_at")
    if record.sent and resets_at and record.model and not record.options.inherit_auth:
        with suppress(ForemanError):
            ledger.quota.note_spent(Spent(record.model, resets_at, 0))
