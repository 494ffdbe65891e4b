"""The token counts in Claude Code's session logs."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from foreman import files
from foreman.agy.tail import bounded_lines
from foreman.antigravity_native.steps import load_json
from foreman.capacity.times import moment
from foreman.errors import usage_error
from foreman.history.prices import Spend

_FIELDS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}


def spends_in(logs: Iterable[Path]) -> list[Spend]:
    """Give each message once. It is written once per content block, and again on a resume."""
    return list({id: spend for path in logs for id, spend in _messages(path).items()}.values())


def _messages(path: Path) -> dict[str, Spend]:
    messages: dict[str, Spend] = {}
    try:
        with files.open_regular(path) as stream:
            for number, line in enumerate(bounded_lines(stream), start=1):
                row = load_json(line) if b'"usage"' in line else {}
                if row is None and line.endswith(b"\n"):  # a live log's last line may be unfinished
                    raise usage_error(f"{path}, line {number} is not JSON.", "Fix or remove it.")
                if isinstance(row, dict) and (spend := _spend(row, path.stem)):
                    messages[str(row["message"].get("id") or (path, number))] = spend
    except OSError as error:
        raise usage_error(f"Can't read {path}: {error.strerror}.", "Check the path.") from None
    if not messages:
        advice = "Give a log from ~/.claude/projects."
        raise usage_error(f"{path} has no message with token counts.", advice)
    return messages


def _spend(row: dict[str, Any], session: str) -> Spend | None:
    message = row.get("message")
    if not (isinstance(message, dict) and isinstance(usage := message.get("usage"), dict)):
        return None
    counts = {kind: usage.get(field) for kind, field in _FIELDS.items()}
    tokens = {kind: count if type(count) is int else 0 for kind, count in counts.items()}
    if not any(tokens.values()):
        return None
    when = moment(str(row.get("timestamp")))
    return Spend(session, str(message.get("model")), when.date() if when else date.today(), tokens)
