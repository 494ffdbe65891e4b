"""Runs a Claude Code hook under agy: EVENT PLUGIN_ROOT COMMAND. It is copied, and runs alone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

_EXIT_BLOCKS = 2  # the status with which a Claude Code hook blocks its event


def _parse_output(stdout: str) -> dict[str, Any]:
    """Parse a hook's output. Claude Code takes any that is not JSON as context for the model."""
    try:
        return dict(json.loads(stdout))
    except (ValueError, TypeError):
        return {"hookSpecificOutput": {"additionalContext": stdout.strip()}}


def _reply_to_stop(hook: subprocess.CompletedProcess[str]) -> dict[str, Any] | None:
    """Tell agy to continue if the hook blocked the stop."""
    if hook.returncode == _EXIT_BLOCKS:
        return {"decision": "continue", "reason": hook.stderr.strip()}
    output = _parse_output(hook.stdout)
    if hook.returncode == 0 and output.get("decision") == "block":
        return {"decision": "continue", "reason": output.get("reason", "")}
    return None


def _reply_to_start(hook: subprocess.CompletedProcess[str]) -> dict[str, Any] | None:
    """Pass the hook's context to agy as a system message."""
    output = _parse_output(hook.stdout)
    context = output.get("hookSpecificOutput", {}).get("additionalContext")
    if hook.returncode != 0 or not context:
        return None
    return {"injectSteps": [{"systemMessage": {"systemMessage": context}}]}


def _working_folder(request: dict[str, Any]) -> str:
    if request.get("cwd"):
        return str(request["cwd"])
    if request.get("workspacePaths"):
        return str(request["workspacePaths"][0])
    return os.getcwd()


def main(event: str, root: str, command: str) -> None:
    """Translate agy's request on stdin, run the hook, and print its reply in agy's format."""
    request = json.load(sys.stdin)
    folder = _working_folder(request)
    # agy's transcript has another format, so the hook is given none.
    payload = {
        "hook_event_name": event,
        "session_id": request.get("conversationId"),
        "cwd": folder,
        "source": "startup",
        "stop_hook_active": bool(request.get("executionNum")),
    }
    hook = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=dict(os.environ, CLAUDE_PROJECT_DIR=folder, CLAUDE_PLUGIN_ROOT=root),
        input=json.dumps(payload),
        capture_output=True,
        text=True,
        errors="replace",
    )
    reply = _reply_to_stop(hook) if event == "Stop" else _reply_to_start(hook)
    if reply:
        print(json.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
