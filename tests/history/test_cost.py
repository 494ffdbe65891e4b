"""Prices, and the cost of jobs and of Claude Code sessions."""

import datetime

from support.helpers import SONNET, as_lines, cli, write

import foreman
from foreman.history.prices import Prices, Spend
from foreman.system import paths


def test_prices_follow_their_dates_and_unknown_stays_unknown(agy):
    def price(model, day, **tokens):
        return Prices().dollars(Spend("a", model, datetime.date.fromisoformat(day), tokens))

    assert [
        price("gemini-3.8-flash-low", day, input=10**6) for day in ("2026-12-31", "2027-01-01")
    ] == [0.75, 1.5]
    assert price("gemini-9-xenon-low", "2027-01-01", input=1) is None
    assert price("gemini-3.1-pro-low", "2027-01-01", cache_read=1) is None
    write(paths.config_dir() / "prices.toml", '[[price]]\nmodel = "gemini-*"\ninput = 4')
    assert price("gemini-3.8-flash-low", "2027-01-01", input=10**6) == 4


def test_cost_groups_the_ledger(agy):
    agy.configure(explores=False)
    ids = [foreman.run("x", model=SONNET).id, foreman.ask("x", model="gpt-oss-120b-medium").id]
    priced = cli("cost", "--by", "assignment", "--json").json
    assert [(one["assignment"], one["usd"]) for one in priced["rows"]] == [
        (ids[0], 0.00858),
        (ids[1], None),
    ]
    assert "$0.0086 + unknown" in cli("cost", "--by", "day").out


def test_a_claude_code_log_counts_each_message_once(agy):
    def line(id, output):
        usage = {
            "input_tokens": 10**6,
            "output_tokens": output,
            "cache_creation_input_tokens": 10**6,
        }
        return {
            "timestamp": "2026-10-01T12:00:00Z",
            "message": {"id": id, "model": "claude-sonnet-4-5", "usage": usage},
        }

    log = write(
        "log.jsonl", as_lines([line("a", 1), line("a", 10**6), {"type": "user"}]) + "{broken"
    )
    total = cli("cost", "--claude-log", log, "--claude-log", log, "--json").json["total"]
    assert (total["count"], total["usd"]) == (1, 3 + 15 + 3.75)
