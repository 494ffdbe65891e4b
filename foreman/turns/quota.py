"""Keeping requests away from a model whose quota agy has called spent."""

import time
from contextlib import suppress

from foreman.agy.machine import Machine
from foreman.errors import ForemanError
from foreman.ledger.quota import Spent
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.system import durations
from foreman.system.waiting import CancelToken
from foreman.turns.planning.plan import LaunchPlan
from foreman.turns.planning.planner import machine_for

_READING_SECONDS = 60  # for which a reading holds, so that the lines of one batch share it


def refuse_if_spent(plan: LaunchPlan, ledger: Ledger, cancel: CancelToken) -> None:
    """Raise if the model's quota is known to be spent, and a fresh reading shows no room."""
    if not plan.options.uses_subscription_quota:
        return
    model = plan.model.tier.slug
    now = time.time()
    spent = ledger.quota.spent(model, now)
    if not spent:
        return
    if now - spent.checked > _READING_SECONDS:
        if _has_room(model, machine_for(plan.intent, cancel)):
            ledger.quota.note_room(spent)
            return
        ledger.quota.note_spent(spent._replace(checked=now))
    until = durations.format_time(spent.resets_at)
    detail = f"agy said that the quota of {model} is spent until {until}."
    advice = "Wait, use another model, or add --ignore-quota."
    raise ForemanError("quota_exhausted", detail, advice, resets_in=spent.resets_at - time.time())


def _has_room(model: str, machine: Machine) -> bool:
    from foreman.capacity import readings  # loads pydantic

    try:
        windows = readings.read_windows(machine)
    except ForemanError:
        return False
    window = readings.lowest_window(windows, model)
    return window is not None and bool(window.remaining_pct)


def learn_from(record: TurnRecord, ledger: Ledger) -> None:
    """Remember the reset that a settled turn's quota error named."""
    resets_at = record.details.get("resets_at")
    if not resets_at or not record.model:
        return
    # An unsent turn only repeats what is known, and another account has another quota.
    if not record.sent or record.options.inherit_auth:
        return
    with suppress(ForemanError):
        ledger.quota.note_spent(Spent(record.model, resets_at, checked=0))
