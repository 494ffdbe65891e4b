"""The token counts in Claude Code's session logs."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from foreman import files
from foreman.agy.tail import bounded_lines
from foreman.antigravity_native.steps import load_json
from foreman.capacity.times import parse_time
from foreman.errors import usage_error
from foreman.history.prices import Spend

# Claude Code's name for each of our kinds of token.
_USAGE_FIELDS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}


def read_spends(logs: Iterable[Path]) -> list[Spend]:
    """Return the tokens of each message in the logs, counting each message once.

    Claude Code writes a message once per content block, and again when a session is resumed.
    """
    by_message_id: dict[str, Spend] = {}
    for path in logs:
        by_message_id.update(_read_log(path))
    return list(by_message_id.values())


def _read_log(path: Path) -> dict[str, Spend]:
    by_message_id: dict[str, Spend] = {}
    try:
        with files.open_regular(path) as stream:
            for number, line in enumerate(bounded_lines(stream), start=1):
                if b'"usage"' not in line:
                    continue
                row = load_json(line)
                # The last line of a live log may be unfinished.
                if row is None and line.endswith(b"\n"):
                    raise usage_error(f"{path}, line {number} is not JSON.", "Fix or remove it.")
                if not isinstance(row, dict):
                    continue
                spend = _parse_spend(row, session=path.stem)
                if spend:
                    message_id = row["message"].get("id") or (path, number)
                    by_message_id[str(message_id)] = spend
    except OSError as error:
        raise usage_error(f"Can't read {path}: {error.strerror}.", "Check the path.") from None
    if not by_message_id:
        advice = "Give a log from ~/.claude/projects."
        raise usage_error(f"{path} has no message with token counts.", advice)
    return by_message_id


def _parse_spend(row: dict[str, Any], session: str) -> Spend | None:
    message = row.get("message")
    if not isinstance(message, dict):
        return None
    usage = message.get("usage")
    if not isinstance(usage, dict):
        return None

    tokens = dict.fromkeys(_USAGE_FIELDS, 0)
    for kind, field in _USAGE_FIELDS.items():
        count = usage.get(field)
        if type(count) is int:
            tokens[kind] = count
    if not any(tokens.values()):
        return None

    written_at = parse_time(str(row.get("timestamp")))
    day = written_at.date() if written_at else date.today()
    return Spend(assignment=session, model=str(message.get("model")), day=day, tokens=tokens)
