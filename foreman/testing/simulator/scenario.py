"""What the simulated account has, and what goes wrong."""

from __future__ import annotations

import json
import os
import time

TYPE_CHECKING = False  # `typing` alone would add a third to the start-up time
if TYPE_CHECKING:
    from typing import Any


def _variants(base: str, name: str, *efforts: str) -> dict[str, str]:
    return {f"{base}-{effort}": f"{name} ({effort.capitalize()})" for effort in efforts}


_FLASH = _variants("gemini-3.8-flash", "Gemini 3.8 Flash", "high", "medium", "low")
CATALOGS = {
    "classic": {
        **_FLASH,
        **_variants("gemini-3.1-pro", "Gemini 3.1 Pro", "high", "low"),
        "claude-sonnet-4-6": "Claude Sonnet 4.6 (Thinking)",
        "claude-opus-4-6-thinking": "Claude Opus 4.6 (Thinking)",
        "gpt-oss-120b-medium": "GPT-OSS 120B (Medium)",
    },
    "new": {
        **_variants("gemini-4-argon", "Gemini 4 Argon", "high", "medium", "low"),
        **_variants("claude-opus-5-5", "Claude Opus 5.5", "low", "medium", "high"),
        **_variants("claude-sonnet-5-5", "Claude Sonnet 5.5", "low", "medium", "high"),
    },
}


class Scenario:
    version = "1.5.14"
    catalog: str | dict[str, str] = "classic"
    fault = ""  # names, space-separated; a task can add its own as [sim:NAME]
    start_seconds = 0.0
    think_seconds = 0.0  # a task can set its own as [sim:think=SECONDS]
    task_seconds = 0.4  # how long a background task runs
    reply: str | None = None
    reply_bytes = 0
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

    def at_least(self, version: str) -> bool:
        return [int(part) for part in self.version.split(".")] >= [
            int(part) for part in version.split(".")
        ]

    def record(self, kind: str, **facts: Any) -> None:
        append(
            os.path.join(self.records, "events.jsonl"), json.dumps({"kind": kind, **facts}) + "\n"
        )

    def moment(self, what: str) -> None:
        self.record("moment", what=what, at=time.time(), pid=os.getpid())


def append(path: str, text: str) -> None:
    with open(path, "ab", buffering=0) as stream:
        stream.write(text.encode())


def load(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as stream:
            return dict(json.load(stream))
    except FileNotFoundError:
        return {}
