"""The Claude Code plugin's hooks. Run on its own with the standard library.

They exit 0 whatever goes wrong. Exit 2 from the hook that waits is what wakes Claude Code.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys

_POLICY = (
    "agy-foreman can hand work to Google's agy on the user's subscription. Delegate large reading "
    "or research with `agy-foreman ask --digest`, and edits with `agy-foreman run --worktree "
    "--check CMD --detach`; the delegate-to-agy skill has the loop. Keep small tasks and final "
    "judgment yourself."
)
_LAUNCHER = os.path.join(os.path.dirname(__file__), os.pardir, os.pardir, "agy-foreman.py")
_OFF = ("off", "false", "0", "no", "disabled")
_DETACHES = re.compile(r"agy-foreman\S*\s+(?:steer|approve|(?:run|ask)\b(?s:.*)\s--detach)\b")
_PRINTED_ID = re.compile(r'(?m)^(?:\{"id": ")?([0-9a-f]{12})(?:"|$)')
_WAKE = 2
_ADVISORY = (
    "For bulk reading or web research, `agy-foreman ask --type search --digest` saves context."
)
_AGENT_TYPES = (
    "general-purpose,Explore,"
    "metaswarm:researcher-agent,metaswarm:coder-agent,metaswarm:code-review-agent"
)


def _is_on(option: str) -> bool:
    return os.environ.get(f"CLAUDE_PLUGIN_OPTION_{option}", "").strip().lower() not in _OFF


def _launch(*arguments: str) -> subprocess.CompletedProcess[str]:
    argv = [sys.executable, _LAUNCHER, *arguments]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def _session_start() -> str:
    if (runtime := _launch("--version")).returncode:
        return f"agy-foreman can't run yet; /agy-foreman:setup fixes that. {runtime.stderr[-1500:]}"
    chosen = os.environ.get("AGY_BIN")
    candidates = [chosen] if chosen else ["agy", "~/.local/bin/agy"]
    if any(shutil.which(os.path.expanduser(candidate)) for candidate in candidates):
        return f"agy is installed. {_POLICY}" if _is_on("CODING_POLICY") else ""
    return "agy was not found, so nothing can be delegated to it. `agy-foreman doctor` says more."


def _subagent_start() -> str:
    if os.environ.get("AGY_HOOKS_ENABLED", "").lower() not in ("1", "true", "on", "yes"):
        return ""
    kind = json.loads(sys.stdin.buffer.read(2**20))["agent_type"]
    allowed = {
        entry.strip() for entry in os.environ.get("AGY_HOOKS_AGENT_TYPES", _AGENT_TYPES).split(",")
    }
    return _ADVISORY if {kind, kind.rpartition(":")[2]} & allowed else ""


def _await_jobs() -> str:
    """Wait for the jobs that a command has just detached. No word of a worker's is passed on."""
    call = json.loads(sys.stdin.buffer.read(2**24))
    if not (_is_on("WAKE") and _DETACHES.search(call["tool_input"]["command"])):
        return ""
    if not (ids := _PRINTED_ID.findall(call["tool_response"]["stdout"])):
        return ""
    # The same command may have printed other things that look like ids.
    if not (ids := [id for id in ids if json.loads(_launch("status", "--json", id).stdout)["id"]]):
        return ""
    answer = json.loads(_launch("wait", "--json", *ids).stdout)
    return "\n".join(
        f"agy job {one['id']} is {one['status']}. Run `agy-foreman wait {one['id']}` to collect it."
        for one in answer.get("assignments", [answer])
    )


def _answer(event: str) -> int:
    if event == "PostToolUse":
        news = _await_jobs()
        print(news, end="", file=sys.stderr, flush=True)
        return _WAKE if news else 0
    if note := {"SessionStart": _session_start, "SubagentStart": _subagent_start}[event]():
        output = {"hookEventName": event, "additionalContext": note}
        print(json.dumps({"hookSpecificOutput": output}), flush=True)
    return 0


if __name__ == "__main__":
    status = 0
    try:
        status = _answer(sys.argv[1])
    finally:
        os._exit(status)
