"""What a conversation leaves on disk, and the hooks that it runs."""

from __future__ import annotations

import fcntl
import json
import os
import time
import unicodedata

from .options import Options
from .scenario import append_text, load_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHORT_TRANSCRIPT = "transcript.jsonl"
_FULL_TRANSCRIPT = "transcript_full.jsonl"
_MAX_SHORT_CONTENT_BYTES = 4096
_MAX_REQUEST_BYTES = 192_000
_MODEL_SELECTION = (
    "\n<USER_SETTINGS_CHANGE>\nThe user changed setting `Model Selection` from {} to {}. "
    "No need to comment on this change if the user doesn't ask about it. If reporting what model "
    "you are, please use a human readable name instead of the exact string."
    "\n</USER_SETTINGS_CHANGE>"
)
_MESSAGE_PREAMBLE = (
    "The following is a <SYSTEM_MESSAGE> not actually sent by the user. It is provided by the "
    "system as important information to pay attention to."
)
_RESTART_NOTICE = (
    "[Notice] All your subagents and background tasks have been stopped due to server restart."
)


def _new_id() -> str:
    """Return a random UUID. The `uuid` module is slow to import."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def sanitised(prompt: str) -> str:
    """Return a prompt as agy records it, with no control or invisible characters."""
    characters = []
    for character in prompt:
        category = unicodedata.category(character)
        is_control = category == "Cc" and character not in "\t\n\r"
        if is_control or character == "\ufffd":
            characters.append(" ")
        elif category not in ("Cf", "Co", "Cn"):
            characters.append(character)
    return "".join(characters)


def shortened(row: dict[str, Any]) -> dict[str, Any]:
    """Return a row as the short transcript has it: arguments as JSON text, and long content cut."""
    row = dict(row)
    if "tool_calls" in row:
        row["tool_calls"] = [_encode_arguments(call) for call in row["tool_calls"]]
    content = row.get("content", "").encode()
    if len(content) > _MAX_SHORT_CONTENT_BYTES:
        half = _MAX_SHORT_CONTENT_BYTES // 2
        head = content[:half].decode(errors="ignore")
        tail = content[-half:].decode(errors="ignore")
        removed = len(content) - len((head + tail).encode())
        row["content"] = f"{head}\n<truncated {removed} bytes>\n{tail}"
        row["truncated_fields"] = ["content"]
    return row


def _encode_arguments(call: dict[str, Any]) -> dict[str, Any]:
    arguments = {key: json.dumps(value) for key, value in call["args"].items()}
    return {"name": call["name"], "args": arguments}


def _read_agent_hooks(folder: str) -> list[dict[str, Any]]:
    """Read the front matter of custom agents. Of YAML it knows only `hooks: ` and then JSON."""
    agents = os.path.join(folder, "agents")
    if not os.path.isdir(agents):
        return []
    blocks = []
    for name in os.listdir(agents):
        with open(os.path.join(agents, name), encoding="utf-8-sig") as stream:
            front_matter, _, _ = stream.read().partition("\n---")
        for line in front_matter.splitlines():
            if line.startswith("hooks: "):
                blocks.append(json.loads(line.removeprefix("hooks: ")))
    return blocks


def _find_hook_commands(folder: str, event: str) -> list[str]:
    blocks = list(load_json(f"{folder}/hooks.json").values())
    blocks += _read_agent_hooks(folder)
    commands = []
    for block in blocks:
        if block.get("enabled", True):
            commands += [hook["command"] for hook in block.get(event, [])]
    return commands


class Conversation:
    """One conversation and its two transcripts. It has no id until it is started or resumed."""

    def __init__(self, options: Options, may_resume: bool = True) -> None:
        self.options = options
        self.scenario = options.scenario
        self.id = ""
        self.step = 0  # the index of the next row
        self.turns = 0
        self.label = options.label
        self.model = options.model
        self.warning = ""
        self._recorded_label = "None"
        self._just_resumed = False

        wanted_id = options.flags.get("--conversation")
        if may_resume and wanted_id:
            self._resume(wanted_id)

    def _logs_folder(self, conversation_id: str) -> str:
        return f"{self.scenario.data}/brain/{conversation_id}/.system_generated/logs"

    def _path(self, name: str) -> str:
        return f"{self._logs_folder(self.id)}/{name}"

    def create_subagent(self, model: str) -> Conversation:
        """Return a subagent's conversation, which opens with a message in place of a request."""
        child = Conversation(self.options, may_resume=False)
        child.id = _new_id()
        child.model = model
        os.makedirs(self._logs_folder(child.id))
        self.options.log(f"Created conversation {child.id}")
        child.write_message(sender=self.id, text="Help with a part of the task.")
        return child

    def _resume(self, wanted_id: str) -> None:
        transcript = f"{self._logs_folder(wanted_id)}/{_SHORT_TRANSCRIPT}"
        if "forgets" in self.scenario.faults or not os.path.exists(transcript):
            self.warning = f'warning: conversation "{wanted_id}" not found'
            self.options.log(f"Conversation {wanted_id} not found, ignoring --conversation flag")
            return
        with open(transcript, "rb") as stream:
            rows = [json.loads(line) for line in stream if line.endswith(b"}\n")]
        self.step = max(row["step_index"] for row in rows) + 1
        self.turns = sum(row["type"] == "USER_INPUT" for row in rows)
        self._just_resumed = True
        self._recorded_label = self.label
        self._enter(wanted_id)

    def _enter(self, conversation_id: str) -> None:
        """Switch to a conversation, and hold its presence lock until this process ends."""
        self.id = conversation_id
        presence = f"{self.scenario.data}/presence"
        os.makedirs(presence, exist_ok=True)
        lock = os.open(f"{presence}/{self.id}.lock", os.O_CREAT | os.O_RDWR)
        fcntl.flock(lock, fcntl.LOCK_SH)
        self.options.log(f"Streaming conversation {self.id}")

    def read_first_request(self) -> str:
        with open(self._path(_FULL_TRANSCRIPT), "rb") as stream:
            first_row = json.loads(stream.readline())
        return str(first_row["content"])

    def start_new(self) -> None:
        """Start an empty conversation, as /clear does."""
        self.step = 0
        self._recorded_label = "None"
        self._just_resumed = False
        conversation_id = _new_id()
        self.options.log(f"Created conversation {conversation_id} (backend=local)")
        os.makedirs(self._logs_folder(conversation_id))
        self._enter(conversation_id)

    def write_request(self, text: str, faults: set[str]) -> None:
        """Begin a turn: log the user's request, write its row, and run the hooks."""
        if not self.id:
            self.start_new()
        self.turns += 1
        self._log_request(text)

        is_first = self.step == 0
        content = self._wrap_request(text, faults)
        label = self.label
        if "transcript_model" in faults:
            label = "Gemini 3.5 Flash (Low)"
        if label != self._recorded_label and "no_selection" not in faults:
            content += _MODEL_SELECTION.format(self._recorded_label, label)
            self._recorded_label = label
        content = content.encode()[:_MAX_REQUEST_BYTES].decode(errors="ignore")
        self.write_row("USER_EXPLICIT", "USER_INPUT", content=content)

        if self._just_resumed:
            self._just_resumed = False
            self.write_message(sender="system", text=_RESTART_NOTICE)
        if is_first:
            self._run_hooks("SessionStart", text)
        self._run_hooks("PreInvocation", text)

    def _log_request(self, text: str) -> None:
        log = self.options.log
        log(f"HandleUserInput called with text: {json.dumps(text)}")
        log(f"Forwarding user message to conversation {self.id} (items=1, media=0)")
        mode = self.options.mode or "default"
        tag = "jetski_mode_" + mode.replace("-", "_")
        log(f'[Sonar] Resolved active tags: [{tag} policy_guardian] (detected surface: "")')

    def _wrap_request(self, text: str, faults: set[str]) -> str:
        request = sanitised(text).rstrip()
        if self.options.mode == "plan":
            request = f"/plan {request}"
        if "altered_request" in faults:
            request = request[1:]
        return (
            f"<USER_REQUEST>\n{request}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\n"
            f"The current local time is: {_now()}.\n</ADDITIONAL_METADATA>"
        )

    def write_message(self, sender: str, text: str) -> None:
        """Write a message from the system, a background task or another agent."""
        body = (
            f"[Message] timestamp={_now()} sender={sender} "
            f"priority=MESSAGE_PRIORITY_HIGH content={text}"
        )
        content = f"{_MESSAGE_PREAMBLE}\n\n<SYSTEM_MESSAGE>\n{body}\n</SYSTEM_MESSAGE>"
        self.write_row("SYSTEM", "SYSTEM_MESSAGE", content=content)

    def write_response(self, short_only: bool = False, **fields: Any) -> None:
        """Write a response of the model, with its token counts."""
        usage: dict[str, Any] = {
            "input_tokens": 1200,
            "cache_read_tokens": 300,
            "output_tokens": 40,
        }
        if self.scenario.is_at_least("1.5.14"):
            usage["model"] = self.model
        self.write_row("MODEL", "PLANNER_RESPONSE", short_only=short_only, **usage, **fields)

    def write_tool_call(self, name: str, arguments: dict[str, Any]) -> None:
        """Write a response that holds one tool call and no text."""
        self.write_response(tool_calls=[{"name": name, "args": arguments}])

    def write_tool_result(self, content: str, status: str = "DONE") -> None:
        self.write_row("MODEL", "GENERIC", status, content=content)

    def write_row(
        self, source: str, kind: str, status: str = "DONE", short_only: bool = False, **fields: Any
    ) -> None:
        """Append a row to both transcripts, or with `short_only` leave it out of the full one."""
        row = {
            "step_index": self.step,
            "source": source,
            "type": kind,
            "status": status,
            "created_at": _now(),
            **fields,
        }
        self.step += 1
        self._append(_SHORT_TRANSCRIPT, shortened(row))
        if not short_only:
            self._append(_FULL_TRANSCRIPT, row)

    def _append(self, transcript: str, row: dict[str, Any]) -> None:
        line = json.dumps(row, ensure_ascii=False, separators=(",", ":"))
        append_text(self._path(transcript), line + "\n")

    def write_broken_row(self) -> None:
        append_text(self._path(_SHORT_TRANSCRIPT), '{"step_index":\n')

    def _run_hooks(self, event: str, prompt: str) -> None:
        """Run the user's hooks, and those of each workspace folder, trusted or not."""
        folders = [os.path.expanduser("~/.gemini/config")]
        folders += [os.path.join(folder, ".agents") for folder in self.options.folders]
        for folder in folders:
            for command in _find_hook_commands(folder, event):
                self._run_hook(command, folder=folder, prompt=prompt)

    def _run_hook(self, command: str, folder: str, prompt: str) -> None:
        import subprocess  # it would double the start-up time, and few tests have hooks

        payload = {
            "conversationId": self.id,
            "transcriptPath": self._path(_FULL_TRANSCRIPT),
            "lastUserInput": prompt,
            "modelName": self.model,
            "workspacePaths": self.options.folders,
        }
        process = subprocess.run(
            command, shell=True, cwd=folder, capture_output=True, input=json.dumps(payload).encode()
        )
        reply = json.loads(process.stdout or "{}")
        for step in reply.get("injectSteps", []):
            content = step["systemMessage"]["systemMessage"]
            self.write_row("SYSTEM_SDK", "SYSTEM_MESSAGE", content=content)
