"""List prices by model and day. A subscription is not billed this way."""

from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pydantic import ConfigDict, Field

from foreman import antigravity_native, config, files
from foreman.system import paths

_BUILT_IN_TABLE = Path(antigravity_native.__file__).with_name("prices.toml.txt")
_TOKENS_PER_RATE = 1_000_000


class Spend(NamedTuple):
    """The tokens that one turn, subagent or message used, by kind. None if they are unknown."""

    assignment: str
    model: str
    day: date
    tokens: Mapping[str, int] | None


class _Price(config.Document):
    """Dollars per million tokens, for the models that match a glob, between two days."""

    model_config = ConfigDict(extra="forbid")
    model: str
    since: date = Field(date.min, alias="from")
    until: date = date.max
    input: config.Amount | None = None
    output: config.Amount | None = None
    cache_read: config.Amount | None = None
    cache_write: config.Amount | None = None


class _PriceTable(config.Document):
    """A prices.toml file."""

    model_config = ConfigDict(extra="forbid")
    price: list[_Price] = []


class Prices:
    """All the price tables. The first matching row wins: `override`, the user's, then ours."""

    def __init__(self, override: Path | None = None) -> None:
        table_paths = []
        if override:
            table_paths.append(override)
        user_table = paths.config_dir() / "prices.toml"
        if user_table.exists():
            table_paths.append(user_table)
        table_paths.append(_BUILT_IN_TABLE)

        self._rows: list[_Price] = []
        for path in table_paths:
            table = config.validate(_PriceTable, files.read_toml(path), path)
            self._rows += table.price
        self._cache: dict[tuple[str, date], _Price | None] = {}

    def dollars(self, spend: Spend) -> float | None:
        """Return the list price of some tokens, or None if any kind that was used has no rate."""
        if spend.tokens is None:
            return None
        key = (spend.model, spend.day)
        if key not in self._cache:
            self._cache[key] = self._find_price(spend.model, spend.day)
        price = self._cache[key]
        if price is None:
            return None

        amounts: list[float] = []
        for kind, count in spend.tokens.items():
            if not count:
                continue
            rate = getattr(price, kind)
            if rate is None:
                return None
            amounts.append(count * rate)
        return sum(amounts) / _TOKENS_PER_RATE

    def _find_price(self, model: str, day: date) -> _Price | None:
        for row in self._rows:
            if row.since <= day <= row.until and fnmatchcase(model, row.model):
                return row
        return None
