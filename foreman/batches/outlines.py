"""Reducing a checklist's item, or a stored task, to the parts by which it can be recognised."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from foreman.batches.reading import split_context, unticked

_BULLET = re.compile(r"(?m)^[ \t]*(?:[-*+]|\d+[.)])(?=[ \t])")
# Curly quotes and dashes, which some editors put in place of the plain ones.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
# A code span or a fenced block, in which no formatter touches the marks.
_CODE = r"(?<![`~\\])(?P<fence>`+(?!`)|~{3,}(?!~)).+?(?<![`~])(?P=fence)(?![`~])"
# Only what formatters escape. In `a\.b`, the backslash is the writer's.
_CODE_OR_ESCAPE = re.compile(rf"{_CODE}|\\(?P<escaped>[*_#+\-\[\]<>$&|~])", re.DOTALL)
_CODE_OR_MARKS = re.compile(rf"{_CODE}|(?P<marks>[*_]+)", re.DOTALL)
_BOX = re.compile(r"- \[ ?\] ")
_TITLE_TOKEN = re.compile(r"\w+|\S")
_FENCES = ("```", "~~~")
# Listing the openings at every row of a long paragraph would take quadratic time.
_MOST_OPENINGS = 8


class Step(NamedTuple):
    """A box inside an item."""

    row: int  # counted from the item's first
    openings: Sequence[str]


class Outline(NamedTuple):
    """A task, in the form that every editor and formatter keeps."""

    rows: Sequence[str]  # without the blank ones
    parents: tuple[str, ...]  # the titles of the ticked items around it, outermost first
    openings: Sequence[str]  # of its title
    steps: Sequence[Step]

    @property
    def words(self) -> str:
        return " ".join(self.rows)


def outline_of(task: str) -> Outline:
    text, parents = split_context(task)
    rows = _plain_rows(text)
    return Outline(
        rows=[row for row in rows if row],
        parents=tuple(_as_title(wording(parent)) for parent in parents),
        openings=_openings(rows[0], rows, 0),
        steps=_steps(rows),
    )


def wording(text: str) -> str:
    """Reduce Markdown to what every editor and formatter keeps, and clear its ticks."""
    return " ".join(row for row in _plain_rows(text) if row)


def _plain_rows(text: str) -> list[str]:
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN_PUNCTUATION)
    plain = _BULLET.sub("-", unticked(plain))
    plain = _CODE_OR_ESCAPE.sub(lambda found: found["escaped"] or found[0], plain)
    plain = _with_one_emphasis_mark(plain)
    return [" ".join(row.split()) for row in plain.split("\n")]


def _with_one_emphasis_mark(text: str) -> str:
    """Write `*a*` as `_a_`. A star that is in code, inside a word or unpaired stays."""
    if "*" not in text:
        return text
    characters = list(text)
    unclosed: list[int] = []
    for found in _CODE_OR_MARKS.finditer(text):
        if not found["marks"]:
            continue
        start, end = found.span()
        before = text[start - 1 : start] or " "
        after = text[end : end + 1] or " "
        can_open = not before.isalnum() and not after.isspace()
        can_close = not before.isspace() and not after.isalnum()
        stars = [position for position in range(start, end) if text[position] == "*"]
        if can_close and unclosed:
            for position in stars[: len(unclosed)]:
                characters[position] = "_"
                characters[unclosed.pop()] = "_"
        elif can_open:
            unclosed.extend(stars)
    return "".join(characters)


def _as_title(words: str) -> str:
    """Set punctuation apart, so that the title `A` is the start of `A: done`."""
    return " ".join(_TITLE_TOKEN.findall(words))


def _openings(first_row: str, rows: Sequence[str], start: int) -> list[str]:
    """List a paragraph up to the end of each row, longest first, as any row may begin a note."""
    paragraph = [_as_title(first_row)]
    for position in range(start + 1, len(rows)):
        row = rows[position]
        if not row or row.startswith(("- ", *_FENCES)):
            break
        paragraph.append(_as_title(row))
    row_counts = range(min(len(paragraph) - 1, _MOST_OPENINGS), 0, -1)
    return [" ".join(paragraph[:count]) for count in (len(paragraph), *row_counts)]


def _steps(rows: Sequence[str]) -> list[Step]:
    steps = []
    is_in_fence = False
    for position, row in enumerate(rows):
        if row.startswith(_FENCES) and row.count("```") < 2:  # twice, it is a code span
            is_in_fence = not is_in_fence
        box = _BOX.match(row)
        if box and not is_in_fence:
            steps.append(Step(position, _openings(row[box.end() :], rows, position)))
    return steps


def is_subsequence(part: Sequence[str], whole: Sequence[str]) -> bool:
    remaining = iter(whole)
    return all(element in remaining for element in part)


def only_adds_rows(shorter: Outline, longer: Outline) -> bool:
    """Whether taking some rows out of one task leaves the other, however that is wrapped."""
    if is_subsequence(shorter.rows, longer.rows):
        return True
    words = f"{shorter.words} "
    position = 0
    for row in longer.rows:
        if words.startswith(f"{row} ", position):
            position += len(row) + 1
    return position == len(words)
