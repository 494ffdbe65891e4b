"""Reading a batch's lines from JSON Lines or from a Markdown checklist."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from foreman import files
from foreman.antigravity_native.marker import block_parser
from foreman.errors import ForemanError, usage_error
from foreman.system.text import one_line

MAX_LINES = 10_000
STDIN = "stdin"  # the source of lines that have no path
_MOST_ERRORS = 20
_BOX = re.compile(r"\[([ xX]?)\]\s+(?=\S)")
_TICK = re.compile(r"(?m)^(\s*(?:[-*+]|\d+[.)])\s+)\[[xX]\]")
# An item's bullet and box, which have no-break spaces if they were copied from a web page.
_OPENING = re.compile(r"(?m)^[ \t\xa0]*(?:[-*+]|\d+[.)])[ \xa0]+\[[ \xa0xX]?\]")
# Boxes inside an item are no lines, so only a file with far too many is refused unparsed.
_BOXES_TO_A_LINE = 10
# markdown-it opens the item, then a paragraph, and then has the paragraph's text.
_TOKENS_TO_TEXT = 2
_CONTEXT_OPENING = "\n\nThis is a step that is left of a larger task, which is ticked as done: "
_BETWEEN_PARENTS = " > "


class RawLine(NamedTuple):
    """A line as its file has it. Nothing in it has been checked."""

    number: int
    options: Mapping[str, Any]
    # The rest is set for a Markdown item only.
    done: bool = False  # it is ticked, and only keeps equal items apart
    text: str = ""  # its task, without the context
    parents: Sequence[str] = ()  # the titles of the ticked items around it, outermost first


class _Ticked(NamedTuple):
    """A ticked item, whose own items are lines."""

    title: str
    end: int  # the row after it


class LineErrors:
    """Collects what is wrong with a file's lines, to report all of it before anything starts."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._errors: list[tuple[int, str]] = []

    def add(self, number: int, error: ForemanError) -> None:
        self._errors.append((number, one_line(str(error), 400)))

    def raise_any(self) -> None:
        if not self._errors:
            return
        report = [f"{self._source}:"]
        for number, message in sorted(self._errors)[:_MOST_ERRORS]:
            report.append(f"line {number}: {message}")
        if len(self._errors) > _MOST_ERRORS:
            report.append(f"and {len(self._errors) - _MOST_ERRORS} more")
        raise usage_error("\n".join(report), "Nothing was started.")


def refuse_too_many(count: int) -> None:
    if count > MAX_LINES:
        raise usage_error(f"The batch has over {MAX_LINES:,} lines.", "Split it.")


def is_markdown(source: str) -> bool:
    return source.lower().endswith((".md", ".markdown"))


def unticked(task: str) -> str:
    """Clear the boxes inside a task, so that ticking one does not make it another task."""
    return _TICK.sub(r"\1[ ]", task)


def context_for(parents: Sequence[str]) -> str:
    """Write what follows the task of an item under ticked ones, which may make no sense alone."""
    if not parents:
        return ""
    titles = _BETWEEN_PARENTS.join(" ".join(title.split()) for title in parents)
    return _CONTEXT_OPENING + titles


def without_context(task: str) -> str:
    return task.partition(_CONTEXT_OPENING)[0]


def split_context(task: str) -> tuple[str, list[str]]:
    """Return a task's own text, and the titles of the ticked items around it."""
    text, _, titles = task.partition(_CONTEXT_OPENING)
    if not titles:
        return text, []
    return text, titles.split(_BETWEEN_PARENTS)


def parse(text: str, source: str, errors: LineErrors) -> list[RawLine]:
    """Read Markdown if the name says so, or if piped text does not start as JSON does."""
    text = text.removeprefix("\ufeff")
    is_piped_markdown = source == STDIN and not text.lstrip().startswith("{")
    if is_piped_markdown or is_markdown(source):
        return list(_checklist_items(text))
    return _json_lines(text, errors)


def _json_lines(text: str, errors: LineErrors) -> list[RawLine]:
    rows = [(number, row) for number, row in enumerate(text.split("\n"), start=1) if row.strip()]
    refuse_too_many(len(rows))
    lines = []
    for number, row in rows:
        try:
            written = files.parse_object(row, "the JSON", one_line=True)
        except ForemanError as error:
            errors.add(number, error)
            continue
        options = {name.replace("-", "_"): value for name, value in written.items()}
        lines.append(RawLine(number, options))
    return lines


def _checklist_items(text: str) -> Iterator[RawLine]:
    """Yield each `- [ ]` item with all that is indented under it, outside fences and quotes.

    The items under a ticked one are yielded by themselves.
    """
    refuse_too_many(text.count("[ ]") // _BOXES_TO_A_LINE)
    text = _OPENING.sub(lambda opening: opening[0].replace("\xa0", " "), text)
    rows = _without_comments(text)
    tokens = block_parser().parse("\n".join(rows))
    next_free_row = 0
    around: list[_Ticked] = []
    for position, token in enumerate(tokens):
        if not token.map or token.map[0] < next_free_row:
            continue
        start, end = token.map
        if token.type == "blockquote_open":
            next_free_row = end
        if token.type != "list_item_open":
            continue
        content = tokens[position + _TOKENS_TO_TEXT].content
        box = _BOX.match(content)
        if not box:
            continue
        paragraph = content[box.end() :]
        item = _item_text(paragraph.partition("\n")[0], rows[start:end])
        around = [ticked for ticked in around if start < ticked.end]
        parents = [ticked.title for ticked in around]
        done = bool(box[1].strip())
        yield RawLine(start + 1, {"task": item + context_for(parents)}, done, item, parents)
        if done:
            around.append(_Ticked(paragraph, end))
        else:
            next_free_row = end


def _item_text(title: str, rows: list[str]) -> str:
    """Join an item's title and its further rows, without the list's indentation."""
    indent = rows[0].index("[")
    body = [re.sub(rf"^[ \t]{{0,{indent}}}", "", row) for row in rows[1:]]
    return "\n".join([title, *body]).strip()


def _without_comments(text: str) -> list[str]:
    """Return the text's rows with its HTML comments blanked. One in code or a sentence stays."""
    rows = re.split(r"\r\n?|\n", text)
    if "<!--" not in text:
        return rows
    for token in block_parser(html=True).parse(text):
        is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
        if is_comment and token.map:
            start, end = token.map
            rows[start:end] = [""] * (end - start)
    return rows
