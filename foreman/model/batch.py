"""A batch's record."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from foreman.model.details import NOTHING


class BatchRecord(NamedTuple):
    id: str
    name: str
    source: str
    folder: str
    created: float = 0.0
    settings: Mapping[str, Any] = NOTHING
    asleep_until: float | None = None
    asleep_for: str | None = None
    cancel_asked: bool = False
