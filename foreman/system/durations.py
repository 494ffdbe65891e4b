"""Durations as people and Go write them: 90, 90s, 5m, 1h30m."""

import re
import time

from foreman.errors import usage_error

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,9}(?:\.\d+)?)(ms|[smhd])"
PATTERN = rf"(?:{_PART})+"


def parse_seconds(value: str | float) -> float:
    text = str(value).strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(PATTERN, text):
        raise usage_error(f"{value!r} is not a duration.", "Write it like 90, 90s, 5m or 1h30m.")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, text))


def format_time(moment: float) -> str:
    """Write a moment of the coming week in local time."""
    return time.strftime("%a %H:%M", time.localtime(moment))


def format_seconds(duration: float) -> str:
    """The two largest units, in a form that `seconds` reads back."""
    if duration < 10:
        return f"{round(duration, 1):g}s"
    minutes, second = divmod(round(duration), 60)
    hours, minute = divmod(minutes, 60)
    day, hour = divmod(hours, 24)
    parts = [(day, "d"), (hour, "h"), (minute, "m"), (second, "s")]
    first = next(position for position, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)
