"""For `doctor`: saved permission rules that grant too much, or nothing."""

import re
from pathlib import Path

from foreman.antigravity_native import rules

_MATCH_ANYTHING = ("*", "regex:.*", "regex:^.*$")
_NOT_COMMANDS = ("", "time", "()")
_GRANTS_NOTHING = "has a placeholder or pattern, and grants nothing"


def find_flaw(text: str) -> str | None:
    """Return what is wrong with a rule, as the end of a sentence, or None if nothing is."""
    rule = rules.parse_rule(text)
    if not rule or rule.action not in rules.ACTIONS:
        return "is no rule, and grants nothing"
    action, target = rule
    if _covers_everything(target):
        return "grants everything"
    if action == "command" and (target in _NOT_COMMANDS or target.startswith("#")):
        return "names no command: it grants nothing, or on an old agy everything"
    if not target:
        return _GRANTS_NOTHING
    if action == "mcp":
        return None
    has_placeholder = re.search(r"<\w+>", target)
    has_glob = "*" in target and "regex:" not in target
    if has_placeholder or has_glob:
        return _GRANTS_NOTHING
    return None


def _covers_everything(target: str) -> bool:
    if target in _MATCH_ANYTHING or target == "/":
        return True
    return target.rstrip("/") in ("~", str(Path.home()))
