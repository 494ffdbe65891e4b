"""The Claude Code plugin's hooks. Run on its own with the standard library; always exits 0."""

from __future__ import annotations

import json
import os
import shutil
import sys

_POLICY = (
    "agy-foreman can hand work to Google's agy on the user's subscription. Delegate large or "
    "repetitive reading, research and media with `agy-foreman ask --digest`, in one batch. Keep "
    "small tasks and final judgment yourself. Exit 0 proves which model answered, not that it is "
    "right: check what comes back."
)
_ADVISORY = (
    "For bulk reading or web research, `agy-foreman ask --type search --digest` saves context."
)
_AGENT_TYPES = (
    "general-purpose,Explore,"
    "metaswarm:researcher-agent,metaswarm:coder-agent,metaswarm:code-review-agent"
)


def _session_start() -> str:
    chosen = os.environ.get("AGY_BIN")
    candidates = [chosen] if chosen else ["agy", "~/.local/bin/agy"]
    if any(shutil.which(os.path.expanduser(candidate)) for candidate in candidates):
        return f"agy is installed. {_POLICY}"
    return "agy was not found, so nothing can be delegated to it. `agy-foreman doctor` says more."


def _subagent_start() -> str:
    if os.environ.get("AGY_HOOKS_ENABLED", "").lower() not in ("1", "true", "on", "yes"):
        return ""
    kind = json.loads(sys.stdin.buffer.read(2**20))["agent_type"]
    allowed = {
        entry.strip() for entry in os.environ.get("AGY_HOOKS_AGENT_TYPES", _AGENT_TYPES).split(",")
    }
    return _ADVISORY if {kind, kind.rpartition(":")[2]} & allowed else ""


if __name__ == "__main__":
    try:
        event = sys.argv[1]
        if note := {"SessionStart": _session_start, "SubagentStart": _subagent_start}[event]():
            output = {"hookEventName": event, "additionalContext": note}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
    finally:
        os._exit(0)
