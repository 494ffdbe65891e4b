"""The Claude Code plugin's hooks. This file runs on its own, with the standard library alone.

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
_SUBAGENT_ADVICE = (
    "For bulk reading or web research, `agy-foreman ask --type search --digest` saves context."
)
_DEFAULT_AGENT_TYPES = (
    "general-purpose,Explore,"
    "metaswarm:researcher-agent,metaswarm:coder-agent,metaswarm:code-review-agent"
)
_LAUNCHER = os.path.join(os.path.dirname(__file__), os.pardir, os.pardir, "agy-foreman.py")
_ON = ("1", "true", "on", "yes")
_OFF = ("off", "false", "0", "no", "disabled")
_DETACHING_COMMAND = r"agy-foreman\S*\s+(?:steer|approve|(?:run|ask)\b(?s:.*)\s--detach)\b"
_PRINTED_ID = r'(?m)^(?:\{"id": ")?([0-9a-f]{12})(?:"|$)'
_EXIT_WAKE = 2
_ERROR_TAIL_CHARS = 1500
_MAX_SUBAGENT_EVENT_BYTES = 1024 * 1024
_MAX_TOOL_EVENT_BYTES = 16 * 1024 * 1024


def _is_option_on(option: str) -> bool:
    value = os.environ.get(f"CLAUDE_PLUGIN_OPTION_{option}", "")
    return value.strip().lower() not in _OFF


def _run_foreman(*arguments: str) -> subprocess.CompletedProcess[str]:
    argv = [sys.executable, _LAUNCHER, *arguments]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def _is_agy_installed() -> bool:
    candidates = ["agy", "~/.local/bin/agy"]
    if os.environ.get("AGY_BIN"):
        candidates = [os.environ["AGY_BIN"]]
    return any(shutil.which(os.path.expanduser(candidate)) for candidate in candidates)


def _session_context() -> str:
    """Return what to tell a new session: how to delegate to agy, or why it can't."""
    version = _run_foreman("--version")
    if version.returncode != 0:
        reason = version.stderr[-_ERROR_TAIL_CHARS:]
        return f"agy-foreman can't run yet; /agy-foreman:setup fixes that. {reason}"
    if not _is_agy_installed():
        return (
            "agy was not found, so nothing can be delegated to it. `agy-foreman doctor` says more."
        )
    if _is_option_on("CODING_POLICY"):
        return f"agy is installed. {_POLICY}"
    return ""


def _subagent_context() -> str:
    """Return advice for a new subagent, if the user has turned that on for its type."""
    if os.environ.get("AGY_HOOKS_ENABLED", "").lower() not in _ON:
        return ""
    event = json.loads(sys.stdin.buffer.read(_MAX_SUBAGENT_EVENT_BYTES))
    agent_type = event["agent_type"]
    type_without_plugin = agent_type.rpartition(":")[2]
    listed = os.environ.get("AGY_HOOKS_AGENT_TYPES", _DEFAULT_AGENT_TYPES)
    allowed = {entry.strip() for entry in listed.split(",")}
    if agent_type in allowed or type_without_plugin in allowed:
        return _SUBAGENT_ADVICE
    return ""


def _add_context(event_name: str, context: str) -> None:
    """Have Claude Code show `context` to its model, unless it is empty."""
    if context:
        output = {"hookEventName": event_name, "additionalContext": context}
        print(json.dumps({"hookSpecificOutput": output}), flush=True)


def _is_known_id(id: str) -> bool:
    status = json.loads(_run_foreman("status", "--json", id).stdout)
    return bool(status["id"])


def _read_detached_ids() -> list[str]:
    """Return the ids of the jobs that the shell command described on stdin has just detached."""
    event = json.loads(sys.stdin.buffer.read(_MAX_TOOL_EVENT_BYTES))
    if not _is_option_on("WAKE"):
        return []
    if not re.search(_DETACHING_COMMAND, event["tool_input"]["command"]):
        return []
    printed = re.findall(_PRINTED_ID, event["tool_response"]["stdout"])
    # The same command may have printed other things that look like ids.
    return [id for id in printed if _is_known_id(id)]


def _wait_for_detached_jobs() -> int:
    """Wait for detached jobs, and return the exit status that wakes Claude Code if any ended.

    Only ids and statuses are passed on, and never anything that a worker wrote.
    """
    ids = _read_detached_ids()
    if not ids:
        return 0
    output = json.loads(_run_foreman("wait", "--json", *ids).stdout)
    lines = []
    for result in output.get("assignments", [output]):
        id = result["id"]
        status = result["status"]
        lines.append(f"agy job {id} is {status}. Run `agy-foreman wait {id}` to collect it.")
    if not lines:
        return 0
    print("\n".join(lines), end="", file=sys.stderr, flush=True)
    return _EXIT_WAKE


def main(event_name: str) -> int:
    """Handle one of Claude Code's events, and return the exit status."""
    if event_name == "PostToolUse":
        return _wait_for_detached_jobs()
    if event_name == "SessionStart":
        _add_context(event_name, _session_context())
    elif event_name == "SubagentStart":
        _add_context(event_name, _subagent_context())
    return 0


if __name__ == "__main__":
    exit_status = 0
    try:
        exit_status = main(sys.argv[1])
    finally:
        os._exit(exit_status)
