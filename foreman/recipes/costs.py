"""Two views of `cost`: a Claude Code session, and one answer priced as Claude's."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import foreman
from foreman import ForemanError, Result

_COMPARED_WITH = "claude-opus-5-5"
# What each kind of token costs, relative to an input token.
_WEIGHTS = {"output": 5, "input": 1, "cache_write": 1.25, "cache_read": 0.1}

Rates = Mapping[str, float]  # dollars for a million tokens, by their kind


def find_session(reference: str) -> Path:
    """Find a Claude Code log by its path, its id or the start of its id."""
    if os.path.isfile(reference):
        return Path(reference)

    config_folder = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
    logs = Path(config_folder, "projects").glob("*/*.jsonl")
    matches = sorted(log for log in logs if log.stem.startswith(reference))
    for log in matches:
        if log.stem == reference:
            return log

    advice = "Give its path, or its whole id."
    if not matches:
        raise ForemanError("not_found", "Session not found.", advice)
    session_ids = {log.stem for log in matches}
    if len(session_ids) > 1:
        raise ForemanError("not_found", f"{len(matches)} sessions fit {reference!r}.", advice)
    return matches[0]


def _count_tool_calls(log: Path) -> Counter[str]:
    """Count a session's calls by tool. A call that is logged twice counts once."""
    names_by_call: dict[object, str] = {}
    with log.open("rb") as stream:
        for line in stream:
            if b'"tool_use"' not in line:
                continue
            with suppress(ValueError, KeyError, TypeError, AttributeError):  # not a message
                _add_tool_calls(line, names_by_call)
    return Counter(names_by_call.values())


def _add_tool_calls(line: bytes, names_by_call: dict[object, str]) -> None:
    for block in json.loads(line)["message"]["content"]:
        if block.get("type") == "tool_use":
            call_id = block.get("id") or len(names_by_call)
            names_by_call[call_id] = str(block["name"])


def _format_dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.6f}"


def session_lines(log: Path, label: str) -> Iterator[str]:
    """Yield the summary of a session. Each message counts once, at its own model's price."""
    total = foreman.cost(claude_logs=[log])["total"]
    tool_calls = _count_tool_calls(log)
    tokens = {
        "output": total["output"],
        "input": total["input"],
        "cache_write": total["cache_write"],
        "cache_read": total["cache_read"],
    }
    weighted_tokens = sum(count * _WEIGHTS[kind] for kind, count in tokens.items())

    yield f"=== {label} ==="
    yield f"  turns          {total['count']}"
    for kind, count in tokens.items():
        heading = kind.replace("write", "create")
        yield f"  {heading:15}{count:,}"
    yield f"  TOTAL tokens   {sum(tokens.values()):,}"
    yield f"  COST-WEIGHTED  {weighted_tokens:,.0f}"
    yield f"  est. USD       {_format_dollars(total['usd'])}"
    yield f"  tool calls     {tool_calls.total()}  {dict(tool_calls)}"
    yield "  scope          this log alone; subagents keep logs of their own"


def comparison_lines(result: Result, claude: Rates, own: Rates) -> Iterator[str]:
    """Yield the price of an answer's real tokens on its own model and on Claude.

    `claude` and `own` override the price table, unless they are empty.
    """
    if not result.id or not result.usage:
        yield "agy gave no token count, so there is nothing to compare."
        return

    usage = foreman.cost(result.id)["total"]
    usage_as_claude = foreman.cost(result.id, priced_as=_COMPARED_WITH)["total"]
    counts = {"input": usage["input"], "output": usage["output"]}
    claude_price = _price(counts, claude, default=usage_as_claude["usd"])
    own_price = _price(counts, own, default=usage["usd"])

    yield f"input  {usage['input']} tokens, and {usage['cache_read']} from the cache"
    yield f"output {usage['output']} tokens"
    yield f"elapsed: {result.details.get('seconds', 0):.0f}s"
    yield f"if priced as Claude: {_format_dollars(claude_price)}"
    yield f"on {result.model.transcript}: {_format_dollars(own_price)}"
    if claude_price and own_price:
        saving = _format_dollars(claude_price - own_price)
        yield f"saved on this task : {saving}  (ratio {claude_price / own_price:.1f})"
    yield "These are list prices; a subscription is not billed this way."


def _price(counts: Mapping[str, int], rates: Rates, default: float | None) -> float | None:
    if not rates:
        return default
    return sum(count * rates[kind] for kind, count in counts.items()) / 1_000_000
