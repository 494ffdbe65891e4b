"""Tokens and their list-price equivalent. A subscription is not billed this way."""

from collections.abc import Iterable, Iterator
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field

from foreman import config, files, paths
from foreman.agy.tail import bounded_lines
from foreman.antigravity_native.steps import load_json
from foreman.capacity.snapshot import moment
from foreman.errors import usage_error
from foreman.ledger import Ledger
from foreman.tiers import Tier

KINDS = ("input", "output", "cache_read", "cache_write")
_CLAUDE_FIELDS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)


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


class Spend(NamedTuple):
    assignment: str
    model: str
    day: date
    tokens: dict[str, int] | None


def _prices(override: Path | None) -> list[_Price]:
    """The user's rows come first, so they win."""
    own = paths.config_dir() / "prices.toml"
    tables = [
        *filter(None, [override]),
        *([own] if own.exists() else []),
        Path(__file__).with_name("prices.toml"),
    ]
    return [
        row
        for path in tables
        for row in config.validated(_Table, files.read_toml(path), path).price
    ]


def _dollars(spend: Spend, prices: list[_Price]) -> float | None:
    fitting = (
        p for p in prices if fnmatchcase(spend.model, p.model) and p.since <= spend.day <= p.until
    )
    if spend.tokens is None or (price := next(fitting, None)) is None:
        return None
    used = [(count, getattr(price, kind)) for kind, count in spend.tokens.items() if count]
    return (
        None if any(rate is None for _, rate in used) else sum(n * rate for n, rate in used) / 1e6
    )


def recorded(ids: Iterable[str] = ()) -> Iterator[Spend]:
    with Ledger() as ledger:
        records = [ledger.find(id) for id in ids] or ledger.listing()
    for record in filter(lambda record: record.sent, records):
        # The tokens of a substituted model must not be priced as the one that was asked for.
        swapped = record.code in ("model_substituted", "model_unproven")
        model = "unproven" if swapped else Tier(record.model or "", record.effort).slug
        yield Spend(
            record.id, model, date.fromtimestamp(record.created), dict(record.usage) or None
        )


def claude_logs(logs: Iterable[Path]) -> list[Spend]:
    """A message is written once per content block, and again in a resumed session's log."""
    return list(
        {id: spend for path in logs for id, spend in _claude_messages(path).items()}.values()
    )


def _claude_messages(path: Path) -> dict[str, Spend]:
    messages: dict[str, Spend] = {}
    try:
        with files.open_regular(path) as stream:
            for number, line in enumerate(bounded_lines(stream), start=1):
                row = load_json(line) if b'"usage"' in line else {}
                if row is None and line.endswith(b"\n"):  # a live log's last line may be unfinished
                    raise usage_error(f"{path}, line {number} is not JSON.", "Mend or remove it.")
                row = row if isinstance(row, dict) else {}
                message = row.get("message")
                if isinstance(message, dict) and isinstance(usage := message.get("usage"), dict):
                    counts = (
                        n if type(n := usage.get(field)) is int else 0 for field in _CLAUDE_FIELDS
                    )
                    tokens = dict(zip(KINDS, counts, strict=True))
                    when = moment(str(row.get("timestamp")))
                    spend = Spend(
                        path.stem,
                        str(message.get("model")),
                        when.date() if when else date.today(),
                        tokens,
                    )
                    if any(tokens.values()):
                        messages[str(message.get("id") or (path, number))] = spend
    except OSError as error:
        raise usage_error(f"Can't read {path}: {error.strerror}.", "Check the path.") from None
    if not messages:
        raise usage_error(
            f"{path} has no message with token counts.", "Give a log from ~/.claude/projects."
        )
    return messages


def cost(spends: Iterable[Spend], by: str = "model", prices: Path | None = None) -> dict[str, Any]:
    """`usd` is None for a group with any unpriced part; `known_usd` adds up the rest."""
    table = _prices(prices)

    def empty() -> dict[str, Any]:
        return {"count": 0, **dict.fromkeys(KINDS, 0), "known_usd": 0.0, "unpriced": 0}

    total = empty()
    groups: dict[str, dict[str, Any]] = {}
    for spend in spends:
        dollars = _dollars(spend, table)
        added = {
            "count": 1,
            **(spend.tokens or {}),
            "known_usd": dollars or 0,
            "unpriced": dollars is None,
        }
        for group in (total, groups.setdefault(str(getattr(spend, by)), empty())):
            for key, amount in added.items():
                group[key] += amount
    for group in (total, *groups.values()):
        group["known_usd"] = round(group["known_usd"], 6)
        group["usd"] = None if group["unpriced"] else group["known_usd"]
    return {"by": by, "rows": [{by: key, **group} for key, group in groups.items()], "total": total}
