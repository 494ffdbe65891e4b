"""Adding up tokens and their list-price equivalent."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path

from foreman.history import claude_logs as claude
from foreman.history.cost_records import KINDS, Cost, CostRow, Grouping
from foreman.history.prices import Prices, Spend
from foreman.ledger.store import Ledger
from foreman.model.values import Location
from foreman.tiers import Tier


def cost(
    *ids: str,
    by: Grouping = "model",
    claude_logs: Sequence[Location] = (),
    prices: Location | None = None,
    priced_as: str | None = None,
) -> Cost:
    """Add up the tokens that work used, its subagents included, and price them at list rates.

    Args:
        ids: Jobs' names or turns' ids. Default: all.
        by: What a row stands for.
        claude_logs: Price these Claude Code session logs instead.
        prices: A price table that outranks the others.
        priced_as: Price every token as if this model had used it.
    """
    spends = claude.spends_in(map(Path, claude_logs)) if claude_logs else _recorded(ids)
    if priced_as:
        spends = (spend._replace(model=priced_as) for spend in spends)
    return add_up(spends, by, Prices(Path(prices) if prices else None))


def _recorded(ids: Sequence[str]) -> Iterator[Spend]:
    with Ledger() as ledger:
        named = {turn.id: turn for id in ids for turn in ledger.turns_called(id)}
        records = list(named.values()) if ids else ledger.turns.listing()
    for record in filter(lambda record: record.sent, records):
        # The tokens of a substituted model must not be priced as the one that was asked for.
        swapped = record.code in ("model_substituted", "model_unproven")
        model = "unproven" if swapped else Tier(record.model or "", record.effort).slug
        day = date.fromtimestamp(record.created)
        yield Spend(record.id, model, day, record.usage or None)
        for subagent in record.details.get("subagents", ()):
            yield Spend(record.id, subagent["model"] or "unknown", day, subagent["usage"])


def _empty_row() -> CostRow:
    return CostRow(
        count=0, input=0, output=0, cache_read=0, cache_write=0, known_usd=0, unpriced=0, usd=None
    )


def add_up(spends: Iterable[Spend], by: Grouping, prices: Prices) -> Cost:
    total = _empty_row()
    rows: dict[str, CostRow] = {}
    for spend in spends:
        if (key := str(getattr(spend, by))) not in rows:
            rows[key] = _empty_row()
            rows[key][by] = key
        dollars, tokens = prices.dollars(spend), spend.tokens or {}
        for row in (total, rows[key]):
            row["count"] += 1
            for kind in KINDS:
                row[kind] += tokens.get(kind, 0)
            if dollars is None:
                row["unpriced"] += 1
            else:
                row["known_usd"] += dollars
    for row in (total, *rows.values()):
        row["known_usd"] = round(row["known_usd"], 6)
        row["usd"] = None if row["unpriced"] else row["known_usd"]
    return Cost(by=by, rows=list(rows.values()), total=total)
