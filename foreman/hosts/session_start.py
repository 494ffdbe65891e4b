"""agy's SessionStart hook: gives the worker protocol to an active assignment's conversation.

This file is copied and run on its own. It uses the standard library alone, only reads, and always
exits 0. It prints nothing for subagents, the user's own conversations or bad input.
"""

from __future__ import annotations

import json
import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

PROTOCOL = """\
# Worker protocol

A foreman gave you this assignment, and nobody is watching as you work.

- Do what the request or its brief says, and nothing beyond it. Read a brief to its last line.
- Stay in the working directory. Dispatch no other workers, and don't approve your own work.
- Write the report to the path that the request names: what you changed, what you ran and what it
  showed, then a `## Handoff observations` section. Write `unknown` for what you did not check.
- If you can't go on, ask no question: say why under `## BLOCKED` in the report, and finish.
- Let background tasks and subagents end before you finish.
- End your reply, and any later one, with a blank line and then the request's `REPORT:` line,
  exactly as given: not indented, quoted, fenced or in a list.
"""
UNDER_HOLD = """\
# The foreman has a hold open

Your assignment is paused. Start no new work and change no file until the foreman resumes it.
"""
MAX_INPUT_BYTES = 65536
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FIRST_CONVERSATION = rf"(?m)^[IWEF]\d{{4}} [^\]\n]*\] Created conversation ({_UUID})"
_HOST_REQUEST = "New assignment from the team lead."


def _read(path: str, limit: int) -> str:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            return (stream.read(limit) or b"").decode("utf-8-sig", "replace")
    except OSError:
        return ""


def _objects(paths: list[str]) -> Iterator[dict[str, Any]]:
    for path in paths:
        try:
            yield dict(json.loads(_read(path, 2**23)))
        except (ValueError, TypeError):
            continue


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _is_ours(state: str, conversation: str, prompt: str) -> bool:
    live = os.path.join(state, "agy-foreman", "live")
    names = os.listdir(live) if os.path.isdir(live) else []
    for launch in _objects([os.path.join(live, name) for name in names]):
        if launch.get("active") and _is_alive(launch["owner"]):
            # The hook fires at the first prompt, often before the supervisor has learnt the id.
            # A launch's first conversation is its own; those of subagents come later.
            logged = (
                None
                if launch["conversation"]
                else re.search(_FIRST_CONVERSATION, _read(launch["log"], 2**22))
            )
            known = logged[1] if logged else launch["conversation"]
            if known == conversation or (not known and prompt == launch["active"]["request"]):
                return True
    return False


def _supervision(state: str) -> dict[str, Any]:
    """Read the host's record of its workers, which lies beside its state file's real path."""
    host = os.environ.get("FOREMAN_CONTEXT_STATE") or os.path.join(state, "foreman", "state.json")
    return next(_objects([f"{os.path.realpath(os.path.expanduser(host))}.supervision.json"]), {})


def _is_member(member: dict[str, Any], conversation: str, prompt: str, transcript: str) -> bool:
    # The host never rewrites an enrollment: what it learns later is appended, and the last wins.
    known: dict[str, Any] = {}
    for facts in [member["assignment"], *(member.get("refinements") or ())]:
        known.update((key, value) for key, value in facts.items() if value)
    pane, here = known.get("pane_id"), os.environ.get("HERDR_PANE_ID")
    if not member.get("active") or (pane and here and pane != here):
        return False
    if session := known.get("native_session"):
        return bool(conversation == (session["value"] if isinstance(session, dict) else session))
    # Herdr has no id before the first prompt, so the host enrolls the pane without one.
    if not (here and pane and prompt.startswith(_HOST_REQUEST)):
        return False
    opening = _read(transcript, 200)  # a subagent's opens with a system message
    return not opening or "USER_EXPLICIT" in opening


def _injection(text: str) -> dict[str, Any]:
    return {"injectSteps": [{"systemMessage": {"systemMessage": text}}]}


def answer(data: bytes) -> dict[str, Any] | None:
    payload = json.loads(data) if len(data) <= MAX_INPUT_BYTES else {}
    conversation, transcript = payload.get("conversationId", ""), payload.get("transcriptPath", "")
    its_own = rf"/{re.escape(conversation)}/\.system_generated/logs/transcript(_full)?\.jsonl\Z"
    if not (re.fullmatch(_UUID, conversation) and re.search(its_own, transcript)):
        return None
    state = os.environ.get("XDG_STATE_HOME", "")
    state = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    prompt = payload.get("lastUserInput") or ""
    if _is_ours(state, conversation, prompt):
        return _injection(PROTOCOL)
    host = _supervision(state)
    if not any(
        _is_member(one, conversation, prompt, transcript) for one in host.get("members", [])
    ):
        return None
    is_held = any(hold.get("resumed_at") is None for hold in host.get("holds") or ())
    return _injection(UNDER_HOLD if is_held else PROTOCOL)


if __name__ == "__main__":
    try:
        if steps := answer(sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)):
            print(json.dumps(steps), flush=True)
    finally:
        os._exit(0)  # whatever went wrong, agy's turn goes on
