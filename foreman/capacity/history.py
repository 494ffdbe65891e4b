"""The stored readings, with the jobs that ran among them."""

from itertools import groupby
from typing import NamedTuple

from foreman.capacity import pace
from foreman.capacity.pace import JobCost, Span
from foreman.ledger.quota import THIS_MACHINE, Reading
from foreman.ledger.store import Ledger


class QuotaHistory(NamedTuple):
    by_window: dict[str, list[Reading]]
    spans: list[Span]

    @property
    def job_costs(self) -> dict[str, JobCost]:
        return pace.job_costs(self.by_window, self.spans)


def quota_history(machine: str = THIS_MACHINE, since: float = 0) -> QuotaHistory:
    """Read the quota's stored readings, by window, and when jobs ran. agy is not asked.

    Args:
        machine: The ssh target that was measured. Default: this machine.
        since: The earliest moment, in seconds since 1970.
    """
    with Ledger() as ledger:
        readings = ledger.quota.readings(machine, since)
        worked = ledger.turns.job_spans(since) if machine == THIS_MACHINE else []
    by_window = {key: list(group) for key, group in groupby(readings, lambda one: one.window)}
    return QuotaHistory(by_window, [Span(*facts) for facts in worked])
