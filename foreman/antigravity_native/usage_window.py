"""One window of quota."""

from typing import NamedTuple


class Window(NamedTuple):
    """One bucket of quota: how much of it is left, and when it resets."""

    key: str
    remaining_pct: float | None  # None for a disabled bucket, whose fraction is stale
    resets: str | None


def group_of(key: str) -> str:
    """Return the group of a window's key, which is `GROUP/BUCKET`."""
    return key.rpartition("/")[0]
