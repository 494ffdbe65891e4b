"""`agy-cost-compare` and `measure-session`, as in yuting0624/antigravity-for-claude-code."""

import os
import re

import foreman
from foreman.errors import usage_error
from foreman.hosts.shims import Signals, delegate, plugin_options
from foreman.hosts.shims.grammar import Flag, Grammar
from foreman.recipes import costs
from foreman.system.text import show

_COMPARE_GRAMMAR = Grammar(
    "agy-cost-compare [options] <task words...>",
    {"-t --tier": Flag("tier", "TIER"), "--yolo": Flag("yolo")},
    words_end_flags=True,
)
_SESSION_GRAMMAR = Grammar("measure-session <path|id|prefix> [label]", {})


def compare(arguments: list[str], signals: Signals) -> int:
    """Ask one question, and print what its tokens cost on agy's model and on Claude."""
    line = _COMPARE_GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    claude_rates = _read_rates("CLAUDE")
    gemini_rates = _read_rates("GEMINI")
    model_options = plugin_options.model_options(tier=line.options.get("tier"))
    prompt = line.read_prompt()
    result = foreman.ask(prompt, yolo="yolo" in line.options, cancel=signals(), **model_options)
    if result.delivered:
        show("\n".join(costs.comparison_lines(result, claude_rates, gemini_rates)))
        show(f"\n----- agy output -----\n{result.response}")
    return delegate.report_outcome("agy-cost-compare", result)


def measure_session(arguments: list[str], signals: Signals) -> int:
    """Print the tokens and the cost of one Claude Code session."""
    line = _SESSION_GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    if len(line.words) not in (1, 2):
        raise _SESSION_GRAMMAR.usage_error()
    log = costs.find_session(line.words[0])
    label = log.name
    if len(line.words) == 2:
        label = line.words[1]
    show("\n".join(costs.session_lines(log, label)))
    return 0


def _read_rates(vendor: str) -> costs.Rates:
    """Return the prices per million tokens that the environment sets for a vendor, if any."""
    input_variable = f"{vendor}_IN_PER_M"
    output_variable = f"{vendor}_OUT_PER_M"
    input_rate = os.environ.get(input_variable, "")
    output_rate = os.environ.get(output_variable, "")
    if not input_rate and not output_rate:
        return {}
    if not _is_price(input_rate) or not _is_price(output_rate):
        raise usage_error(
            f"Set both {input_variable} and {output_variable}, as numbers, or neither."
        )
    return {"input": float(input_rate), "output": float(output_rate)}


def _is_price(text: str) -> bool:
    return re.fullmatch(r"\d+(\.\d+)?", text) is not None
