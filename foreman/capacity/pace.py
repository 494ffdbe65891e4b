"""What the readings say over time: the pace of use, and what a job typically costs."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypedDict

from foreman.antigravity_native import releases
from foreman.antigravity_native.usage_window import group_of
from foreman.capacity.records import QuotaRecord
from foreman.ledger.quota import Reading

_HOUR = 3600
_DAY = 24 * _HOUR
# By the last word of a window's key.
_WINDOW_SECONDS = {"5h": 5 * _HOUR, "daily": _DAY, "weekly": 7 * _DAY}
# Earlier in a window than this, a single request would look like a rush.
_MIN_ELAPSED_SHARE = 0.03
# Between readings that are further apart, the user's own use would drown out the jobs'.
_MAX_SECONDS_PER_JOB = 6 * _HOUR


class Pace(NamedTuple):
    """How a window's use compares with the clock."""

    ahead_pct: float  # the share used, less the share of the window that has passed
    runs_out_at: float | None  # None if the reset comes first


class JobSpan(NamedTuple):
    """When one job ran, and on which model."""

    began: float
    ended: float
    model: str


class JobCost(TypedDict):
    """An estimate: any other use of the account between two readings is counted too."""

    median_pct: float
    jobs: int


def pace_of(key: str, remaining_pct: float, resets_at: float | None, now: float) -> Pace | None:
    """Compare a window's use with the clock. Return None if its length or start is unknown."""
    _, _, period = key.rpartition("-")
    length = _WINDOW_SECONDS.get(period)
    if not length or not resets_at:
        return None
    elapsed = length - (resets_at - now)
    if not length * _MIN_ELAPSED_SHARE <= elapsed <= length:
        return None
    used_pct = 100 - remaining_pct
    ahead_pct = used_pct - 100 * elapsed / length
    if used_pct:
        runs_out_at = now + remaining_pct * elapsed / used_pct
        if runs_out_at < resets_at:
            return Pace(ahead_pct, runs_out_at)
    return Pace(ahead_pct, runs_out_at=None)


def job_costs(
    by_window: Mapping[str, Sequence[Reading]], spans: Sequence[JobSpan]
) -> dict[str, JobCost]:
    """Estimate what a job uses of each window, from the jobs whose model draws on it."""
    groups = {group_of(key) for key in by_window}
    models = {span.model for span in spans}
    group_by_model = {model: releases.quota_group(model, groups) for model in models}
    costs = {}
    for key, readings in by_window.items():
        group = group_of(key)
        spans_in_group = [span for span in spans if group_by_model[span.model] == group]
        cost = _job_cost(readings, spans_in_group)
        if cost:
            costs[key] = cost
    return costs


def _job_cost(readings: Sequence[Reading], spans: Sequence[JobSpan]) -> JobCost | None:
    """Estimate what a job uses of one window, from pairs of readings with whole jobs between."""
    if not spans:
        return None
    starts = sorted(span.began for span in spans)
    ends = sorted(span.ended for span in spans)

    # A reading taken while a job runs includes an unknown part of that job.
    idle_readings = []
    for reading in readings:
        jobs_started = bisect_left(starts, reading.taken)
        jobs_ended = bisect_right(ends, reading.taken)
        if jobs_started == jobs_ended:
            idle_readings.append(reading)

    cost_of_each_job: list[float] = []
    for before, after in pairwise(idle_readings):
        job_count = bisect_right(ends, after.taken) - bisect_right(ends, before.taken)
        if job_count and _are_comparable(before, after, job_count):
            average = (before.remaining - after.remaining) / job_count
            cost_of_each_job += [average] * job_count
    if not cost_of_each_job:
        return None
    median = statistics.median(cost_of_each_job)
    return JobCost(median_pct=round(median, 3), jobs=len(cost_of_each_job))


def _are_comparable(before: Reading, after: Reading, job_count: int) -> bool:
    """Return whether the drop between two readings can be put down to the jobs between them."""
    if before.resets_at is not None and before.resets_at <= after.taken:
        return False
    if after.taken - before.taken > _MAX_SECONDS_PER_JOB * job_count:
        return False
    return after.remaining <= before.remaining


def explain_zero_headroom(record: QuotaRecord) -> str | None:
    """Say which quota groups are spent while others have room. Return None if that isn't so."""
    windows = record.get("windows") or {}
    lowest_by_group: dict[str, float] = {}
    for key, window in windows.items():
        group = group_of(key)
        lowest_by_group[group] = min(window["remaining_pct"], lowest_by_group.get(group, 100))
    spent = []
    with_room = []
    for group, remaining_pct in lowest_by_group.items():
        if remaining_pct <= 0:
            spent.append(group)
        elif remaining_pct > 0:  # NaN is neither
            with_room.append(f"{group} has {remaining_pct:.0f}%")
    if not spent or not with_room:
        return None
    return f"{' and '.join(spent)} holds it at zero, while {', '.join(with_room)}"
