"""One window of quota."""

from typing import NamedTuple


class Window(NamedTuple):
    """`remaining_pct` is None for a disabled bucket, whose fraction is stale."""

    key: str
    remaining_pct: float | None
    resets: str | None


def group_of(key: str) -> str:
    """Give the group of a window's key, which is `GROUP/BUCKET`."""
    return key.rpartition("/")[0]
