"""Telling which earlier batch a file continues, and which earlier job each of its lines is."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from foreman import files
from foreman.batches.checklists import Comparison, Item
from foreman.batches.lines import Line
from foreman.batches.reading import STDIN
from foreman.errors import ForemanError, usage_error
from foreman.ledger.store import Ledger
from foreman.model.assignment import NO_OPTIONS
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.system import paths

LISTED = "list"  # the source of tasks and Assignments that a program gave


class Origin(NamedTuple):
    """Where a batch's lines came from, and what the user said about earlier runs."""

    source: str
    folder: str
    name: str | None = None
    resume: str | None = None
    fresh: bool = False
    chose_folder: bool = False  # --cwd was given, so another folder is no slip
    items: Sequence[Item] = ()  # all of a Markdown checklist's

    def stored_source(self, lines: Sequence[Line]) -> str:
        """Return the source to store. Piped lines have no path, so their content stands for it."""
        if self.source != STDIN:
            return self.source
        keys = "".join(sorted(line.key for line in lines))
        return f"{STDIN}:{files.sha256(keys.encode())[:16]}"


class EarlierJobs:
    """The jobs that a batch has had, those of lines that were taken out included."""

    def __init__(
        self, batch: BatchRecord, origin: Origin, lines: Sequence[Line], ledger: Ledger
    ) -> None:
        self._ledger = ledger
        current = ledger.jobs.of_batch(batch.id)
        dispatched = ledger.jobs.with_key_prefix(_name_prefix(batch))
        jobs = [job for job in dispatched if job.batch != batch.id] + current
        self.count = len(current)
        # Those of the file as it is now, ticked items included.
        self.line_keys = {line.key for line in lines} | {item.key for item in origin.items}
        self.names = {job.key for job in jobs}
        self.checklist = Comparison(origin.items, jobs, self.was_sent)
        self.by_key = {job.line_key: job for job in jobs}  # by the key of the line that each is now
        self.by_key.update(self.checklist.edited.items())
        self._add_restored(lines, batch, jobs)

    def was_sent(self, job: Job) -> bool:
        return bool(self._ledger.current(job).sent)

    def _add_restored(self, lines: Sequence[Line], batch: BatchRecord, jobs: Sequence[Job]) -> None:
        """Add the jobs of lines that are again as they were at first, as without a later note."""
        claimed = {job.id for key, job in self.by_key.items() if key in self.line_keys}
        by_name = {job.key: job for job in jobs if job.id not in claimed}
        for line in lines:
            job = by_name.get(dispatch_name(line, batch))
            if job and not line.options.name:
                self.by_key.setdefault(line.key, job)


def stored_batch(reference: str, ledger: Ledger) -> BatchRecord:
    batch = ledger.find_batch(reference)
    if not batch:
        raise ForemanError("not_found", f"No batch is called {reference!r}.")
    return batch


def continued_batch(origin: Origin, lines: Sequence[Line], ledger: Ledger) -> BatchRecord | None:
    """Find the batch that these lines continue. Raises where only the user can tell."""
    if origin.resume:
        return _resumed_batch(origin.resume, origin.folder, ledger)
    source = origin.stored_source(lines)
    if origin.name:
        namesake = ledger.names.batch_in(origin.folder, origin.name)
        if namesake:
            _refuse_other_batch(namesake, origin, source)
            return namesake
    if origin.fresh or source == LISTED:
        return None
    batches = ledger.batches.all()
    nearby = [batch for batch in batches if _shares_project(batch, origin.folder, ledger)]
    for batch in nearby:
        if not _has_origin(batch, source, origin.folder):
            continue
        if origin.name and origin.source == STDIN:  # a new name for piped lines is a new batch
            return None
        return batch
    for batch in nearby:
        _refuse_to_repeat(batch, origin, source, lines, ledger)
    return None


def _resumed_batch(reference: str, folder: str, ledger: Ledger) -> BatchRecord:
    batch = stored_batch(reference, ledger)
    if batch.folder != folder:
        raise usage_error(f"Batch {batch.name} works in {batch.folder}.", "Run it from there.")
    return batch


def _has_origin(batch: BatchRecord, source: str, folder: str) -> bool:
    return batch.source == source and batch.folder == folder


def _refuse_other_batch(namesake: BatchRecord, origin: Origin, source: str) -> None:
    if origin.fresh or not _has_origin(namesake, source, origin.folder):
        name = shlex.quote(namesake.name)
        advice = f"Choose another --name, or add --resume {name} to go on with it."
        raise ForemanError("name_conflict", f"There is a batch {namesake.name} already.", advice)


def _shares_project(batch: BatchRecord, folder: str, ledger: Ledger) -> bool:
    is_nested = paths.is_within(folder, batch.folder) or paths.is_within(batch.folder, folder)
    if is_nested and paths.checkout_of(folder) == paths.checkout_of(batch.folder):
        return True
    return ledger.names.share_repository(folder, batch.folder)


def _refuse_to_repeat(
    batch: BatchRecord, origin: Origin, source: str, lines: Sequence[Line], ledger: Ledger
) -> None:
    """Raise if these lines look like a moved or copied form of a batch that has sent some."""
    is_elsewhere = batch.folder != origin.folder
    if batch.source == LISTED or (is_elsewhere and origin.chose_folder):
        return
    earlier = EarlierJobs(batch, origin, lines, ledger)
    if batch.source != source and not _is_copy(batch, origin, earlier):
        return
    sent = len(earlier.checklist.sent_with_parent)
    for line in lines:
        job = earlier.by_key.get(line.key)
        if job and not _keeps_its_name(line, job, ledger) and earlier.was_sent(job):
            sent += 1
    if not sent:
        return
    detail = f"{sent} of these lines were sent as batch {batch.name}, in {batch.folder}."
    reference = shlex.quote(batch.name)
    if len(ledger.names.everywhere(batch.name)) > 1:
        reference = shlex.quote(ledger.reference_to(batch))
    how = f"add --resume {reference}"
    if is_elsewhere:
        how = f"run `agy-foreman batch --resume {reference}`"
    raise usage_error(detail, f"To go on with it, {how}. To send them all again, add --fresh.")


def _keeps_its_name(line: Line, job: Job, ledger: Ledger) -> bool:
    """Whether a line's name will lead to this job in any batch, so that it is not sent again."""
    if not line.options.name:
        return False
    return not line.options.cwd or ledger.names.share_repository(str(line.options.cwd), job.home)


def _is_copy(batch: BatchRecord, origin: Origin, earlier: EarlierJobs) -> bool:
    """Whether lines from another source are a batch's, perhaps edited, and not just like a few."""
    keys = earlier.line_keys
    shared = len(keys & earlier.by_key.keys())
    file_is_gone = os.path.isabs(batch.source) and not os.path.exists(batch.source)
    if origin.source != STDIN:
        return file_is_gone or 2 * shared >= min(len(keys), earlier.count)
    # Programs pipe in lists that overlap, so these must have all of the batch's lines.
    if shared < earlier.count:
        return False
    if shared == len(keys):
        return True
    return not file_is_gone and not origin.name


def dispatch_name(line: Line, batch: BatchRecord) -> str:
    """Return the name under which a line is dispatched, so that it is never sent twice."""
    return line.options.name or f"{_name_prefix(batch)}{line.key}"


def _name_prefix(batch: BatchRecord) -> str:
    return f"batch-{batch.id}-"


def names_in_format_1(lines: Sequence[Line], source: str) -> dict[str, str]:
    """Return, by line key, the names under which ledger format 1 knew these lines.

    No migration can do this: each name is a hash of the file's path, which that format did not
    store. Only the file itself, when it is run again, can be matched with them.
    """
    repeats: Counter[str] = Counter()
    names = {}
    for line in lines:
        work = line.with_default_model(NO_OPTIONS)
        fingerprint = work.fingerprint()
        repeats[fingerprint] += 1
        identity = replace(work, task=f"{source}\0{fingerprint}\0{repeats[fingerprint]}")
        names[line.key] = f"batch-{identity.fingerprint()[:16]}"
    return names
