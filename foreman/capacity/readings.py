"""Reading the account's quota from agy, with no pane and no model turn, and keeping it."""

import time
from collections.abc import Sequence
from contextlib import suppress

from foreman.agy.machine import Machine
from foreman.antigravity_native import releases, usage
from foreman.antigravity_native.usage_window import Window, group_of
from foreman.capacity.times import timestamp
from foreman.errors import ForemanError
from foreman.ledger.quota import THIS_MACHINE, Reading
from foreman.ledger.store import Ledger

_SECONDS = 45  # one host needed 30


def read_windows(machine: Machine) -> list[Window]:
    machine.agy().require("free usage", "Reading /usage without a model turn")
    output = machine.ask(*usage.ARGUMENTS, "--print-timeout", f"{_SECONDS}s", seconds=_SECONDS + 2)
    if output.exit_status:
        failure = output.failure
        if failure.code == "agy_failed":
            raise ForemanError("quota_unavailable", f"/usage failed: {failure.detail}")
        raise failure
    windows = usage.parse_usage(output.stdout)
    keep(windows)
    return windows


def keep(windows: Sequence[Window], machine: str = THIS_MACHINE) -> None:
    now = time.time()
    readings = [
        Reading(machine, window.key, now, window.remaining_pct, timestamp(window.resets))
        for window in windows
        if window.remaining_pct is not None
    ]
    with suppress(ForemanError), Ledger() as ledger:  # the reading is good without its history
        ledger.quota.add(readings)


def tightest(windows: Sequence[Window], model: str | None) -> Window | None:
    """Find the emptiest window that a model draws on; for no model, the account's emptiest."""
    live = [window for window in windows if window.remaining_pct is not None]
    if model:
        group = releases.quota_group(model, (group_of(window.key) for window in windows))
        live = [window for window in live if group_of(window.key) == group]
    return min(live, key=lambda window: window.remaining_pct or 0, default=None)
