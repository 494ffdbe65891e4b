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

_LENGTHS = {"5h": 5 * 3600, "daily": 86400, "weekly": 7 * 86400}
_TOO_EARLY = 0.03  # of a window, in which a single request would look like a rush
_LONGEST_BRACKET = 6 * 3600  # over more, the user's own use would drown the jobs'


class Pace(NamedTuple):
    ahead_pct: float  # the share used, less the share of the window that has passed
    runs_out_at: float | None  # None if the reset comes first


class Span(NamedTuple):
    """When one job worked, and on what."""

    began: float
    ended: float
    model: str


class JobCost(TypedDict):
    """An estimate: any other use of the account between two readings is counted too."""

    median_pct: float
    jobs: int


def pace_of(key: str, remaining_pct: float, resets_at: float | None, now: float) -> Pace | None:
    """Compare a window's use with the clock. None where its length or start is unknown."""
    length = _LENGTHS.get(key.rpartition("-")[2])
    if not length or not resets_at:
        return None
    passed = length - (resets_at - now)
    if not length * _TOO_EARLY <= passed <= length:
        return None
    used = 100 - remaining_pct
    runs_out_at = now + remaining_pct * passed / used if used else resets_at
    return Pace(used - 100 * passed / length, runs_out_at if runs_out_at < resets_at else None)


def job_cost(readings: Sequence[Reading], spans: Sequence[Span]) -> JobCost | None:
    """Estimate what a job takes from one window, from readings between which jobs ran whole."""
    began, ended = sorted(one.began for one in spans), sorted(one.ended for one in spans)
    # A reading taken while a job runs holds an unknown part of it.
    at_rest = [
        one for one in readings if bisect_left(began, one.taken) == bisect_right(ended, one.taken)
    ]
    shares: list[float] = []
    for before, after in pairwise(at_rest if spans else ()):
        count = bisect_right(ended, after.taken) - bisect_right(ended, before.taken)
        was_reset = before.resets_at is not None and before.resets_at <= after.taken
        near = after.taken - before.taken <= _LONGEST_BRACKET * max(count, 1)
        if count and near and not was_reset and after.remaining <= before.remaining:
            shares += [(before.remaining - after.remaining) / count] * count
    return (
        JobCost(median_pct=round(statistics.median(shares), 3), jobs=len(shares))
        if shares
        else None
    )


def job_costs(
    by_window: Mapping[str, Sequence[Reading]], spans: Sequence[Span]
) -> dict[str, JobCost]:
    groups = set(map(group_of, by_window))
    group_by_model = {
        model: releases.quota_group(model, groups) for model in {one.model for one in spans}
    }
    costs = {}
    for key, readings in by_window.items():
        drawing = [span for span in spans if group_by_model[span.model] == group_of(key)]
        if cost := job_cost(readings, drawing):
            costs[key] = cost
    return costs


def held_at_zero(record: QuotaRecord) -> str | None:
    """Say which group holds a profile at zero while others have room."""
    lowest: dict[str, float] = {}
    for key, window in (record.get("windows") or {}).items():
        lowest[group_of(key)] = min(window["remaining_pct"], lowest.get(group_of(key), 100))
    spent = [group for group in lowest if lowest[group] <= 0]
    others = [f"{group} has {lowest[group]:.0f}%" for group in lowest if lowest[group] > 0]
    return (
        f"{' and '.join(spent)} holds it at zero, while {', '.join(others)}"
        if spent and others
        else None
    )
