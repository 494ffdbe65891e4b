"""Starting or resuming a batch."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from foreman import files
from foreman.batches import checklists, identity, lines, reading, storing
from foreman.batches.identity import Origin
from foreman.batches.lines import Line
from foreman.batches.reading import LineErrors, RawLine
from foreman.batches.run import LineListener, results_path, run_batch
from foreman.errors import ForemanError, usage_error
from foreman.jobs import detach
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.assignment import Assignment
from foreman.model.batch import BatchRecord, BatchSettings
from foreman.model.events import Controls, Event, Listener
from foreman.model.job import Job
from foreman.model.options import BatchOptions
from foreman.model.result import Result
from foreman.system import paths
from foreman.system.waiting import CancelToken
from foreman.turns import leases
from foreman.turns.leases import Lease

Work = str | Path | Iterable[str | Assignment]


class Piped(NamedTuple):
    """A batch file's text, from stdin."""

    text: str


class LeasedBatch(NamedTuple):
    """A batch that is stored and leased, and has not begun."""

    batch: BatchRecord
    lease: Lease
    names: Mapping[int, str]  # of its jobs, by line
    notes: Sequence[str] = ()

    def results(self, listener: LineListener, cancel: CancelToken) -> Iterator[Result]:
        """Run it here, and yield each line's result as that ends."""
        return run_batch(self.batch, self.lease, listener, cancel)

    def detach(self) -> int:
        """Hand it to a process of its own, and return that process's pid."""
        results_path(self.batch).write_bytes(b"")  # it can be followed from the start
        self.lease.release()
        started = detach.start(detach.SupervisorTask("batch", ids=[self.batch.id]))
        if not started:
            raise ForemanError("never_sent", detach.describe_death("it began"))
        return started.pid


class _Arguments(NamedTuple):
    """The options of a call, sorted by what they are about."""

    defaults: Assignment  # of the lines
    settings: Mapping[str, Any]  # the fields of BatchSettings that were given
    name: str | None
    resume: str | None
    fresh: bool


class _Source(NamedTuple):
    name: str
    lines: list[RawLine]
    errors: LineErrors


def batch(
    work: Work | None = None,
    *,
    progress: Listener | None = None,
    cancel: CancelToken | None = None,
    **options: Unpack[BatchOptions],
) -> Iterator[Result]:
    """Run many jobs, and yield each one's result as it ends. Leaving the loop cancels the rest.

    Running a file again picks up only what was never sent. Assignments need a `name` for that.

    Args:
        work: The path of a JSON Lines or Markdown file, or some tasks or Assignments.
        progress: Called with each Event, from the lines' own threads.
        cancel: Stops the batch.
        options: The flags of `agy-foreman batch`, by name. Those of `run` are the lines' defaults.
    """
    controls = Controls(progress, cancel)
    leased = enqueue(work, options)
    leased.lease.release()  # a loop that is never begun must hold nothing
    for note in leased.notes:
        controls.emit("", "note", note)
    return _run_stored(leased.batch.id, controls)


def _run_stored(id: str, controls: Controls) -> Iterator[Result]:
    def forward(line: int | None, event: Event) -> None:
        controls.emit(*event)

    yield from lease_stored(id).results(forward, controls.cancel)


def lease_stored(id: str) -> LeasedBatch:
    """Lease a batch just as it is stored."""
    with _lock_batches(), Ledger() as ledger:
        stored = identity.stored_batch(id, ledger)
        return LeasedBatch(stored, _take_lease(stored), names={})


def enqueue(work: Work | Piped | None, options: Mapping[str, Any]) -> LeasedBatch:
    """Check every line and store the batch. Nothing starts yet."""
    arguments = _sort_arguments(options)
    folder = arguments.defaults.directory() if arguments.defaults.cwd else None
    with Ledger(folder) as ledger:
        settle_orphans(ledger)
        if work is not None:
            return _enqueue_lines(_read(work), arguments, ledger)
        if not arguments.resume:
            raise usage_error("There is nothing to run.", "Give a file, or --resume NAME.")
        with _lock_batches():
            stored = identity.stored_batch(arguments.resume, ledger)
            return _enqueue_stored(stored, arguments, ledger)


def _lock_batches() -> files.Lock:
    """Take the lock for the time from looking for a batch until it is stored and leased.

    A new batch has no lease before it has an id. Without this, two calls with one file would each
    find no batch, and each store one.
    """
    return files.Lock(paths.state_folder("batches"), wait=True)


def _sort_arguments(options: Mapping[str, Any]) -> _Arguments:
    rest = {name: value for name, value in options.items() if value is not None}
    settings = {name: rest.pop(name) for name in BatchSettings._fields if name in rest}
    name = _batch_name("name", rest.pop("name", None))
    resume = _batch_name("resume", rest.pop("resume", None))
    fresh = values.switch("fresh", rest.pop("fresh", False))
    defaults = Assignment.of(None, rest).checked("run")
    for_one_turn = sorted(defaults.only("turn").to_dict())
    if for_one_turn:
        detail = f"{', '.join(for_one_turn)} can't be the lines' default."
        raise usage_error(detail, "Give it on a line.")
    return _Arguments(defaults, settings, name=name, resume=resume, fresh=fresh)


def _batch_name(option: str, value: object) -> str | None:
    if value is None:
        return None
    return values.text(option, value)


def _read(work: Work | Piped) -> _Source:
    if isinstance(work, Piped):
        return _parse(work.text, reading.STDIN)
    if isinstance(work, str | Path):
        path = paths.absolute(work)
        text = files.read_text(Path(path))
        if not os.path.isfile(path):  # as with <(...)
            return _parse(text, reading.STDIN)
        return _parse(text, os.path.realpath(path))
    raw_lines = []
    for number, task in enumerate(work, start=1):
        raw_lines.append(RawLine(number, Assignment.of(task, {}).to_dict()))
    return _Source(identity.LISTED, raw_lines, LineErrors("The batch"))


def _parse(text: str, source: str) -> _Source:
    errors = LineErrors(source)
    return _Source(source, reading.parse(text, source, errors), errors)


def _enqueue_lines(source: _Source, arguments: _Arguments, ledger: Ledger) -> LeasedBatch:
    origin = Origin(
        source=source.name,
        folder=arguments.defaults.directory(),
        name=arguments.name,
        resume=arguments.resume,
        fresh=arguments.fresh,
        chose_folder=bool(arguments.defaults.cwd),
        items=checklists.items_among(source.lines),
    )
    prepared = lines.prepare(source.lines, arguments.defaults, source.errors)
    with _lock_batches():
        batch = _batch_for(origin, prepared, arguments, ledger)
        with _leased(batch) as lease:
            builder = storing.JobBuilder(batch, origin, ledger)
            jobs = builder.jobs_for(prepared, source.errors)
            source.errors.raise_any()
            if not jobs:
                detail = "\n".join(["The batch has no task.", *builder.notes])
                raise usage_error(detail, "In Markdown, a task is a `- [ ]` item.")
            storing.store(batch, jobs, ledger)
    return LeasedBatch(batch, lease, _names_by_line(jobs), builder.notes)


def _batch_for(
    origin: Origin, prepared: Sequence[Line], arguments: _Arguments, ledger: Ledger
) -> BatchRecord:
    """Return the batch that these lines continue or begin, as it is to be stored."""
    batch = identity.continued_batch(origin, prepared, ledger)
    is_renamed = batch is None or batch.name != origin.name
    if origin.name and is_renamed:
        storing.refuse_taken_name(origin.name, origin.folder, ledger)
    if batch is None:
        batch = storing.new_batch(origin)
    return batch._replace(
        name=origin.name or batch.name,
        source=origin.stored_source(prepared),
        settings=_settings(batch, arguments),
    )


def _enqueue_stored(batch: BatchRecord, arguments: _Arguments, ledger: Ledger) -> LeasedBatch:
    batch = batch._replace(settings=_settings(batch, arguments))
    overrides = arguments.defaults
    unchangeable = sorted(replace(overrides.without("job"), ignore_quota=None).to_dict())
    if unchangeable:
        detail = f"{', '.join(unchangeable)} can't change on --resume."
        raise usage_error(detail, "Give the file too.")
    with _leased(batch) as lease:
        jobs = []
        for job in ledger.jobs.of_batch(batch.id):
            jobs.append(storing.requeued(storing.overridden(job, overrides), batch, ledger))
        storing.store(batch, jobs, ledger)
    return LeasedBatch(batch, lease, _names_by_line(jobs))


def _settings(batch: BatchRecord, arguments: _Arguments) -> BatchSettings:
    """A batch that is resumed keeps its settings, except for those that are given now."""
    if arguments.resume:
        kept = batch.settings._replace(follow_up=False, resuming=True)
    else:
        kept = BatchSettings()
    settings = kept._replace(**arguments.settings)
    settings.validate()
    return settings


def _names_by_line(jobs: Sequence[Job]) -> dict[int, str]:
    return {job.line or 0: job.name for job in jobs}


def reference_to(batch: BatchRecord) -> str:
    """Return the word for a batch in a command that is typed in the working directory."""
    try:
        with Ledger() as ledger:
            return shlex.quote(ledger.reference_to(batch))
    except ForemanError:  # advice is no reason to lose a result
        return batch.id


def _take_lease(batch: BatchRecord) -> Lease:
    try:
        lease = Lease(leases.batch_folder(batch.id))
    except BlockingIOError:
        reference = reference_to(batch)
        advice = f"Use `agy-foreman wait {reference}` or `agy-foreman cancel {reference}`."
        raise ForemanError("conversation_busy", f"Batch {batch.name} is running.", advice) from None
    lease.listen()
    return lease


@contextmanager
def _leased(batch: BatchRecord) -> Iterator[Lease]:
    """Take a batch's lease. It is kept after the block, unless that fails."""
    lease = _take_lease(batch)
    try:
        yield lease
    except BaseException:
        lease.release()
        raise
