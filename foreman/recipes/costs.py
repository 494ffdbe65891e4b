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
_WEIGHTS = {"output": 5, "input": 1, "cache_write": 1.25, "cache_read": 0.1}

Rates = Mapping[str, float]  # dollars for a million tokens, by their kind


def find_session(reference: str) -> Path:
    """Find a Claude Code log by its path, its id or the start of its id."""
    if os.path.isfile(reference):
        return Path(reference)
    projects = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "projects")
    fitting = sorted(path for path in projects.glob("*/*.jsonl") if path.stem.startswith(reference))
    fitting = [path for path in fitting if path.stem == reference] or fitting
    if len({path.stem for path in fitting}) != 1:
        detail = f"{len(fitting)} sessions fit {reference!r}." if fitting else "Session not found."
        raise ForemanError("not_found", detail, "Give its path, or its whole id.")
    return fitting[0]


def _tools_called(log: Path) -> Counter[str]:
    names: dict[object, str] = {}
    with log.open("rb") as stream:
        for line in (line for line in stream if b'"tool_use"' in line):
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                for block in json.loads(line)["message"]["content"]:
                    if block.get("type") == "tool_use":
                        names[block.get("id") or len(names)] = str(block["name"])
    return Counter(names.values())


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.6f}"


def session_lines(log: Path, label: str) -> Iterator[str]:
    """Sum a session up. Each message counts once, at its own model's price."""
    total, tools = foreman.cost(claude_logs=[log])["total"], _tools_called(log)
    tokens = {
        "output": total["output"],
        "input": total["input"],
        "cache_write": total["cache_write"],
        "cache_read": total["cache_read"],
    }
    yield f"=== {label} ==="
    yield f"  turns          {total['count']}"
    for kind, count in tokens.items():
        yield f"  {kind.replace('write', 'create'):15}{count:,}"
    yield f"  TOTAL tokens   {sum(tokens.values()):,}"
    yield f"  COST-WEIGHTED  {sum(tokens[kind] * _WEIGHTS[kind] for kind in tokens):,.0f}"
    yield f"  est. USD       {_dollars(total['usd'])}"
    yield f"  tool calls     {tools.total()}  {dict(tools)}"
    yield "  scope          this log alone; subagents keep logs of their own"


def comparison_lines(result: Result, claude: Rates, own: Rates) -> Iterator[str]:
    """Price an answer's real tokens on its model and on Claude. Given rates outrank the table's."""
    if not (result.id and result.usage):
        yield "agy gave no token count, so there is nothing to compare."
        return
    used = foreman.cost(result.id)["total"]
    counts = {"input": used["input"], "output": used["output"]}
    as_claude = foreman.cost(result.id, priced_as=_COMPARED_WITH)["total"]["usd"]
    theirs, ours = _priced(counts, claude, as_claude), _priced(counts, own, used["usd"])
    yield f"input  {used['input']} tokens, and {used['cache_read']} from the cache"
    yield f"output {used['output']} tokens"
    yield f"elapsed: {result.details.get('seconds', 0):.0f}s"
    yield f"if priced as Claude: {_dollars(theirs)}"
    yield f"on {result.model.transcript}: {_dollars(ours)}"
    if theirs and ours:
        yield f"saved on this task : {_dollars(theirs - ours)}  (ratio {theirs / ours:.1f})"
    yield "These are list prices; a subscription is not billed this way."


def _priced(counts: Mapping[str, int], rates: Rates, listed: float | None) -> float | None:
    return sum(counts[kind] * rates[kind] for kind in counts) / 1e6 if rates else listed
