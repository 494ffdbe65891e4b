"""The wrapper that agy puts around a prompt in its transcript."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

TRAILING_BLOCKS = ("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
TAG = rf"</?(?:USER_REQUEST|{'|'.join(TRAILING_BLOCKS)})>"

_MODEL_CHANGE = (
    r"The user changed setting `Model Selection` from [^\n`]{0,200}? to (?P<label>[^\n`]{0,200})\. "
    r"No need to comment on this change if the user doesn't ask about it\. If reporting what "
    r"model you are, please use a human readable name instead of the exact string\."
)


class Envelope(NamedTuple):
    """A prompt, and the change of settings that agy attached to it."""

    request: str
    settings: str | None


def _split_block(tag: str, text: str) -> tuple[str, str] | None:
    """Return the body of the block that opens `text`, and what follows the block."""
    opening = f"<{tag}>\n"
    if not text.startswith(opening):
        return None
    body, closing, rest = text.removeprefix(opening).partition(f"\n</{tag}>")
    if not closing or not body or re.search(TAG, body):
        return None
    return body, rest


def parse(content: str) -> Envelope | None:
    """Parse an envelope.

    Return None unless the blocks come once each, in order, with no tag inside and nothing after.
    """
    block = _split_block("USER_REQUEST", content)
    if not block:
        return None
    request, rest = block
    bodies = {}
    for tag in TRAILING_BLOCKS:
        if not rest.startswith("\n"):
            break
        block = _split_block(tag, rest.removeprefix("\n"))
        if block:
            body, rest = block
            bodies[tag] = body
    if rest:
        return None
    return Envelope(request, bodies.get("USER_SETTINGS_CHANGE"))


def user_request(content: str) -> str | None:
    """Return the prompt inside a valid envelope."""
    envelope = parse(content)
    if not envelope:
        return None
    return envelope.request


def is_request(row: Mapping[str, Any]) -> bool:
    """Return whether a row is a prompt from the user. Hooks can inject USER_INPUT rows too."""
    return row.get("type") == "USER_INPUT" and row.get("source") == "USER_EXPLICIT"


def selection_after(row: Mapping[str, Any], before: str | None) -> str | None:
    """Return the model label in force after a request row. A follow-up inherits `before`."""
    content = row.get("content")
    if row.get("status") != "DONE" or not isinstance(content, str):
        return None
    if row.get("truncated_fields"):
        content = _rebuild_truncated(content)
    envelope = parse(content)
    if not envelope:
        return None
    if envelope.settings is None:
        return before
    change = re.fullmatch(_MODEL_CHANGE, envelope.settings)
    if not change:
        return None
    return change["label"] or None


def _rebuild_truncated(content: str) -> str:
    """Return an envelope with a placeholder request and the settings of a truncated one.

    The cut may take tags with it, but the settings block always fits in the tail that agy keeps.
    """
    placeholder = "<USER_REQUEST>\n-\n</USER_REQUEST>"
    start = content.rfind("\n<USER_SETTINGS_CHANGE>\n")
    if start >= 0 and content.endswith("</USER_SETTINGS_CHANGE>"):
        return placeholder + content[start:]
    return placeholder


def model_selection(rows: Iterable[Mapping[str, Any]]) -> str | None:
    """Return the label of the model that a conversation's rows leave selected, if they prove it."""
    label = None
    for row in rows:
        if is_request(row):
            label = selection_after(row, label)
    return label
