"""Telling which earlier batch, if any, a file continues."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from foreman.batches.lines import Line, is_markdown, unticked
from foreman.errors import ForemanError, usage_error
from foreman.ledger.store import Ledger
from foreman.model.assignment import OPTIONS, Assignment
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.system import paths

STDIN = "stdin"
LISTED = "list"  # Assignments that a program gave


class Origin(NamedTuple):
    """Where a batch's lines came from, and what the user said about earlier runs."""

    source: str
    folder: str
    name: str | None = None
    resume: str | None = None
    fresh: bool = False
    chose_folder: bool = False  # --cwd was given, so another folder is no slip

    def stored_source(self, lines: Sequence[Line]) -> str:
        """Piped lines have no path, so they are known by all that they say."""
        if self.source != STDIN:
            return self.source
        said = "".join(sorted(line.key for line in lines))
        return f"{STDIN}:{hashlib.sha256(said.encode()).hexdigest()[:16]}"


def stored_batch(reference: str, ledger: Ledger) -> BatchRecord:
    if not (batch := ledger.batches.called(reference)):
        raise ForemanError("not_found", f"No batch is called {reference!r}.")
    return batch


def continued_batch(origin: Origin, lines: Sequence[Line], ledger: Ledger) -> BatchRecord | None:
    """Find the batch that these lines go on with. Stop where only the user can tell."""
    source = origin.stored_source(lines)
    if origin.resume:
        named = stored_batch(origin.resume, ledger)
        if named.folder != origin.folder:
            raise usage_error(f"Batch {named.name} works in {named.folder}.", "Run it from there.")
        return named
    if origin.name and (batch := ledger.batches.called(origin.name)):
        if origin.fresh or (batch.source, batch.folder) != (source, origin.folder):
            advice = f"Choose another --name, or add --resume {batch.name} to go on with it."
            raise ForemanError("name_conflict", f"There is a batch {batch.name} already.", advice)
        return batch
    if origin.fresh or source == LISTED:
        return None
    nearby = [one for one in ledger.batches.within("/") if _shares_a_project(one, origin.folder)]
    for batch in nearby:
        if (batch.source, batch.folder) == (source, origin.folder):
            return None if origin.name and source.startswith(STDIN) else batch
    for batch in nearby:
        _stop_if_same_work(batch, origin, source, lines, ledger)
    return None


def _shares_a_project(batch: BatchRecord, folder: str) -> bool:
    if paths.is_within(folder, batch.folder) or paths.is_within(batch.folder, folder):
        return paths.checkout_of(folder) == paths.checkout_of(batch.folder)
    return paths.project_of(folder) == paths.project_of(batch.folder)


def _stop_if_same_work(
    batch: BatchRecord, origin: Origin, source: str, lines: Sequence[Line], ledger: Ledger
) -> None:
    if batch.folder != origin.folder and origin.chose_folder:
        return
    jobs = ledger.jobs.of_batch(batch.id)
    keys, earlier_keys = {line.key for line in lines}, {job.line_key for job in jobs}
    was_renamed = os.path.isabs(batch.source) and not os.path.exists(batch.source)
    is_copy = keys == earlier_keys and batch.source != LISTED
    if not (batch.source == source or is_copy or (was_renamed and origin.source != STDIN)):
        return
    unnamed = {line.key for line in lines if "name" not in line.options}
    sent = sum(ledger.standing(job).sent for job in jobs if job.line_key in unnamed)
    if not sent:
        return
    detail = f"{sent} of these lines were sent as batch {batch.name}, in {batch.folder}."
    how = f"add --resume {batch.name}"
    if batch.folder != origin.folder:
        how = f"run `agy-foreman batch --resume {batch.name}`"
    raise usage_error(detail, f"To go on with it, {how}. To send them all again, add --fresh.")


def annotated(lines: Sequence[Line], own: Iterable[Job], source: str) -> dict[str, Job]:
    """Find, by key, the Markdown items that only gained a note since they were sent."""
    keys = {line.key for line in lines}
    gone = {_title(job.options): job for job in own if job.line_key not in keys and not job.queue}
    found = {}
    for line in lines if is_markdown(source) else ():
        job = gone.get(_title(line.options))
        if job and unticked(line.options["task"]).startswith(f"{unticked(job.options['task'])}\n"):
            found[line.key] = gone.pop(_title(line.options))
    return found


def _title(options: Mapping[str, Any]) -> str:
    return str(options["task"]).partition("\n")[0]


def name_of(line: Line, batch: BatchRecord) -> str:
    """Give the name under which a line is dispatched, and so is never sent twice."""
    return str(line.options.get("name") or f"batch-{batch.id}-{line.key}")


def names_in_format_1(lines: Sequence[Line], source: str) -> list[str]:
    """Give the names that a ledger of format 1 has for these lines."""
    repeats: Counter[str] = Counter()
    names = []
    for line in lines:
        defaulted = {name for name in OPTIONS if OPTIONS[name].chooses_model} - line.written.keys()
        own = Assignment(**{name: line.options[name] for name in line.options.keys() - defaulted})
        work = own.fingerprint()
        repeats[work] += 1
        identity = replace(own, task=f"{source}\0{work}\0{repeats[work]}")
        names.append(f"batch-{identity.fingerprint()[:16]}")
    return names
