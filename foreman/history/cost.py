"""Adding up tokens and their list-price equivalent."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path

from foreman.history import claude_logs as claude
from foreman.history.cost_records import TOKEN_KINDS, Cost, CostRow, Grouping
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
    spends: Iterable[Spend]
    if claude_logs:
        spends = claude.read_spends(Path(log) for log in claude_logs)
    else:
        spends = _spends_in_ledger(ids)
    if priced_as:
        spends = (spend._replace(model=priced_as) for spend in spends)
    override = Path(prices) if prices else None
    return _add_up(spends, by, Prices(override))


def _spends_in_ledger(ids: Sequence[str]) -> Iterator[Spend]:
    """Yield the tokens of each turn that was sent, and of its subagents."""
    with Ledger() as ledger:
        if ids:
            turn_by_id = {}  # a turn may be named twice: by its id, and by its job
            for id in ids:
                for turn in ledger.turns_called(id):
                    turn_by_id[turn.id] = turn
            turns = list(turn_by_id.values())
        else:
            turns = ledger.turns.listing()
    for turn in turns:
        if not turn.sent:
            continue
        if turn.code in ("model_substituted", "model_unproven"):
            # Another model's tokens must not be priced as the model that was asked for.
            model = "unproven"
        else:
            model = Tier(turn.model or "", turn.effort).slug
        day = date.fromtimestamp(turn.created)
        yield Spend(turn.id, model, day, tokens=turn.usage or None)
        for subagent in turn.details.get("subagents", ()):
            yield Spend(turn.id, subagent["model"] or "unknown", day, tokens=subagent["usage"])


def _add_up(spends: Iterable[Spend], by: Grouping, prices: Prices) -> Cost:
    total = _empty_row()
    rows: dict[str, CostRow] = {}
    for spend in spends:
        group = str(getattr(spend, by))
        if group not in rows:
            rows[group] = _empty_row()
            rows[group][by] = group
        dollars = prices.dollars(spend)
        _add_to_row(total, spend, dollars)
        _add_to_row(rows[group], spend, dollars)
    for row in (total, *rows.values()):
        row["known_usd"] = round(row["known_usd"], 6)
        if not row["unpriced"]:
            row["usd"] = row["known_usd"]
    return Cost(by=by, rows=list(rows.values()), total=total)


def _empty_row() -> CostRow:
    return CostRow(
        count=0, input=0, output=0, cache_read=0, cache_write=0, known_usd=0, unpriced=0, usd=None
    )


def _add_to_row(row: CostRow, spend: Spend, dollars: float | None) -> None:
    row["count"] += 1
    tokens = spend.tokens or {}
    for kind in TOKEN_KINDS:
        row[kind] += tokens.get(kind, 0)
    if dollars is None:
        row["unpriced"] += 1
    else:
        row["known_usd"] += dollars
