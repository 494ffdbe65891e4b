"""Durations as people and Go write them: 90, 90s, 5m, 1h30m."""

import re
import time

from foreman.errors import usage_error

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,9}(?:\.\d+)?)(ms|[smhd])"
PATTERN = rf"(?:{_PART})+"


def parse_seconds(value: str | float) -> float:
    """Return a duration in seconds, or raise a usage error. A bare number is seconds."""
    text = str(value).strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(PATTERN, text):
        raise usage_error(f"{value!r} is not a duration.", "Write it like 90, 90s, 5m or 1h30m.")
    parts = re.findall(_PART, text)
    return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)


def format_time(moment: float) -> str:
    """Format a timestamp in the coming week as a weekday and local time."""
    return time.strftime("%a %H:%M", time.localtime(moment))


def format_seconds(duration: float) -> str:
    """Format a duration in its two largest units, in a form that `parse_seconds` reads back."""
    if duration < 10:
        return f"{round(duration, 1):g}s"
    minutes, seconds = divmod(round(duration), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d" + _unless_zero(hours, "h")
    if hours:
        return f"{hours}h" + _unless_zero(minutes, "m")
    if minutes:
        return f"{minutes}m" + _unless_zero(seconds, "s")
    return f"{seconds}s"


def _unless_zero(amount: int, unit: str) -> str:
    if amount == 0:
        return ""
    return f"{amount}{unit}"
