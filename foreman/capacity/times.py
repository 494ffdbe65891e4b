"""Parsing the ISO 8601 times that agy and the host foreman write."""

from datetime import datetime


def moment(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").astimezone()
    except (ValueError, OverflowError):
        return None


def timestamp(text: str | None) -> float | None:
    """Give a reset in seconds since 1970. agy writes 1970 itself where it has none."""
    when = moment(text)
    return when.timestamp() if when and when.year > 1970 else None
