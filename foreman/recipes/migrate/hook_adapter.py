"""Runs a Claude Code hook under agy: EVENT PLUGIN_ROOT COMMAND. It is copied, and runs alone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

_BLOCKS = 2


def _reply(event: str, done: subprocess.CompletedProcess[str]) -> dict[str, Any] | None:
    try:
        said = dict(json.loads(done.stdout))
    except (ValueError, TypeError):
        said = {"hookSpecificOutput": {"additionalContext": done.stdout.strip()}}
    if event == "Stop":
        if done.returncode == _BLOCKS:
            return {"decision": "continue", "reason": done.stderr.strip()}
        blocks = done.returncode == 0 and said.get("decision") == "block"
        return {"decision": "continue", "reason": said.get("reason", "")} if blocks else None
    context = said.get("hookSpecificOutput", {}).get("additionalContext")
    if done.returncode or not context:
        return None
    return {"injectSteps": [{"systemMessage": {"systemMessage": context}}]}


def main(event: str, root: str, command: str) -> None:
    given = json.load(sys.stdin)
    folder = given.get("cwd") or next(iter(given.get("workspacePaths") or ()), os.getcwd())
    # agy's transcript has another format, so the hook is given none.
    payload = {"hook_event_name": event, "session_id": given.get("conversationId"), "cwd": folder}
    payload.update(source="startup", stop_hook_active=bool(given.get("executionNum")))
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=dict(os.environ, CLAUDE_PROJECT_DIR=folder, CLAUDE_PLUGIN_ROOT=root),
        input=json.dumps(payload),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if reply := _reply(event, done):
        print(json.dumps(reply))


if __name__ == "__main__":
    main(*sys.argv[1:])
