"""Reading the account's quota from agy, with no pane and no model turn, and storing it."""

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

_USAGE_TIMEOUT = 45  # seconds; one host needed 30
_PROCESS_TIMEOUT = _USAGE_TIMEOUT + 2  # so that agy's own timeout comes first


def read_windows(machine: Machine) -> list[Window]:
    """Ask agy for its quota windows, and add them to the history."""
    machine.agy().require("free usage", "Reading /usage without a model turn")
    output = machine.ask(
        *usage.ARGUMENTS, "--print-timeout", f"{_USAGE_TIMEOUT}s", seconds=_PROCESS_TIMEOUT
    )
    if output.exit_status:
        failure = output.failure
        if failure.code == "agy_failed":
            raise ForemanError("quota_unavailable", f"/usage failed: {failure.detail}")
        raise failure
    windows = usage.parse_usage(output.stdout)
    store(windows)
    return windows


def store(windows: Sequence[Window], machine: str = THIS_MACHINE) -> None:
    """Add the windows that are not disabled to the ledger's history."""
    now = time.time()
    readings = []
    for window in windows:
        if window.remaining_pct is None:
            continue
        reading = Reading(
            machine=machine,
            window=window.key,
            taken=now,
            remaining=window.remaining_pct,
            resets_at=timestamp(window.resets),
        )
        readings.append(reading)
    # The reading is still good if its history can't be written.
    with suppress(ForemanError), Ledger() as ledger:
        ledger.quota.add(readings)


def lowest_window(windows: Sequence[Window], model: str | None) -> Window | None:
    """Return the emptiest window that a model draws on, or for no model the emptiest of all."""
    active = [window for window in windows if window.remaining_pct is not None]
    if model:
        all_groups = [group_of(window.key) for window in windows]
        group = releases.quota_group(model, all_groups)
        active = [window for window in active if group_of(window.key) == group]
    return min(active, key=lambda window: window.remaining_pct or 0, default=None)
