"""The AGY_USAGE line that other wrappers' users parse, and the log that keeps it."""

import json
import os
from contextlib import suppress
from typing import Any

from foreman.work.result import Result


def usage_line(result: Result) -> str:
    """This turn's tokens, and the model that the transcript showed."""
    usage: dict[str, Any] = dict.fromkeys(("input", "output", "thinking", "cache_read", "total"))
    if result.usage:
        usage |= result.usage._asdict() | {"total": result.usage.input + result.usage.output}
        usage["thinking"] = result.details.get("thinking_tokens")
    facts = {
        "status": "SUCCESS" if result.delivered else "ERROR",
        "error": result.code or "",
        "usage": usage,
        "conversation_id": result.conversation_id or "",
        "model": result.model.transcript,
        "tier": result.details.get("tier") or "",
        "duration_seconds": result.details.get("seconds"),
        "num_turns": result.details.get("turns"),
    }
    return f"AGY_USAGE {json.dumps(facts, separators=(',', ':'))}"


def log_line(line: str) -> None:
    if path := os.environ.get("AGY_USAGE_LOG"):
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
        # An unwritable log must not cost the answer.
        with suppress(OSError), open(os.open(path, flags, 0o600), "wb") as log:
            log.write(f"{line}\n".encode())
