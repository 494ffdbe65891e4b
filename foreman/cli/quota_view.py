"""How the quota looks: a bar and a pace for each window, and a chart of its history."""

import time
from collections.abc import Iterator, Mapping, Sequence

from foreman.capacity import pace
from foreman.capacity.history import QuotaHistory
from foreman.capacity.pace import JobCost, Span
from foreman.capacity.records import Measurement, QuotaRecord, WindowRecord
from foreman.ledger.quota import Reading
from foreman.system.durations import format_time
from foreman.system.text import counted

_BAR_CELLS = 20
_ON_PACE = 2  # points
_CHART_ROWS = 5
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARGIN = 7


def quota_lines(measurement: Measurement, costs: Mapping[str, JobCost]) -> Iterator[str]:
    for name, record in measurement["agents"].items():
        if record.get("kind") == "agy":
            yield from _record_lines(name, record, {} if record.get("machine") else costs)


def _record_lines(name: str, record: QuotaRecord, costs: Mapping[str, JobCost]) -> Iterator[str]:
    machine, error = record.get("machine"), record.get("error")
    if machine not in (None, name):
        name = f"{name} on {machine}"
    if error or record.get("headroom_pct") is None:
        yield f"{name}: unavailable. {error['message'] if error else ''}"
        return
    windows, disabled = record.get("windows") or {}, record.get("disabled_windows", [])
    limit = f", limited by {key}" if (key := record.get("limiting_window")) else ""
    yield f"{name}: {record['headroom_pct']:.4g}% headroom{limit}"
    if cause := pace.held_at_zero(record):
        yield f"  {cause}"
    width = max(map(len, [*windows, *disabled]), default=0)
    for key, window in windows.items():
        bar = ("█" * round(window["remaining_pct"] * _BAR_CELLS / 100)).ljust(_BAR_CELLS, "░")
        reset, *remarks = _remarks(key, window, costs.get(key))
        yield f"  {key:{width}}  {bar} {window['remaining_pct']:3.0f}%  {reset}".rstrip()
        yield from (f"      {remark}" for remark in remarks)
    for key in disabled:
        yield f"  {key:{width}}  does not apply now"


def _remarks(key: str, window: WindowRecord, cost: JobCost | None) -> Iterator[str]:
    from foreman.capacity.times import timestamp

    resets_at = timestamp(window.get("resets"))
    yield f"resets {format_time(resets_at)}" if resets_at else ""
    if found := pace.pace_of(key, window["remaining_pct"], resets_at, time.time()):
        yield _pace_text(found, window["remaining_pct"])
    if cost:
        yield cost_text(cost)


def _pace_text(found: pace.Pace, remaining: float) -> str:
    if remaining <= 0:
        return "spent until the reset"
    side = "ahead of" if found.ahead_pct > 0 else "behind"
    use = f"use is {abs(found.ahead_pct):.0f} points {side} the clock"
    if abs(found.ahead_pct) < _ON_PACE:
        use = "use is in step with the clock"
    if found.runs_out_at:
        return f"{use}; at this pace it runs out {format_time(found.runs_out_at)}"
    return f"{use}; at this pace it lasts"


def cost_text(cost: JobCost) -> str:
    sample = counted(cost["jobs"], "job")
    return f"a job takes about {cost['median_pct']:.2g}% (an estimate from {sample})"


def history_lines(history: QuotaHistory, columns: int) -> Iterator[str]:
    costs = history.job_costs
    for key, readings in history.by_window.items():
        yield f"{key}: {readings[-1].remaining:.0f}% left, {counted(len(readings), 'reading')}"
        yield from _chart(readings, history.spans, max(columns - _MARGIN - 1, 20))
        if key in costs:
            yield f"{' ' * _MARGIN}{cost_text(costs[key])}"
        yield ""


def _chart(readings: Sequence[Reading], spans: Sequence[Span], width: int) -> Iterator[str]:
    """Draw the lowest reading of each column. A column with no reading stays empty."""
    first, last = readings[0].taken, readings[-1].taken
    per_column = max(last - first, 1) / (width - 1)
    lowest: dict[int, float] = {}
    for reading in readings:
        column = int((reading.taken - first) / per_column)
        lowest[column] = min(reading.remaining, lowest.get(column, 100))
    heights = {column: max(round(lowest[column] * _CHART_ROWS * 8 / 100), 1) for column in lowest}
    for row in reversed(range(_CHART_ROWS)):
        cells = (min(max(heights.get(column, 0) - row * 8, 0), 8) for column in range(width))
        label = f"{(row + 1) * 100 // _CHART_ROWS}% ┤".rjust(_MARGIN)
        yield (label + "".join(_EIGHTHS[cell] for cell in cells)).rstrip()
    marked = {int((span.began - first) / per_column) for span in spans if span.began >= first}
    yield "jobs └".rjust(_MARGIN) + "".join("▲" if at in marked else "─" for at in range(width))
    start, end = (time.strftime("%Y-%m-%d %H:%M", time.localtime(one)) for one in (first, last))
    yield " " * _MARGIN + start + end.rjust(width - len(start))
