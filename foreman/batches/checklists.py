"""Recognising a Markdown checklist's items among the jobs that they had before it was edited.

A line's key is a hash of the item as it is written, and the keys of every release are stored. So an
edited item is found by comparing its words with those of the stored tasks. Where the words leave a
doubt, a note says what was decided.
"""

import re
from bisect import bisect_left
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from foreman.batches.lines import with_keys
from foreman.batches.outlines import Outline, is_subsequence, only_adds_rows, outline_of
from foreman.batches.reading import RawLine, context_for
from foreman.model.job import Job

# A search looks at no more than this, so that matching stays linear among thousands of like items.
_MOST_CANDIDATES = 16
_TICKED_ROW = re.compile(r"\s*\S+\s+\[[xX]\]")
_HOW_TO_SEND = "To have it sent, reword its first row"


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


class _Titles:
    """Tells what a title in the file may have been when earlier tasks were stored."""

    def __init__(self, current: Iterable[Outline], stored: Iterable[Outline]) -> None:
        self._openings = {outline.openings[0]: outline.openings for outline in current}
        earlier: set[str] = set()
        for outline in stored:
            earlier.update(outline.parents, outline.openings)
        # A title that is still in the file has not become another one.
        self._gone = earlier.difference(*self._openings.values())
        self._sorted_gone = sorted(self._gone)
        self._gone_lengths = {len(title) for title in self._gone}
        self._forms: dict[str, list[str]] = {}

    def forms_of(self, title: str) -> list[str]:
        """List a title, and then the earlier ones that it may be with words added or removed."""
        if title not in self._forms:
            forms = [title, *self._without_notes(title), *self._starts(title), *self._like(title)]
            self._forms[title] = list(dict.fromkeys(forms))
        return self._forms[title]

    def _without_notes(self, title: str) -> list[str]:
        openings = self._openings.get(title, ())
        return [opening for opening in openings if opening not in self._openings]

    def _starts(self, title: str) -> Iterator[str]:
        for end in reversed(range(len(title))):
            if title[end] == " " and end in self._gone_lengths and title[:end] in self._gone:
                yield title[:end]

    def _like(self, title: str) -> Iterator[str]:
        """Yield the titles that have the same first row, or the same words and more or fewer."""
        words = title.split()
        first_row = self._openings.get(title, [title])[-1]
        position = bisect_left(self._sorted_gone, title)
        reach = _MOST_CANDIDATES // 2
        for gone in self._sorted_gone[max(position - reach, 0) : position + reach]:
            gone_words = gone.split()
            if gone_words[:1] != words[:1]:
                continue
            shorter, longer = sorted([words, gone_words], key=len)
            if gone.startswith(f"{first_row} ") or is_subsequence(shorter, longer):
                yield gone


class _Pool:
    """Jobs by their parents' titles and some of their words, oldest first."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[Sequence[str], str], OrderedDict[str, Job]] = {}
        self._places: dict[str, list[OrderedDict[str, Job]]] = defaultdict(list)

    def add(self, job: Job, parents: Sequence[str], words: str) -> None:
        place = self._jobs.setdefault((parents, words), OrderedDict())
        place[job.id] = job
        self._places[job.id].append(place)

    def remove(self, job: Job) -> None:
        for place in self._places.pop(job.id, []):
            place.pop(job.id, None)

    def find(self, parents: Sequence[str], words: str) -> Iterable[Job]:
        place = self._jobs.get((parents, words), OrderedDict())
        return islice(place.values(), _MOST_CANDIDATES)


# Finds an item's job among those that were stored under the given parents.
_Search = Callable[[Outline, Sequence[str]], Job | None]


class Comparison:
    """A checklist's items, set against the jobs that its batch has had.

    Attributes:
        edited: The jobs of items that have another key now, by that key.
        sent_with_parent: The keys of open items that were sent inside one that is ticked now.
    """

    def __init__(
        self, items: Sequence[Item], jobs: Sequence[Job], was_sent: Callable[[Job], bool]
    ) -> None:
        self.edited: dict[str, Job] = {}
        self.sent_with_parent: set[str] = set()
        self._items = {item.key: item for item in items}
        self._jobs = jobs
        self._was_sent = was_sent
        self._unclaimed = [job for job in jobs if job.line_key not in self._items]
        self._doubts: dict[str, str] = {}  # what changed, by the keys of items that may be new work
        self._by_words = _Pool()
        self._by_opening = _Pool()
        self._lengths: set[int] = set()
        if items and jobs:
            self._match_edited()
            self._find_sent_with_parent()

    @cached_property
    def _current(self) -> dict[str, Outline]:
        items = self._items.values()
        return {item.key: outline_of(item.text + context_for(item.parents)) for item in items}

    @cached_property
    def _stored(self) -> dict[str, Outline]:
        return {job.id: outline_of(job.options.task or "") for job in self._jobs}

    @cached_property
    def _titles(self) -> _Titles:
        return _Titles(self._current.values(), self._stored.values())

    def _match_edited(self) -> None:
        """Give each job to one item. A ticked item takes its own, so an equal one gets none."""
        job_keys = {job.line_key for job in self._jobs}
        changed = [key for key in self._items if key not in job_keys]
        if not changed or not self._unclaimed:
            return
        for job in self._unclaimed:
            outline = self._stored[job.id]
            self._by_words.add(job, outline.parents, outline.words)
            self._lengths.add(len(outline.words))
            if self._is_editable(job):
                for opening in outline.openings:
                    self._by_opening.add(job, outline.parents, opening)
        # The surest matches come first, so that a doubtful one never takes another item's job.
        searches: list[tuple[_Search, str | None]] = [
            (self._with_same_words, None),
            (self._without_last_rows, None),
            (self._with_fewer_rows, "it has gained rows"),
            (self._with_more_rows, "it has lost rows"),
        ]
        for search, doubt in searches:
            for key in changed:
                if key not in self.edited:
                    outline = self._current[key]
                    self._claim(key, search(outline, outline.parents), doubt)
        children = [key for key in changed if self._items[key].parents]
        for search, _ in searches:
            for key in children:
                if key not in self.edited:
                    found = self._under_former_parents(self._current[key], search)
                    self._claim(key, found, "a ticked item above it has changed")

    def _is_editable(self, job: Job) -> bool:
        """Whether an item that differs may be this job's. One that left the file is not edited."""
        return bool(job.batch) and self._was_sent(job)

    def _claim(self, key: str, job: Job | None, doubt: str | None) -> None:
        if not job:
            return
        self.edited[key] = job
        self._by_words.remove(job)
        self._by_opening.remove(job)
        if doubt:
            self._doubts[key] = doubt

    def _with_same_words(self, outline: Outline, parents: Sequence[str]) -> Job | None:
        return next(iter(self._by_words.find(parents, outline.words)), None)

    def _without_last_rows(self, outline: Outline, parents: Sequence[str]) -> Job | None:
        words = outline.words
        end = len(words)
        for row in reversed(outline.rows[1:]):
            end -= len(row) + 1
            if end not in self._lengths:
                continue
            for job in self._by_words.find(parents, words[:end]):
                if self._is_editable(job):
                    return job
        return None

    def _with_fewer_rows(self, outline: Outline, parents: Sequence[str]) -> Job | None:
        for job in self._with_same_opening(outline, parents):
            if only_adds_rows(self._stored[job.id], outline):
                return job
        return None

    def _with_more_rows(self, outline: Outline, parents: Sequence[str]) -> Job | None:
        for job in self._with_same_opening(outline, parents):
            if only_adds_rows(outline, self._stored[job.id]):
                return job
        return None

    def _with_same_opening(self, outline: Outline, parents: Sequence[str]) -> Iterator[Job]:
        for opening in outline.openings:
            yield from self._by_opening.find(parents, opening)

    def _under_former_parents(self, outline: Outline, search: _Search) -> Job | None:
        forms = [self._titles.forms_of(parent) for parent in outline.parents]
        for parents in islice(product(*forms), _MOST_CANDIDATES):
            job = search(outline, parents)
            if job and self._was_sent(job):
                return job
        return None

    def _find_sent_with_parent(self) -> None:
        children = [item for item in self._items.values() if item.parents and not item.done]
        if not children:
            return
        sent_steps: set[tuple[str, str]] = set()  # each is a task's title and one of its steps
        for job in self._jobs:
            outline = self._stored[job.id]
            if outline.steps and self._was_sent(job):
                sent_steps.update(product(outline.openings, _step_openings(outline)))
        for child in children:
            outline = self._current[child.key]
            for parent in child.parents:
                title = outline_of(parent).openings[0]
                pairs = product(self._titles.forms_of(title), outline.openings)
                if not sent_steps.isdisjoint(pairs):
                    self.sent_with_parent.add(child.key)

    def notes_on_sent(self, key: str, job: Job) -> list[str]:
        """Say what may be new work in an item that is not sent, since this job was."""
        item = self._items[key]
        notes = []
        if key in self._doubts:
            reason = f"it is taken to be {job.name}, though {self._doubts[key]}"
            notes.append(f"line {item.number} is not sent again: {reason}. {_HOW_TO_SEND}")
        for number in _added_steps(item, job.options.task or ""):
            reason = f"it was added after the item on line {item.number} was sent"
            advice = "To have it sent, move it out of that item"
            notes.append(f"line {number} is not sent: {reason}. {advice}")
        return notes

    def note_on_left_out(self, key: str) -> str:
        reason = "it was sent as a part of the ticked item above it"
        return f"line {self._items[key].number} is left out: {reason}. {_HOW_TO_SEND}"

    def notes_on_new(self, key: str) -> list[str]:
        """Say so if an item that has no job may be an edited form of work that was sent."""
        if not self._sent_openings:
            return []
        outline = self._current[key]
        titles = self._titles.forms_of(outline.openings[0])
        for opening in (*outline.openings, *titles, *_step_openings(outline)):
            job = self._sent_openings.get(opening)
            if job:
                doubt = f"though {job.name} was sent with some of the same words"
                return [f"line {self._items[key].number} is taken to be new work, {doubt}"]
        return []

    @cached_property
    def _sent_openings(self) -> dict[str, Job]:
        """The titles and steps that were sent and may have left their place, with their jobs."""
        matched = {job.id for job in self.edited.values()}
        found = {}
        for job in self._unclaimed:
            if not self._was_sent(job):
                continue
            outline = self._stored[job.id]
            openings = _step_openings(outline)
            if job.id not in matched:
                openings.extend(outline.openings)
            found.update(dict.fromkeys(openings, job))
        return found


def _step_openings(outline: Outline) -> list[str]:
    return [opening for step in outline.steps for opening in step.openings]


def _added_steps(item: Item, sent_task: str) -> Iterator[int]:
    """Yield the line numbers of the open boxes in an item that its task did not have."""
    if item.text == sent_task:
        return
    sent = Counter(_step_openings(outline_of(sent_task)))
    rows = item.text.split("\n")
    for step in outline_of(item.text).steps:
        if any(sent[opening] > 0 for opening in step.openings):
            sent.subtract(step.openings)  # a second, equal step is a new one
        elif not _TICKED_ROW.match(rows[step.row]):
            yield item.number + step.row
