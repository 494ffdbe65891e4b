"""Which prompts reach agy's transcript unaltered."""

import re

from foreman.antigravity_native.envelope import TAG

GLYPH = "> "  # what the composer's row starts with

# The short transcript cuts a field at 4096 bytes, and the envelope counts.
MAX_BYTES = 3500

_MISREAD = (
    r"\A[/!?@:\s]"  # commands, shell mode, help, subagents, search; space is trimmed
    r"|\s\Z"  # trimmed
    r"|\\\Z"  # escapes Enter
    r"|(?:\A|\s)@\S*\Z"  # opens a dropdown that takes Enter
    r"|\ufffd"  # turned into a space
    r"|(?m:^(?:ERROR: |[IWEF]\d{4} ))"  # could pass for a line of agy's own log
    rf"|{TAG}"
)


def round_trips(prompt: str) -> bool:
    """Return whether the transcript will hold this prompt exactly as it is typed."""
    if not prompt or len(prompt) > MAX_BYTES:
        return False
    # isprintable() is false for what agy drops or blanks: controls, format and private characters.
    if not prompt.replace("\n", "").isprintable():
        return False
    if len(prompt.encode()) > MAX_BYTES:
        return False
    return re.search(_MISREAD, prompt) is None
