"""Parsing the ISO 8601 times that agy and the host foreman write."""

from datetime import datetime

_EPOCH_YEAR = 1970


def parse_time(text: str | None) -> datetime | None:
    """Return the time in the local zone, or None if the text is not a time."""
    try:
        return datetime.fromisoformat(text or "").astimezone()
    except (ValueError, OverflowError):
        return None


def timestamp(text: str | None) -> float | None:
    """Return the time in seconds since 1970, or None if there is none."""
    parsed = parse_time(text)
    # agy writes 1970 where it has no time.
    if parsed is None or parsed.year <= _EPOCH_YEAR:
        return None
    return parsed.timestamp()
