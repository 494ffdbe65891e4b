"""The AGY_USAGE line that other wrappers' users parse, and the log that keeps it."""

import json
import os
from contextlib import suppress

from foreman.antigravity_native.steps import Usage
from foreman.model.result import Result


def usage_line(result: Result) -> str:
    """Return the line that reports a turn's tokens, and the model that the transcript showed."""
    counts = result.usage or Usage()
    usage = {
        "input": counts.input,
        "output": counts.output,
        "thinking": result.details.get("thinking_tokens") or 0,
        "cache_read": counts.cache_read,
        "total": counts.input + counts.output,
    }
    status = "SUCCESS" if result.delivered else "ERROR"
    record = {
        "status": status,
        "error": result.code or "",
        "usage": usage,
        # Readers add the counts up, so unknown counts are 0 and not null. This tells them apart.
        "counted": result.usage is not None,
        "conversation_id": result.conversation_id or "",
        "model": result.model.transcript,
        "tier": result.details.get("tier") or "",
        "duration_seconds": result.details.get("seconds"),
        "num_turns": result.details.get("turns"),
    }
    return f"AGY_USAGE {json.dumps(record)}"


def log_line(line: str, path: str | None = None) -> None:
    """Append a line to the log at `path`, or else to the one that AGY_USAGE_LOG names."""
    path = path or os.environ.get("AGY_USAGE_LOG")
    if not path:
        return
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    # An unwritable log must not cost the answer.
    with suppress(OSError):
        descriptor = os.open(path, flags, 0o600)
        with open(descriptor, "wb") as log:
            log.write(f"{line}\n".encode())
