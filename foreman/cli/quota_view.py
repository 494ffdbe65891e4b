"""How the quota looks: a bar and a pace for each window, and a chart of its history."""

import time
from collections.abc import Iterator, Mapping, Sequence

from foreman.capacity import pace
from foreman.capacity.history import QuotaHistory, quota_history
from foreman.capacity.pace import JobCost, JobSpan, Pace
from foreman.capacity.records import Measurement, QuotaRecord, WindowRecord, agy_records
from foreman.capacity.times import timestamp
from foreman.ledger.quota import Reading
from foreman.system.durations import format_time
from foreman.system.text import counted

_JOB_COST_PERIOD_SECONDS = 30 * 86400
_BAR_CELLS = 20
_ON_PACE_POINTS = 2
_CHART_ROWS = 5
_MIN_CHART_WIDTH = 20
_AXIS_WIDTH = 7
_BLOCKS = " ▁▂▃▄▅▆▇█"  # by height
_LEVELS_PER_ROW = len(_BLOCKS) - 1


def describe_quota(measurement: Measurement) -> str:
    """Format agy's records, with what a job has cost lately on this machine."""
    job_costs = quota_history(since=time.time() - _JOB_COST_PERIOD_SECONDS).job_costs
    lines: list[str] = []
    for name, record in agy_records(measurement).items():
        if record.get("machine"):
            lines += _record_lines(name, record, job_costs={})
        else:
            lines += _record_lines(name, record, job_costs)
    return "\n".join(lines)


def _record_lines(
    name: str, record: QuotaRecord, job_costs: Mapping[str, JobCost]
) -> Iterator[str]:
    machine = record.get("machine")
    if machine not in (None, name):
        name = f"{name} on {machine}"
    error = record.get("error")
    if error:
        yield f"{name}: unavailable. {error['message']}"
        return
    if record.get("headroom_pct") is None:
        yield f"{name}: unavailable. "
        return

    heading = f"{name}: {record['headroom_pct']:.4g}% headroom"
    if record.get("limiting_window"):
        heading += f", limited by {record['limiting_window']}"
    yield heading
    cause = pace.explain_zero_headroom(record)
    if cause:
        yield f"  {cause}"

    windows = record.get("windows") or {}
    disabled = record.get("disabled_windows", [])
    key_width = max((len(key) for key in [*windows, *disabled]), default=0)
    for key, window in windows.items():
        yield from _window_lines(key, key_width, window, job_costs.get(key))
    for key in disabled:
        yield f"  {key:{key_width}}  does not apply now"


def _window_lines(
    key: str, key_width: int, window: WindowRecord, job_cost: JobCost | None
) -> Iterator[str]:
    remaining_pct = window["remaining_pct"]
    resets_at = timestamp(window.get("resets"))
    filled_cells = round(remaining_pct * _BAR_CELLS / 100)
    bar = ("█" * filled_cells).ljust(_BAR_CELLS, "░")
    line = f"  {key:{key_width}}  {bar} {remaining_pct:3.0f}%"
    if resets_at:
        line += f"  resets {format_time(resets_at)}"
    yield line
    window_pace = pace.pace_of(key, remaining_pct, resets_at, time.time())
    if window_pace:
        yield f"      {_describe_pace(window_pace, remaining_pct)}"
    if job_cost:
        yield f"      {_describe_job_cost(job_cost)}"


def _describe_pace(window_pace: Pace, remaining_pct: float) -> str:
    if remaining_pct <= 0:
        return "spent until the reset"
    points = abs(window_pace.ahead_pct)
    if points < _ON_PACE_POINTS:
        use = "use is in step with the clock"
    elif window_pace.ahead_pct > 0:
        use = f"use is {points:.0f} points ahead of the clock"
    else:
        use = f"use is {points:.0f} points behind the clock"
    if window_pace.runs_out_at:
        return f"{use}; at this pace it runs out {format_time(window_pace.runs_out_at)}"
    return f"{use}; at this pace it lasts"


def _describe_job_cost(cost: JobCost) -> str:
    sample = counted(cost["jobs"], "job")
    return f"a job takes about {cost['median_pct']:.2g}% (an estimate from {sample})"


def describe_history(history: QuotaHistory, columns: int) -> str:
    """Draw a chart of each window's readings, to fit a terminal of this many columns."""
    if not history.by_window:
        return "No reading is stored yet. Each `agy-foreman measure` stores one."
    width = max(columns - _AXIS_WIDTH - 1, _MIN_CHART_WIDTH)
    job_costs = history.job_costs
    lines = []
    for key, readings in history.by_window.items():
        latest = readings[-1]
        lines.append(f"{key}: {latest.remaining:.0f}% left, {counted(len(readings), 'reading')}")
        lines += _chart_lines(readings, history.spans, width)
        if key in job_costs:
            lines.append(" " * _AXIS_WIDTH + _describe_job_cost(job_costs[key]))
        lines.append("")
    return "\n".join(lines)


def _chart_lines(
    readings: Sequence[Reading], spans: Sequence[JobSpan], width: int
) -> Iterator[str]:
    """Draw the lowest reading of each column, and mark the columns in which a job began."""
    start = readings[0].taken
    end = readings[-1].taken
    seconds_per_column = max(end - start, 1) / (width - 1)

    def column_at(moment: float) -> int:
        return int((moment - start) / seconds_per_column)

    lowest_by_column: dict[int, float] = {}
    for reading in readings:
        column = column_at(reading.taken)
        lowest_by_column[column] = min(reading.remaining, lowest_by_column.get(column, 100))
    yield from _bar_lines(lowest_by_column, width)

    job_columns = {column_at(span.began) for span in spans if span.began >= start}
    axis = "jobs └".rjust(_AXIS_WIDTH)
    for column in range(width):
        axis += "▲" if column in job_columns else "─"
    yield axis

    start_label = _format_minute(start)
    end_label = _format_minute(end).rjust(width - len(start_label))
    yield " " * _AXIS_WIDTH + start_label + end_label


def _bar_lines(pct_by_column: Mapping[int, float], width: int) -> Iterator[str]:
    """Draw a bar in each column that has a value, from the top row down."""
    heights = {}
    for column, pct in pct_by_column.items():
        # Even 0% gets a sliver, to tell it from a column with no reading.
        heights[column] = max(round(pct * _CHART_ROWS * _LEVELS_PER_ROW / 100), 1)
    for row in reversed(range(_CHART_ROWS)):
        top_pct = (row + 1) * 100 // _CHART_ROWS
        line = f"{top_pct}% ┤".rjust(_AXIS_WIDTH)
        for column in range(width):
            height_in_row = heights.get(column, 0) - row * _LEVELS_PER_ROW
            line += _BLOCKS[min(max(height_in_row, 0), _LEVELS_PER_ROW)]
        yield line.rstrip()


def _format_minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
