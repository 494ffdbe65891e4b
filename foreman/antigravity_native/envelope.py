"""The wrapper that agy puts around a prompt in its transcript."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

TRAILING_BLOCKS = ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
TAG = rf"</?(?:USER_REQUEST|{'|'.join(TRAILING_BLOCKS)})>"

_SENTENCE = (
    r"The user changed setting `Model Selection` from [^\n`]{0,200}? to ([^\n`]{0,200})\. "
    r"No need to comment on this change if the user doesn't ask about it\. If reporting what "
    r"model you are, please use a human readable name instead of the exact string\."
)


class Envelope(NamedTuple):
    request: str
    settings: str | None


def _block(tag: str, text: str) -> tuple[str, str] | None:
    """The body of the block that opens `text`, and what follows the block."""
    opening = f"<{tag}>\n"
    body, closed, rest = text[len(opening) :].partition(f"\n</{tag}>")
    if text.startswith(opening) and closed and body and not re.search(TAG, body):
        return body, rest
    return None


def parse(content: str) -> Envelope | None:
    """None unless the blocks come once each, in order, with no tag inside and nothing after."""
    if not (first := _block("USER_REQUEST", content)):
        return None
    request, rest = first
    bodies = {}
    for tag in TRAILING_BLOCKS:
        if rest.startswith("\n") and (block := _block(tag, rest[1:])):
            bodies[tag], rest = block
    return None if rest else Envelope(request, bodies.get("USER_SETTINGS_CHANGE"))


def user_request(content: str) -> str | None:
    """The prompt inside a valid envelope."""
    envelope = parse(content)
    return envelope.request if envelope else None


def is_request(row: Mapping[str, Any]) -> bool:
    """Hooks can inject USER_INPUT rows too; only an explicit one is a request."""
    return row.get("type") == "USER_INPUT" and row.get("source") == "USER_EXPLICIT"


def selection_after(row: Mapping[str, Any], before: str | None) -> str | None:
    """The model label in force after a request row. Follow-ups name none and inherit."""
    content = row.get("content")
    if row.get("status") != "DONE" or not isinstance(content, str):
        return None
    if row.get("truncated_fields"):
        # The cut may take tags with it, but the settings block always fits in the kept tail.
        closing = content[content.rfind("\n<USER_SETTINGS_CHANGE>\n") :]
        whole = closing.endswith("</USER_SETTINGS_CHANGE>")
        content = "<USER_REQUEST>\n-\n</USER_REQUEST>" + (closing if whole else "")
    if not (envelope := parse(content)):
        return None
    if envelope.settings is None:
        return before
    sentence = re.fullmatch(_SENTENCE, envelope.settings)
    return (sentence[1] or None) if sentence else None


def model_selection(rows: Iterable[Mapping[str, Any]]) -> str | None:
    """The label of the model that a conversation's rows leave selected, if they prove one."""
    label = None
    for row in filter(is_request, rows):
        label = selection_after(row, label)
    return label
