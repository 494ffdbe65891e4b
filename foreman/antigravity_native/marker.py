"""The Markdown that the worker protocol gives a meaning: `REPORT: PATH` and `## BLOCKED`."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

PREFIX = "REPORT: "
# Every start of agy waits for this module, so these are compiled on first use.
_REPORT_LINE = rf"(?m)^{PREFIX}[ \t]*(/[^\r\n]*)"
_BLOCKED_TITLE = r"(?i)\W*blocked[*_ ]*(?:[:—–-][*_ ]*(.*))?"
# "No network access" and "None of the tests run" are reasons; "None." and "Not blocked" are not.
_NO_BLOCK = (
    r"(?i)[\W_]*(?:\Z|(?:none|nothing|no|n/?a|nil|not applicable|not blocked"
    r"|no block(?:er|ing issue)?s?|nothing (?:is )?block\w+)"
    r"(?: (?:found|encountered|me|this work))?[ *_)]*(?:[.!,;:—–(\n]|- |\Z))"
)


@cache
def block_parser(html: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html}).disable(["inline", "reference"])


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


def reports_named_in(brief: str) -> list[str]:
    """Give the absolute paths on a brief's bare REPORT lines: none in a fence, quote or list."""
    brief = brief.removeprefix("\ufeff")
    if not re.search(_REPORT_LINE, brief):
        return []
    paragraphs = (
        token.content for token in block_parser().parse(brief) if _is_top_paragraph_text(token)
    )
    return sorted({path.rstrip() for text in paragraphs for path in re.findall(_REPORT_LINE, text)})


def _is_top_paragraph_text(token: "Token") -> bool:
    return token.type == "inline" and token.level == 1


def blocked_reason(report: str) -> str | None:
    """Give what a report says under its own BLOCKED heading, unless that says nothing."""
    if "blocked" not in report.lower():
        return None
    report = report.removeprefix("\ufeff")
    lines, tokens = re.split(r"\r\n?|\n", report), block_parser().parse(report)
    headings = [
        (opening.tag, opening.map, text.content)
        for opening, text in pairwise(tokens)
        if opening.type == "heading_open" and opening.level == 0 and opening.map
    ]
    for position, (level, span, title) in enumerate(headings):
        if not (found := re.fullmatch(_BLOCKED_TITLE, title)):
            continue
        later = (start for tag, (start, _), _ in headings[position + 1 :] if tag <= level)
        reason = "\n".join([found[1] or "", *lines[span[1] : next(later, None)]]).strip()
        reason = re.sub(_REPORT_LINE, "", reason).strip()
        if not re.match(_NO_BLOCK, reason):
            return reason
    return None
