"""What the simulated account and host have, and what goes wrong."""

from __future__ import annotations

import fcntl
import json
import os
import time

TYPE_CHECKING = False  # `typing` alone would add a third to the start-up time
if TYPE_CHECKING:
    from typing import Any, TextIO

FOREVER = 3600.0  # seconds; longer than any test waits

_EFFORT_LABELS = {"low": "Low", "medium": "Medium", "high": "High", "xhigh": "XHigh"}


def _variants(base: str, name: str, *efforts: str) -> dict[str, str]:
    """Return the label of a model at each effort, by its id."""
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
    """The fields that a test can set with `Sandbox.configure`, and their defaults."""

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
        if isinstance(self.catalog, str):
            self.models = CATALOGS[self.catalog]
        else:
            self.models = self.catalog
        self.records = records
        self.data = os.path.expanduser("~/.gemini/antigravity-cli")
        if self.keyring_login and is_any_variable_set("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"):
            self.faults.add("signed_out")

    def is_at_least(self, version: str) -> bool:
        """Return whether the simulated agy is this version or a later one."""
        return _parse_version(self.version) >= _parse_version(version)

    def quota_share(self) -> float:
        """Return the share of the quota that is left."""
        with self._lock_quota() as stream:
            turns_left, _ = self._read_quota(stream)
        if not self.quota_turns:
            return 1
        return turns_left / self.quota_turns

    def spend_turn(self) -> float | None:
        """Take a turn from the quota. If none is left, return the seconds until its reset."""
        if not self.quota_turns:
            return None
        with self._lock_quota() as stream:
            turns_left, resets_at = self._read_quota(stream)
            if turns_left:
                stream.truncate(0)
                stream.write(json.dumps([turns_left - 1, time.time() + self.quota_seconds]))
                return None
            resets_in = resets_at - time.time()
        self.record_moment("out of quota")
        return resets_in

    def _lock_quota(self) -> TextIO:
        """Open the quota that all running simulators share. Closing the file unlocks it."""
        stream = open(os.path.join(self.records, "quota"), "a+")  # noqa: SIM115
        fcntl.flock(stream, fcntl.LOCK_EX)
        return stream

    def _read_quota(self, stream: TextIO) -> tuple[int, float]:
        """Return the turns that are left, and the time of the reset."""
        stream.seek(0)
        turns_left, resets_at = json.loads(stream.read() or "[0, 0]")
        if not turns_left and resets_at <= time.time():
            turns_left = self.quota_turns
        return turns_left, resets_at

    def record(self, kind: str, **fields: Any) -> None:
        """Add an event to the record that `Sandbox` reads."""
        line = json.dumps({"kind": kind, **fields}) + "\n"
        append_text(os.path.join(self.records, "events.jsonl"), line)

    def record_moment(self, what: str) -> None:
        """Record the time at which something happened."""
        self.record("moment", what=what, at=time.time(), pid=os.getpid())


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def is_any_variable_set(*names: str) -> bool:
    """Return whether any of these environment variables is set and not empty."""
    return any(os.environ.get(name) for name in names)


def append_text(path: str, text: str) -> None:
    """Append to a file in one write, so that the lines of two processes never mix."""
    with open(path, "ab", buffering=0) as stream:
        stream.write(text.encode(errors="surrogateescape"))


def load_json(path: str) -> dict[str, Any]:
    """Return the JSON object in a file, or an empty one if there is no such file."""
    try:
        with open(path, "rb") as stream:
            return dict(json.load(stream))
    except FileNotFoundError:
        return {}
