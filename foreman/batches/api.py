"""Starting or resuming a batch."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from foreman import files
from foreman.batches import identity, lines, storing
from foreman.batches.identity import Origin
from foreman.batches.run import BatchRun, LineListener, results_path
from foreman.batches.settings import Settings
from foreman.errors import ForemanError, usage_error
from foreman.jobs import detach
from foreman.jobs.follow import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.assignment import Assignment, spanning
from foreman.model.batch import BatchRecord
from foreman.model.events import Controls, Listener
from foreman.model.options import BatchOptions
from foreman.model.result import Result
from foreman.system import paths
from foreman.system.waiting import CancelToken
from foreman.turns import leases

Work = str | Path | Iterable[str | Assignment]
_ABOUT_IDENTITY = ("name", "resume", "fresh")


class Piped(NamedTuple):
    """A batch file's text, from stdin."""

    text: str


class Queued(NamedTuple):
    """A batch that is stored and leased, and has not begun."""

    batch: BatchRecord
    lease: leases.Lease
    names: Mapping[int, str]  # of its jobs, by line
    notes: Iterable[str]

    def results(self, listener: LineListener, cancel: CancelToken) -> Iterator[Result]:
        return BatchRun(self.batch, self.lease, listener, cancel).results()

    def detach(self) -> int:
        """Hand it to a process of its own; gives that one's pid."""
        results_path(self.batch).write_bytes(b"")  # it can be followed from the start
        self.lease.release()
        started = next(detach.spawn(detach.Errand("batch", id=self.batch.id)), None)
        if not isinstance(started, detach.Started):
            raise ForemanError("never_sent", "The supervisor died before it began.")
        return started.pid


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
    queued, controls = enqueue(work, options), Controls(progress, cancel)
    for note in queued.notes:
        controls.emit("", "note", note)
    queued.lease.release()  # a loop that is never begun must hold nothing

    def results() -> Iterator[Result]:
        yield from take_up(queued.batch.id).results(
            lambda _, event: controls.emit(*event), controls.cancel
        )

    return results()


def take_up(id: str) -> Queued:
    """Lease a batch just as it is stored."""
    with Ledger() as ledger:
        stored = identity.stored_batch(id, ledger)
    return Queued(stored, storing.lease_of(stored), {}, ())


def enqueue(work: Work | Piped | None, options: Mapping[str, Any]) -> Queued:
    """Check every line and store the batch. Nothing starts yet."""
    given = {name: value for name, value in options.items() if value is not None}
    chosen = {name: given.pop(name) for name in Settings._fields if name in given}
    about = {name: given.pop(name) for name in _ABOUT_IDENTITY if name in given}
    defaults = Assignment.of(None, given).checked("run")
    if wrong := sorted(defaults.options.keys() & spanning("turn")):
        raise usage_error(f"{', '.join(wrong)} can't be the lines' default.", "Give it on a line.")
    name, resume = (about.get(key) and values.text(key, about[key]) for key in ("name", "resume"))
    if "" in (name, resume):
        raise usage_error("The batch's name is empty.", "Give a value, or leave it out.")
    with Ledger() as ledger:
        settle_orphans(ledger)
        if work is not None:
            fresh = values.switch("fresh", about.get("fresh", False))
            origin = Origin("", defaults.directory(), name, resume, fresh, bool(defaults.cwd))
            return _from_lines(work, origin, defaults.options, chosen, ledger)
        if not resume:
            raise usage_error("There is nothing to run.", "Give a file, or --resume NAME.")
        return _from_ledger(identity.stored_batch(resume, ledger), defaults, chosen, ledger)


def _settings(earlier: BatchRecord | None, chosen: Mapping[str, Any]) -> Settings:
    """A batch that is resumed keeps its settings, but for those that are given now."""
    if earlier is None:
        return Settings(**chosen).checked()
    return Settings(
        **{**earlier.settings, "follow_up": False, **chosen, "resuming": True}
    ).checked()


def _read(work: Work | Piped) -> tuple[str, list[lines.Written], lines.Faults]:
    if isinstance(work, Piped):
        source, text = identity.STDIN, work.text
    elif isinstance(work, str | Path):
        text = files.read_text(Path(paths.absolute(work)))
        source = os.path.realpath(paths.absolute(work))
        if not os.path.isfile(source):  # as with <(...)
            source = identity.STDIN
    else:
        given = (Assignment.of(one, {}).options for one in work)
        written = [lines.Written(number, one) for number, one in enumerate(given, start=1)]
        return identity.LISTED, written, lines.Faults("The batch")
    faults = lines.Faults(source)
    return source, lines.parse(text, source, faults), faults


def _from_lines(
    work: Work | Piped,
    origin: Origin,
    defaults: Mapping[str, Any],
    chosen: Mapping[str, Any],
    ledger: Ledger,
) -> Queued:
    source, written, faults = _read(work)
    origin, prepared = origin._replace(source=source), lines.prepare(written, defaults, faults)
    batch = identity.continued_batch(origin, prepared, ledger) or storing.new_batch(origin, ledger)
    settings = _settings(batch if origin.resume else None, chosen)
    batch = batch._replace(name=origin.name or batch.name, settings=settings._asdict())
    batch = batch._replace(source=origin.stored_source(prepared))
    lease = storing.lease_of(batch)
    try:
        queueing = storing.Queueing(batch, settings, ledger)
        jobs = queueing.jobs_for(prepared, origin, faults)
        faults.raise_any()
        if not jobs:
            raise usage_error("The batch has no task.", "In Markdown, a task is a `- [ ]` item.")
        storing.store(batch, jobs, ledger)
    except BaseException:
        lease.release()
        raise
    return Queued(batch, lease, {job.line or 0: job.name for job in jobs}, queueing.notes)


def _from_ledger(
    batch: BatchRecord, given: Assignment, chosen: Mapping[str, Any], ledger: Ledger
) -> Queued:
    settings = _settings(batch, chosen)
    if fixed := sorted(given.options.keys() - spanning("job") - {"ignore_quota"}):
        raise usage_error(f"{', '.join(fixed)} can't change on --resume.", "Give the file too.")
    batch, lease = batch._replace(settings=settings._asdict()), storing.lease_of(batch)
    try:
        queueing = storing.Queueing(batch, settings, ledger)
        jobs = ledger.jobs.of_batch(batch.id)
        if given.options:
            jobs = [job._replace(options=given.over(job.options).options) for job in jobs]
        jobs = list(map(queueing.requeued, jobs))
        storing.store(batch, jobs, ledger)
    except BaseException:
        lease.release()
        raise
    return Queued(batch, lease, {job.line or 0: job.name for job in jobs}, ())
