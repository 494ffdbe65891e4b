"""Recognising a Markdown checklist's items among the jobs that they had before it was edited.

A line's key is a hash of the item as it is written, and the keys of every release are stored. So an
item that was saved in another way is found by comparing its words with those of the stored tasks.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from foreman.batches.lines import with_keys
from foreman.batches.reading import RawLine, context_for, unticked
from foreman.model.job import Job

_BULLET = re.compile(r"(?m)^[ \t]*(?:[-*+]|\d+[.)])(?=[ \t])")
# Curly quotes and dashes, which some editors put in place of the plain ones.
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


class Item(NamedTuple):
    """One item of a checklist, ticked or not."""

    number: int
    key: str
    text: str  # with all that is indented under it
    parents: Sequence[str]  # the titles of the ticked items around it, outermost first
    done: bool


def items_among(raw_lines: Iterable[RawLine]) -> list[Item]:
    """List a file's items. JSON Lines have none."""
    markdown = [raw for raw in raw_lines if raw.text]
    return [
        Item(raw.number, key, raw.text, raw.parents, raw.done) for raw, key in with_keys(markdown)
    ]


def wording(text: str) -> str:
    """Reduce Markdown to what every editor and formatter keeps, and clear its ticks."""
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN_PUNCTUATION)
    with_one_bullet = _BULLET.sub("-", unticked(plain))
    return " ".join(with_one_bullet.split())


def resaved_items(
    items: Sequence[Item], jobs: Sequence[Job], was_sent: Callable[[Job], bool]
) -> dict[str, Job]:
    """Find the jobs of items that were saved in another way or gained a note, by the items' keys.

    Each job goes to one item. Ticked items take theirs too, so an equal new item gets none.
    """
    item_keys = {item.key for item in items}
    job_keys = {job.line_key for job in jobs}
    changed = [item for item in items if item.key not in job_keys]
    if not changed:
        return {}
    unclaimed: dict[str, deque[Job]] = {}
    for job in jobs:
        if job.line_key not in item_keys:
            unclaimed.setdefault(wording(job.options.task or ""), deque()).append(job)
    if not unclaimed:
        return {}
    found = {}
    for item in changed:
        equals = unclaimed.get(wording(item.text + context_for(item.parents)))
        if equals:
            found[item.key] = equals.popleft()
    lengths = {len(words) for words in unclaimed}
    for item in changed:
        if item.key in found:
            continue
        for words in _without_notes(item, lengths):
            equals = unclaimed.get(words)
            # An item that left the file earlier has gained no note: this is a longer, new one.
            if equals and equals[0].batch and was_sent(equals[0]):
                found[item.key] = equals.popleft()
                break
    return found


def _without_notes(item: Item, lengths: set[int]) -> Iterator[str]:
    """Yield an item's wording without ever more of its last rows, where that has such a length."""
    context = wording(context_for(item.parents))
    ending = f" {context}" if context else ""
    rows = [wording(row) for row in item.text.split("\n") if row.strip()]
    whole = " ".join(rows)
    end = len(whole)
    for row in reversed(rows[1:]):
        end -= len(row) + 1
        if end + len(ending) in lengths:
            yield whole[:end] + ending


def sent_with_parent(
    items: Sequence[Item], jobs: Sequence[Job], was_sent: Callable[[Job], bool]
) -> list[Item]:
    """List the open items that went to a worker inside another item, before that was ticked."""
    children = [item for item in items if item.parents and not item.done]
    if not children:
        return []
    tasks = []
    for job in jobs:
        words = wording(job.options.task or "")
        if "[ ]" in words and was_sent(job):
            tasks.append(f"{words} ")
    tasks.sort()
    return [child for child in children if _is_part_of_any(child, tasks)]


def _is_part_of_any(child: Item, sorted_tasks: Sequence[str]) -> bool:
    first_row = child.text.partition("\n")[0]
    entry = f"[ ] {wording(first_row)} "
    for parent in child.parents:
        # A note may have joined the title's paragraph, so only its first row is compared.
        opening = wording(parent.partition("\n")[0]) + " "
        position = bisect_left(sorted_tasks, opening)
        while position < len(sorted_tasks) and sorted_tasks[position].startswith(opening):
            if entry in sorted_tasks[position]:
                return True
            position += 1
    return False
