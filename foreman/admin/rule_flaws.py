"""For `doctor`: saved permission rules that grant too much, or nothing."""

import re
from pathlib import Path

from foreman.antigravity_native import rules


def find_flaw(text: str) -> str | None:
    rule = rules.parse_rule(text)
    if not rule or rule.action not in rules.ACTIONS:
        return "is no rule, and grants nothing"
    action, target = rule
    if target in ("*", "regex:.*", "regex:^.*$") or target.rstrip("/") in ("~", str(Path.home())):
        return "grants everything"
    if target == "/":
        return "grants everything"
    if action == "command" and (target in ("", "time", "()") or target.startswith("#")):
        return "names no command: it grants nothing, or on an old agy everything"
    if not target or re.search(r"<\w+>", target) or ("*" in target and "regex:" not in target):
        return (
            None
            if action == "mcp" and target
            else "has a placeholder or pattern, and grants nothing"
        )
    return None
