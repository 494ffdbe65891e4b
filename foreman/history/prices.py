"""List prices by model and day. A subscription is not billed this way."""

from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict, Field

from foreman import antigravity_native, config, files
from foreman.system import paths

_BUILT_IN = Path(antigravity_native.__file__).with_name("prices.toml.txt")


class Spend(NamedTuple):
    assignment: str
    model: str
    day: date
    tokens: Mapping[str, int] | None


class _Price(config.Document):
    model_config = ConfigDict(extra="forbid")
    model: str
    since: date = Field(date.min, alias="from")
    until: date = date.max
    input: config.Amount | None = None
    output: config.Amount | None = None
    cache_read: config.Amount | None = None
    cache_write: config.Amount | None = None


class _Table(config.Document):
    model_config = ConfigDict(extra="forbid")
    price: list[_Price] = []


class Prices:
    """The user's rows come first, so they win."""

    def __init__(self, override: Path | None = None) -> None:
        tables = [_BUILT_IN]
        if (own := paths.config_dir() / "prices.toml").exists():
            tables.insert(0, own)
        if override:
            tables.insert(0, override)
        read = (config.validated(_Table, files.read_toml(path), path) for path in tables)
        self._rows = [row for table in read for row in table.price]
        self._fitting: dict[tuple[str, date], _Price | None] = {}

    def dollars(self, spend: Spend) -> float | None:
        """Price some tokens. None if any kind that was used has no rate."""
        if spend.tokens is None or (price := self._row_for(spend.model, spend.day)) is None:
            return None
        used = [(count, getattr(price, kind)) for kind, count in spend.tokens.items() if count]
        if any(rate is None for _, rate in used):
            return None
        return float(sum(count * rate for count, rate in used) / 1e6)

    def _row_for(self, model: str, day: date) -> _Price | None:
        if (model, day) not in self._fitting:
            in_force = (row for row in self._rows if row.since <= day <= row.until)
            fitting = (row for row in in_force if fnmatchcase(model, row.model))
            self._fitting[model, day] = next(fitting, None)
        return self._fitting[model, day]
