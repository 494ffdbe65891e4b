"""What a conversation leaves on disk, and the hooks that it runs."""

from __future__ import annotations

import fcntl
import json
import os
import time
import unicodedata

from .options import Options
from .scenario import append, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SELECTION = (
    "\n<USER_SETTINGS_CHANGE>\nThe user changed setting `Model Selection` from {} to {}. "
    "No need to comment on this change if the user doesn't ask about it. If reporting what model "
    "you are, please use a human readable name instead of the exact string."
    "\n</USER_SETTINGS_CHANGE>"
)
_PREAMBLE = (
    "The following is a <SYSTEM_MESSAGE> not actually sent by the user. It is provided by the "
    "system as important information to pay attention to."
)


def fresh_id() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def sanitised(prompt: str) -> str:
    def kept(character: str) -> str:
        category = unicodedata.category(character)
        if character == "\ufffd" or (category == "Cc" and character not in "\t\n\r"):
            return " "
        return "" if category in ("Cf", "Co", "Cn") else character

    return "".join(map(kept, prompt))


def shortened(row: dict[str, Any]) -> dict[str, Any]:
    row = dict(row)
    if "tool_calls" in row:
        row["tool_calls"] = [
            {
                "name": call["name"],
                "args": {key: json.dumps(value) for key, value in call["args"].items()},
            }
            for call in row["tool_calls"]
        ]
    if len(data := row.get("content", "").encode()) > 4096:
        head, tail = data[:2048].decode(errors="ignore"), data[-2048:].decode(errors="ignore")
        removed = len(data) - len((head + tail).encode())
        row["content"] = f"{head}\n<truncated {removed} bytes>\n{tail}"
        row["truncated_fields"] = ["content"]
    return row


def _hooks_of_agents(folder: str) -> list[dict[str, Any]]:
    """Read the front matter of custom agents. Of YAML it knows only `hooks: ` and then JSON."""
    agents = os.path.join(folder, "agents")
    blocks = []
    for name in os.listdir(agents) if os.path.isdir(agents) else ():
        with open(os.path.join(agents, name), encoding="utf-8-sig") as stream:
            front_matter = stream.read().partition("\n---")[0]
        for line in front_matter.splitlines():
            if line.startswith("hooks: "):
                blocks.append(json.loads(line.removeprefix("hooks: ")))
    return blocks


class Conversation:
    def __init__(self, options: Options, resuming: bool = True) -> None:
        self.options = options
        self.scenario = options.scenario
        self.id = ""
        self.step = 0
        self.turns = 0
        self.label = options.label
        self.model = options.model
        self._recorded_label = "None"
        self._resumed = False
        self.warning = ""
        if resuming and (wanted := options.given.get("--conversation")):
            self._resume(wanted)

    def _path(self, name: str, conversation: str = "") -> str:
        return f"{self.scenario.data}/brain/{conversation or self.id}/.system_generated/logs/{name}"

    def log(self, message: str) -> None:
        self.options.log(message)

    def subagent(self, model: str) -> Conversation:
        """A conversation of its own, which opens with a message in place of a request."""
        child = Conversation(self.options, resuming=False)
        child.id, child.model = fresh_id(), model
        os.makedirs(child._path(""))
        self.log(f"Created conversation {child.id}")
        child.message(self.id, "Help with a part of the task.")
        return child

    def _resume(self, wanted: str) -> None:
        if "forgets" in self.scenario.faults or not os.path.exists(
            self._path("transcript.jsonl", wanted)
        ):
            self.warning = f'warning: conversation "{wanted}" not found'
            self.log(f"Conversation {wanted} not found, ignoring --conversation flag")
            return
        with open(self._path("transcript.jsonl", wanted), "rb") as stream:
            rows = [json.loads(line) for line in stream if line.endswith(b"}\n")]
        self.step = max(row["step_index"] for row in rows) + 1
        self.turns = sum(row["type"] == "USER_INPUT" for row in rows)
        self._resumed, self._recorded_label = True, self.label
        self._enter(wanted)

    def _enter(self, conversation: str) -> None:
        self.id = conversation
        os.makedirs(f"{self.scenario.data}/presence", exist_ok=True)
        lock = os.open(f"{self.scenario.data}/presence/{self.id}.lock", os.O_CREAT | os.O_RDWR)
        fcntl.flock(lock, fcntl.LOCK_SH)
        self.log(f"Streaming conversation {self.id}")

    def first_request(self) -> str:
        with open(self._path("transcript_full.jsonl"), "rb") as stream:
            return str(json.loads(stream.readline())["content"])

    def clear(self) -> None:
        self.step, self._recorded_label, self._resumed = 0, "None", False
        conversation = fresh_id()
        self.log(f"Created conversation {conversation} (backend=local)")
        os.makedirs(self._path("", conversation))
        self._enter(conversation)

    def prompt(self, text: str, faults: set[str]) -> None:
        if not self.id:
            self.clear()
        self.turns += 1
        self.log(f"HandleUserInput called with text: {json.dumps(text)}")
        self.log(f"Forwarding user message to conversation {self.id} (items=1, media=0)")
        tag = "jetski_mode_" + (self.options.mode or "default").replace("-", "_")
        self.log(f'[Sonar] Resolved active tags: [{tag} policy_guardian] (detected surface: "")')
        recorded = ("/plan " if self.options.mode == "plan" else "") + sanitised(text).rstrip()
        if "altered_request" in faults:
            recorded = recorded[1:]
        label = "Gemini 3.5 Flash (Low)" if "transcript_model" in faults else self.label
        content = (
            f"<USER_REQUEST>\n{recorded}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\n"
            f"The current local time is: {_now()}.\n</ADDITIONAL_METADATA>"
        )
        if label != self._recorded_label and "no_selection" not in faults:
            content += _SELECTION.format(self._recorded_label, label)
            self._recorded_label = label
        first = self.step == 0
        self.write(
            "USER_EXPLICIT", "USER_INPUT", content=content.encode()[:192000].decode(errors="ignore")
        )
        if self._resumed:
            self._resumed = False
            notice = (
                "All your subagents and background tasks have been stopped due to server restart."
            )
            self.message("system", f"[Notice] {notice}")
        for event in ("SessionStart", "PreInvocation")[0 if first else 1 :]:
            self._run_hooks(event, text)

    def message(self, sender: str, text: str) -> None:
        body = f"[Message] timestamp={_now()} sender={sender} "
        body += f"priority=MESSAGE_PRIORITY_HIGH content={text}"
        self.write(
            "SYSTEM",
            "SYSTEM_MESSAGE",
            content=f"{_PREAMBLE}\n\n<SYSTEM_MESSAGE>\n{body}\n</SYSTEM_MESSAGE>",
        )

    def respond(self, twin: bool = True, **fields: Any) -> None:
        extra: dict[str, Any] = {"input_tokens": 1200, "cache_read_tokens": 300}
        extra["output_tokens"] = 40
        if self.scenario.at_least("1.5.14"):
            extra["model"] = self.model
        self.write("MODEL", "PLANNER_RESPONSE", twin=twin, **extra | fields)

    def write(
        self, source: str, kind: str, status: str = "DONE", twin: bool = True, **fields: Any
    ) -> None:
        row = {"step_index": self.step, "source": source, "type": kind, "status": status}
        row |= {"created_at": _now(), **fields}
        self.step += 1
        for name, written in (("transcript.jsonl", shortened(row)), ("transcript_full.jsonl", row))[
            : 1 + twin
        ]:
            append(
                self._path(name),
                json.dumps(written, ensure_ascii=False, separators=(",", ":")) + "\n",
            )

    def write_broken_row(self) -> None:
        append(self._path("transcript.jsonl"), '{"step_index":\n')

    def _run_hooks(self, event: str, prompt: str) -> None:
        """Those of a workspace folder run too, whether or not it is trusted."""
        own = [os.path.join(folder, ".agents") for folder in self.options.folders]
        for folder in (os.path.expanduser("~/.gemini/config"), *own):
            self._run_hooks_in(folder, event, prompt)

    def _run_hooks_in(self, folder: str, event: str, prompt: str) -> None:
        for block in (*load(f"{folder}/hooks.json").values(), *_hooks_of_agents(folder)):
            for hook in block.get(event, []) if block.get("enabled", True) else []:
                import subprocess

                payload = {
                    "conversationId": self.id,
                    "transcriptPath": self._path("transcript_full.jsonl"),
                    "lastUserInput": prompt,
                    "modelName": self.model,
                    "workspacePaths": self.options.folders,
                }
                said = subprocess.run(
                    hook["command"],
                    shell=True,
                    cwd=folder,
                    capture_output=True,
                    input=json.dumps(payload).encode(),
                ).stdout
                for step in json.loads(said or "{}").get("injectSteps", []):
                    self.write(
                        "SYSTEM_SDK",
                        "SYSTEM_MESSAGE",
                        content=step["systemMessage"]["systemMessage"],
                    )
