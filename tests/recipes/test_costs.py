"""The commands that price tokens and sessions."""

from support.helpers import as_lines, write


def test_cost_compare_prices_real_tokens(agy, shim):
    rates = {"CLAUDE_IN_PER_M": "10", "CLAUDE_OUT_PER_M": "100"}
    printed = shim("agy-cost-compare", "-t", "pro", "x", env=rates).out
    assert "input  1200 tokens" in printed
    assert "Claude: $0.016000" in printed
    assert "on Gemini 3.1 Pro (High)" in printed
    assert printed.endswith("Done.\n")


def test_measure_session_counts_a_message_once(agy, shim):
    usage = {"input_tokens": 10, "output_tokens": 2, "cache_read_input_tokens": 100}
    call = {"type": "tool_use", "id": "t", "name": "Bash"}
    row = {"message": {"id": "m", "model": "claude-sonnet-4-5", "usage": usage, "content": [call]}}
    write(agy.home / ".claude/projects/p/abc-1.jsonl", as_lines([row] * 3))
    printed = shim("measure-session", "abc", "mine").out
    assert printed.startswith("=== mine ===\n  turns          1\n")
    assert "tool calls     1" in printed
    assert "TOTAL tokens   112" in printed
    assert "COST-WEIGHTED  30" in printed
    assert shim("measure-session", "other").status == 1
