"""`agy-cost-compare` and `measure-session`, as in yuting0624/antigravity-for-claude-code."""

import os
import re

from foreman.errors import usage_error
from foreman.hosts.shims import Signals, delegate, plugin_options
from foreman.hosts.shims.translator import Flag, Grammar
from foreman.jobs import api
from foreman.recipes import costs
from foreman.system.text import show

_COMPARE = Grammar(
    "agy-cost-compare [options] <task words...>",
    {"-t --tier": Flag("tier", "TIER"), "--yolo": Flag("yolo")},
    words_end_flags=True,
)
_SESSION = Grammar("measure-session <path|id|prefix> [label]", {})


def _rates(deck: str) -> costs.Rates:
    names = {"input": f"{deck}_IN_PER_M", "output": f"{deck}_OUT_PER_M"}
    given = {kind: os.environ.get(name, "") for kind, name in names.items()}
    if not any(given.values()):
        return {}
    if not all(re.fullmatch(r"\d+(\.\d+)?", rate) for rate in given.values()):
        raise usage_error(f"Set both {' and '.join(names.values())}, as numbers, or neither.")
    return {kind: float(rate) for kind, rate in given.items()}


def compare(arguments: list[str], signals: Signals) -> int:
    line = _COMPARE.translate(arguments)
    if "help" in line.options:
        return _COMPARE.show_help()
    rates = _rates("CLAUDE"), _rates("GEMINI")
    chosen = plugin_options.model_choice(None, line.options.get("tier"))
    result = api.ask(line.prompt(), yolo="yolo" in line.options, cancel=signals(), **chosen)
    if result.delivered:
        show("\n".join(costs.comparison_lines(result, *rates)))
        show(f"\n----- agy output -----\n{result.response}")
    return delegate.conclude("agy-cost-compare", result)


def measure_session(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _SESSION.translate(arguments)
    if "help" in options:
        return _SESSION.show_help()
    if len(words) not in (1, 2):
        raise usage_error(f"usage: {_SESSION.usage}")
    log = costs.find_session(words[0])
    show("\n".join(list(costs.session_lines(log, words[1] if words[1:] else log.name))))
    return 0
