"""agy's SessionStart hook, which adds the worker protocol to a worker's conversation.

This file is copied and run on its own. It uses the standard library alone, only reads, and always
exits 0. It prints nothing for subagents, the user's own conversations or bad input.
"""

from __future__ import annotations

import json
import os
import re
import sys

TYPE_CHECKING = False  # importing typing would slow the start of every agy conversation
if TYPE_CHECKING:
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
_MAX_JSON_BYTES = 8 * 1024 * 1024
_MAX_LOG_BYTES = 4 * 1024 * 1024
_TRANSCRIPT_OPENING_BYTES = 200
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FIRST_CONVERSATION = rf"(?m)^[IWEF]\d{{4}} [^\]\n]*\] Created conversation ({_UUID})"
_HOST_REQUEST = "New assignment from the team lead."


class _Conversation:
    """The conversation that is starting, as agy describes it on stdin."""

    def __init__(self, payload: dict[str, Any]) -> None:
        self.id: str = payload.get("conversationId", "")
        self.transcript: str = payload.get("transcriptPath", "")
        self.prompt: str = payload.get("lastUserInput") or ""

    def is_valid(self) -> bool:
        """Return whether the id is a UUID, and the transcript is this conversation's own."""
        if not re.fullmatch(_UUID, self.id):
            return False
        own_path = rf"/{re.escape(self.id)}/\.system_generated/logs/transcript(_full)?\.jsonl\Z"
        return re.search(own_path, self.transcript) is not None


def _read_text(path: str, limit: int) -> str:
    """Return the start of a file, or "" if it can't be read. A FIFO does not block."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        with open(descriptor, "rb") as stream:
            data = stream.read(limit)
    except OSError:
        return ""
    if not data:  # None, if the read would have blocked
        return ""
    return data.decode("utf-8-sig", "replace")


def _read_object(path: str) -> dict[str, Any]:
    """Return the JSON object in a file, or an empty one if the file is missing or damaged."""
    try:
        return dict(json.loads(_read_text(path, _MAX_JSON_BYTES)))
    except (ValueError, TypeError):
        return {}


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _state_home() -> str:
    folder = os.environ.get("XDG_STATE_HOME", "")
    if os.path.isabs(folder):
        return folder
    return os.path.expanduser("~/.local/state")


def _conversation_id_of(launch: dict[str, Any]) -> str | None:
    """Return the id of a launch's own conversation, if it is known yet."""
    if launch["conversation"]:
        return str(launch["conversation"])
    # The hook fires at the first prompt, often before the supervisor has learnt the id.
    # A launch's first conversation is its own; those of subagents come later.
    log = _read_text(launch["log"], _MAX_LOG_BYTES)
    created = re.search(_FIRST_CONVERSATION, log)
    if created:
        return created[1]
    return None


def _is_our_worker(conversation: _Conversation, state_home: str) -> bool:
    """Return whether the conversation belongs to one of our launches with a turn in progress."""
    live = os.path.join(state_home, "agy-foreman", "live")
    if not os.path.isdir(live):
        return False
    for name in os.listdir(live):
        launch = _read_object(os.path.join(live, name))
        if not launch.get("active") or not _is_alive(launch["owner"]):
            continue
        known_id = _conversation_id_of(launch)
        if known_id == conversation.id:
            return True
        if known_id is None and conversation.prompt == launch["active"]["request"]:
            return True
    return False


def _read_supervision(state_home: str) -> dict[str, Any]:
    """Read the host's record of its workers, which lies beside its state file's real path."""
    state_file = os.environ.get("FOREMAN_CONTEXT_STATE")
    if not state_file:
        state_file = os.path.join(state_home, "foreman", "state.json")
    real_path = os.path.realpath(os.path.expanduser(state_file))
    return _read_object(f"{real_path}.supervision.json")


def _current_enrollment(member: dict[str, Any]) -> dict[str, Any]:
    """Return what the host knows about one of its workers now."""
    # The host never rewrites an enrollment: what it learns later is appended, and the last wins.
    refinements = member.get("refinements") or ()
    enrollment = {}
    for record in [member["assignment"], *refinements]:
        for key, value in record.items():
            if value:
                enrollment[key] = value
    return enrollment


def _is_host_worker(conversation: _Conversation, member: dict[str, Any]) -> bool:
    """Return whether the conversation is that of `member`, a worker that the host enrolled."""
    enrollment = _current_enrollment(member)
    if not member.get("active"):
        return False

    enrolled_pane = enrollment.get("pane_id")
    this_pane = os.environ.get("HERDR_PANE_ID")
    knows_both_panes = bool(enrolled_pane and this_pane)
    if knows_both_panes and enrolled_pane != this_pane:
        return False

    session = enrollment.get("native_session")
    if session:
        if isinstance(session, dict):
            session = session["value"]
        return bool(conversation.id == session)

    # Herdr has no id before the first prompt, so the host enrolls the pane without one.
    if not knows_both_panes or not conversation.prompt.startswith(_HOST_REQUEST):
        return False
    # A subagent's transcript opens with a system message.
    opening = _read_text(conversation.transcript, _TRANSCRIPT_OPENING_BYTES)
    return not opening or "USER_EXPLICIT" in opening


def _message_for(conversation: _Conversation) -> str | None:
    """Return the text to add to the conversation, or None if it is not a worker's."""
    state_home = _state_home()
    if _is_our_worker(conversation, state_home):
        return PROTOCOL

    supervision = _read_supervision(state_home)
    members = supervision.get("members", [])
    if not any(_is_host_worker(conversation, member) for member in members):
        return None
    holds = supervision.get("holds") or ()
    if any(hold.get("resumed_at") is None for hold in holds):
        return UNDER_HOLD
    return PROTOCOL


def main() -> None:
    """Read agy's event from stdin, and print the step to inject, if there is one."""
    data = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    if len(data) > MAX_INPUT_BYTES:
        return
    conversation = _Conversation(json.loads(data))
    if not conversation.is_valid():
        return
    message = _message_for(conversation)
    if message:
        step = {"systemMessage": {"systemMessage": message}}
        print(json.dumps({"injectSteps": [step]}), flush=True)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # whatever went wrong, agy's turn goes on
