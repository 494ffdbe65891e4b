"""What the simulated account and host have, and what goes wrong."""

from __future__ import annotations

import fcntl
import json
import os
import time

TYPE_CHECKING = False  # `typing` alone would add a third to the start-up time
if TYPE_CHECKING:
    from typing import Any

_EFFORT_LABELS = {"low": "Low", "medium": "Medium", "high": "High", "xhigh": "XHigh"}


def _variants(base: str, name: str, *efforts: str) -> dict[str, str]:
    return {f"{base}-{effort}": f"{name} ({_EFFORT_LABELS[effort]})" for effort in efforts}


_HYDROGEN = _variants("gemini-4-hydrogen", "Gemini 4 Hydrogen", "high", "xhigh", "medium", "low")
_CLAUDE_5 = {
    **_variants("claude-opus-5-5", "Claude Opus 5.5", "low", "medium", "high"),
    **_variants("claude-sonnet-5-5", "Claude Sonnet 5.5", "low", "medium", "high"),
}
CATALOGS = {
    "classic": {
        **_variants("gemini-3.8-flash", "Gemini 3.8 Flash", "high", "medium", "low"),
        **_variants("gemini-3.1-pro", "Gemini 3.1 Pro", "high", "low"),
        "claude-sonnet-4-6": "Claude Sonnet 4.6 (Thinking)",
        "claude-opus-4-6-thinking": "Claude Opus 4.6 (Thinking)",
        "gpt-oss-120b-medium": "GPT-OSS 120B (Medium)",
    },
    "new": {**_variants("gemini-4-argon", "Gemini 4 Argon", "high", "medium", "low"), **_CLAUDE_5},
    "pro": {
        **_HYDROGEN,
        **_variants("gemini-4-neon", "Gemini 4 Neon", "high", "xhigh", "medium", "low"),
        **_variants("gemini-4-carbon", "Gemini 4 Carbon", "high", "medium", "low"),
        "gemini-pro-orchestrator-neon": "Orchestrator (Neon)",
        **_CLAUDE_5,
    },
    "free": _HYDROGEN,
}


class Scenario:
    version = "1.5.19"
    catalog: str | dict[str, str] = "classic"
    auto = True  # whether the account has Auto mode
    auto_seconds = 0.0  # from the model's label until Auto; a recorded start took 0.69
    sandbox = True  # whether the host can sandbox a command
    hides: list[str] = []  # what its sandbox hides besides the home folder
    keyring_login = True  # such a login looks signed out under SSH
    explores = True  # the model lists and searches before it works
    script: list[list[str]] = []  # the shell commands of a conversation's first turn, second...
    fault = ""  # names, space-separated; a task can add its own as [sim:NAME]
    start_seconds = 0.0
    think_seconds = 0.0  # a task can set its own as [sim:think=SECONDS]
    task_seconds = 0.4  # how long a background task runs
    reply: str | None = None
    replies: dict[str, str] = {}  # by words that a task holds, the reply to it
    reply_bytes = 0
    quota_turns = 0  # how many turns a window of quota lasts for; 0 is no limit
    quota_seconds = 3600.0  # from when it is spent until its reset
    report = "# Report\n\nThe simulated worker did as it was asked.\n"
    usage: str | None = None  # the whole answer to /usage

    def __init__(self, fields: dict[str, Any], records: str) -> None:
        for name, value in fields.items():
            getattr(self, name)  # a misspelt field fails loudly
            setattr(self, name, value)
        self.faults = set(self.fault.split())
        self.models = CATALOGS[self.catalog] if isinstance(self.catalog, str) else self.catalog
        self.records = records
        self.data = os.path.expanduser("~/.gemini/antigravity-cli")
        over_ssh = any(map(os.environ.get, ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")))
        if over_ssh and self.keyring_login:
            self.faults.add("signed_out")

    def at_least(self, version: str) -> bool:
        return _numbers(self.version) >= _numbers(version)

    def quota(self, spend: bool = False) -> tuple[int, float | None]:
        """Give the turns that were left, and the seconds until the reset if there were none."""
        with open(os.path.join(self.records, "quota"), "a+") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            stream.seek(0)
            left, reset = json.loads(stream.read() or "[0, 0]")
            if not left and reset <= time.time():
                left = self.quota_turns
            if not (left and spend):
                return left, None if left else reset - time.time()
            stream.truncate(0)
            stream.write(json.dumps([left - 1, time.time() + self.quota_seconds]))
            return left, None

    def spend_turn(self) -> float | None:
        """Take a turn from the quota; gives the seconds until its reset if it is spent."""
        resets_in = self.quota(spend=True)[1] if self.quota_turns else None
        if resets_in is not None:
            self.moment("out of quota")
        return resets_in

    def record(self, kind: str, **facts: Any) -> None:
        line = json.dumps({"kind": kind, **facts}) + "\n"
        append(os.path.join(self.records, "events.jsonl"), line)

    def moment(self, what: str) -> None:
        self.record("moment", what=what, at=time.time(), pid=os.getpid())


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def append(path: str, text: str) -> None:
    with open(path, "ab", buffering=0) as stream:
        stream.write(text.encode(errors="surrogateescape"))


def load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as stream:
            return dict(json.load(stream))
    except FileNotFoundError:
        return {}
