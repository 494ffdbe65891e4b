"""Telling which earlier batch a file continues, and which earlier job each of its lines is."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from foreman import files
from foreman.batches.lines import Line
from foreman.batches.reading import STDIN, is_markdown, unticked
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

    def stored_source(self, lines: Sequence[Line]) -> str:
        """Return the source to store. Piped lines have no path, so their content stands for it."""
        if self.source != STDIN:
            return self.source
        keys = "".join(sorted(line.key for line in lines))
        return f"{STDIN}:{files.sha256(keys.encode())[:16]}"


def stored_batch(reference: str, ledger: Ledger) -> BatchRecord:
    batch = ledger.batches.called(reference)
    if not batch:
        raise ForemanError("not_found", f"No batch is called {reference!r}.")
    return batch


def continued_batch(origin: Origin, lines: Sequence[Line], ledger: Ledger) -> BatchRecord | None:
    """Find the batch that these lines continue. Raises where only the user can tell."""
    if origin.resume:
        return _resumed_batch(origin.resume, origin.folder, ledger)
    source = origin.stored_source(lines)
    if origin.name:
        namesake = ledger.batches.called(origin.name)
        if namesake:
            _refuse_other_batch(namesake, origin, source)
            return namesake
    if origin.fresh or source == LISTED:
        return None
    nearby = [batch for batch in ledger.batches.all() if _shares_project(batch, origin.folder)]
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
        advice = f"Choose another --name, or add --resume {namesake.name} to go on with it."
        raise ForemanError("name_conflict", f"There is a batch {namesake.name} already.", advice)


def _shares_project(batch: BatchRecord, folder: str) -> bool:
    if paths.is_within(folder, batch.folder) or paths.is_within(batch.folder, folder):
        return paths.checkout_of(folder) == paths.checkout_of(batch.folder)
    return paths.project_of(folder) == paths.project_of(batch.folder)


def _refuse_to_repeat(
    batch: BatchRecord, origin: Origin, source: str, lines: Sequence[Line], ledger: Ledger
) -> None:
    """Raise if these lines look like a moved or copied form of a batch that has sent some."""
    is_elsewhere = batch.folder != origin.folder
    if is_elsewhere and origin.chose_folder:
        return
    jobs = ledger.jobs.of_batch(batch.id)
    is_same_file = batch.source == source
    has_same_lines = {line.key for line in lines} == {job.line_key for job in jobs}
    is_copy = has_same_lines and batch.source != LISTED
    file_is_gone = os.path.isabs(batch.source) and not os.path.exists(batch.source)
    may_be_renamed = file_is_gone and origin.source != STDIN
    if not (is_same_file or is_copy or may_be_renamed):
        return
    unnamed_keys = {line.key for line in lines if not line.options.name}
    sent = sum(ledger.current(job).sent for job in jobs if job.line_key in unnamed_keys)
    if not sent:
        return
    detail = f"{sent} of these lines were sent as batch {batch.name}, in {batch.folder}."
    how = f"add --resume {batch.name}"
    if is_elsewhere:
        how = f"run `agy-foreman batch --resume {batch.name}`"
    raise usage_error(detail, f"To go on with it, {how}. To send them all again, add --fresh.")


def annotated_items(lines: Sequence[Line], jobs: Iterable[Job], source: str) -> dict[str, Job]:
    """Find the jobs of Markdown items that only gained a note since they were sent, by line key."""
    if not is_markdown(source):
        return {}
    keys = {line.key for line in lines}
    unmatched = {}
    for job in jobs:
        if job.line_key not in keys and not job.is_idle_line:
            unmatched[_title(job.options.task or "")] = job
    found = {}
    for line in lines:
        title = _title(line.task)
        if title not in unmatched:
            continue
        task_as_sent = unticked(unmatched[title].options.task or "")
        if unticked(line.task).startswith(f"{task_as_sent}\n"):
            found[line.key] = unmatched.pop(title)
    return found


def _title(task: str) -> str:
    return task.partition("\n")[0]


def dispatch_name(line: Line, batch: BatchRecord) -> str:
    """Return the name under which a line is dispatched, so that it is never sent twice."""
    return line.options.name or f"batch-{batch.id}-{line.key}"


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
