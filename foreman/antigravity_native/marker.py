"""The line that ends a finished reply: `REPORT: PATH`, bare."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

PREFIX = "REPORT: "


@cache
def block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])


def ends_with_marker(reply: str, report: str) -> bool:
    """Whether the last line is the exact marker, outside any fence, quote or list."""
    reply = reply.rstrip("\r\n")
    before, _, last_line = reply.rpartition("\n")
    if last_line != PREFIX + report:
        return False
    # After a blank line, only a fence can still contain a line that starts at the margin.
    if (not before or before.endswith("\n")) and "```" not in before and "~~~" not in before:
        return True
    return block_parser().parse(reply)[-1].type == "paragraph_close"
