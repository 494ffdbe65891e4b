"""The stored quota readings, with the jobs that ran between them."""

from typing import NamedTuple

from foreman.capacity import pace
from foreman.capacity.pace import JobCost, JobSpan
from foreman.ledger.quota import THIS_MACHINE, Reading
from foreman.ledger.store import Ledger


class QuotaHistory(NamedTuple):
    """Each quota window's readings, oldest first, and when each job ran."""

    by_window: dict[str, list[Reading]]
    spans: list[JobSpan]

    @property
    def job_costs(self) -> dict[str, JobCost]:
        """What a job typically uses of each window, where that can be estimated."""
        return pace.job_costs(self.by_window, self.spans)


def quota_history(machine: str = THIS_MACHINE, since: float = 0) -> QuotaHistory:
    """Read the quota's stored readings, by window, and when jobs ran. agy is not asked.

    Args:
        machine: The ssh target that was measured. Default: this machine.
        since: The earliest moment, in seconds since 1970.
    """
    spans = []
    with Ledger() as ledger:
        readings = ledger.quota.readings(machine, since)
        if machine == THIS_MACHINE:
            spans = [JobSpan(*row) for row in ledger.turns.job_spans(since)]
    by_window: dict[str, list[Reading]] = {}
    for reading in readings:
        by_window.setdefault(reading.window, []).append(reading)
    return QuotaHistory(by_window, spans)
