"""The Markdown that has a meaning in the worker protocol: `REPORT: PATH` and `## BLOCKED`."""

import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

PREFIX = "REPORT: "
_REPORT_LINE = rf"(?m)^{PREFIX}[ \t]*(/[^\r\n]*)"
_BLOCKED_TITLE = r"(?i)\W*blocked[*_ ]*(?:[:—–-][*_ ]*(?P<reason>.*))?"
# "No network access" and "None of the tests run" are reasons; "None." and "Not blocked" are not.
_NOT_BLOCKED = (
    r"(?i)[\W_]*(?:\Z|(?:none|nothing|no|n/?a|nil|not applicable|not blocked"
    r"|no block(?:er|ing issue)?s?|nothing (?:is )?block\w+)"
    r"(?: (?:found|encountered|me|this work))?[ *_)]*(?:[.!,;:—–(\n]|- |\Z))"
)


class _Heading(NamedTuple):
    """A heading outside any quote or list."""

    tag: str  # "h1" to "h6"
    title: str
    first_line: int
    body_line: int  # the line after the heading


@cache
def block_parser(html: bool = False) -> "MarkdownIt":
    """Return a Markdown parser that finds blocks and leaves the text inside them unparsed."""
    from markdown_it import MarkdownIt  # slow to import, and most replies don't need it

    return MarkdownIt("commonmark", {"html": html}).disable(["inline", "reference"])


def ends_with_marker(reply: str, report: str) -> bool:
    """Return whether the last line is the exact marker, outside any fence, quote or list."""
    reply = reply.rstrip("\r\n")
    before, _, last_line = reply.rpartition("\n")
    if last_line != PREFIX + report:
        return False
    # After a blank line, only a fence can still contain a line that starts at the margin.
    follows_blank_line = not before or before.endswith("\n")
    has_fence = "```" in before or "~~~" in before
    if follows_blank_line and not has_fence:
        return True
    last_token = block_parser().parse(reply)[-1]
    return last_token.type == "paragraph_close"


def reports_named_in(brief: str) -> list[str]:
    """Return the absolute paths on a brief's bare REPORT lines: none in a fence, quote or list."""
    brief = brief.removeprefix("\ufeff")
    if not re.search(_REPORT_LINE, brief):
        return []
    reports = set()
    for token in block_parser().parse(brief):
        is_top_level_text = token.type == "inline" and token.level == 1
        if is_top_level_text:
            for path in re.findall(_REPORT_LINE, token.content):
                reports.add(path.rstrip())
    return sorted(reports)


def blocked_reason(report: str) -> str | None:
    """Return the reason under a report's own BLOCKED heading, unless it is empty or "None"."""
    if "blocked" not in report.lower():
        return None
    report = report.removeprefix("\ufeff")
    lines = re.split(r"\r\n?|\n", report)
    headings = _find_headings(report)
    for position, heading in enumerate(headings):
        title = re.fullmatch(_BLOCKED_TITLE, heading.title)
        if not title:
            continue
        end = _find_section_end(heading, headings[position + 1 :])
        reason_in_title = title["reason"] or ""
        section = "\n".join([reason_in_title, *lines[heading.body_line : end]]).strip()
        reason = re.sub(_REPORT_LINE, "", section).strip()
        if not re.match(_NOT_BLOCKED, reason):
            return reason
    return None


def _find_headings(markdown: str) -> list[_Heading]:
    headings = []
    for opening, text in pairwise(block_parser().parse(markdown)):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            first_line, body_line = opening.map
            headings.append(_Heading(opening.tag, text.content, first_line, body_line))
    return headings


def _find_section_end(heading: _Heading, later_headings: list[_Heading]) -> int | None:
    """Return the line of the next heading that is not a subheading, if there is one."""
    for later in later_headings:
        if later.tag <= heading.tag:
            return later.first_line
    return None
