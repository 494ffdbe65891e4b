"""Which prompts reach agy's transcript unaltered."""

import re

from foreman.antigravity_native.envelope import TAG

GLYPH = "> "  # what the composer's row starts with

# The short transcript cuts a field at 4096 bytes, and the envelope counts.
MAX_BYTES = 3500

_MISREAD = (
    r"\A[/!?@:\s]"  # commands, shell mode, help, subagents, search; space is trimmed
    r"|\s\Z|\\\Z|(?:\A|\s)@\S*\Z"  # trimmed; escapes Enter; opens a dropdown that takes Enter
    r"|\ufffd"  # turned into a space
    r"|(?m:^(?:ERROR: |[IWEF]\d{4} ))"  # could pass for a line of agy's own log
    rf"|{TAG}"
)


def round_trips(prompt: str) -> bool:
    # isprintable() is false for what agy drops or blanks: controls, format and private characters.
    return (
        0 < len(prompt) <= MAX_BYTES
        and prompt.replace("\n", "").isprintable()
        and len(prompt.encode()) <= MAX_BYTES
        and not re.search(_MISREAD, prompt)
    )
