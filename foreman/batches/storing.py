"""Turning checked lines into a stored batch of queued jobs."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foreman.batches import identity
from foreman.batches.identity import Origin
from foreman.batches.lines import Faults, Line
from foreman.batches.settings import Settings
from foreman.errors import ForemanError, usage_error
from foreman.jobs.dispatch import resolve_intent
from foreman.jobs.planning.intent import job_name
from foreman.ledger.store import Ledger
from foreman.model.assignment import OPTIONS, Assignment, new_id
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.system.text import one_line
from foreman.turns import leases, request

_OWN_TO_A_LINE = ("task", "name", "after", "report", "brief")


def lease_of(batch: BatchRecord) -> leases.Lease:
    try:
        lease = leases.Lease(leases.batch_folder(batch.id))
    except BlockingIOError:
        advice = f"Use `agy-foreman wait {batch.name}` or `agy-foreman cancel {batch.name}`."
        raise ForemanError("conversation_busy", f"Batch {batch.name} is running.", advice) from None
    lease.listen()
    return lease


def new_batch(origin: Origin, ledger: Ledger) -> BatchRecord:
    id = new_id()
    if origin.name and (ledger.jobs.called(origin.name) or ledger.turns.last_named(origin.name)):
        raise ForemanError("name_conflict", f"A job is called {origin.name} already.")
    name = origin.name or job_name(f"batch {Path(origin.source).stem}", id)
    return BatchRecord(id, name, "", origin.folder, time.time())


class Queueing:
    """Gives each line its job, checking whatever is yet to be sent as its dispatch would."""

    def __init__(self, batch: BatchRecord, settings: Settings, ledger: Ledger) -> None:
        self._batch = batch
        self._settings = settings
        self._ledger = ledger
        self._now = time.time()
        self._valid: set[str] = set()
        self._reports: set[str] = set()
        self.notes: dict[str, None] = {}

    def jobs_for(self, lines: Sequence[Line], origin: Origin, faults: Faults) -> list[Job]:
        own = {job.line_key: job for job in self._ledger.jobs.of_batch(self._batch.id)}
        older: Sequence[str | None] = [None] * len(lines)
        if not origin.fresh and self._ledger.jobs.has_lines_of_format_1():
            older = identity.names_in_format_1(lines, origin.source)
        annotated = identity.annotated(lines, own.values(), origin.source)
        jobs = []
        for line, older_name in zip(lines, older, strict=True):
            name = identity.name_of(line, self._batch)
            known = self._ledger.jobs.keyed(name)
            if not known and "name" not in line.options:
                known = own.get(line.key) or annotated.get(line.key) or self._unclaimed(older_name)
            try:
                if known and known.batch != self._batch.id:
                    self._take_over(known, origin)
                jobs.append(self._job_for(line, name, known))
            except ForemanError as error:
                faults.add(line.number, error)
        return jobs

    def _take_over(self, job: Job, origin: Origin) -> None:
        """Make a named job of an earlier batch or run one of these lines."""
        if origin.fresh and self._ledger.standing(job).sent:
            detail = f"{job.name} has been sent, and a name is sent only once."
            raise usage_error(detail, "Give the line another name, or none.")
        if earlier := self._ledger.batches.called(job.batch or ""):
            self.notes[f"lines that batch {earlier.name} also had now belong to this one"] = None

    def _unclaimed(self, name: str | None) -> Job | None:
        job = self._ledger.jobs.keyed(name) if name else None
        return job if job and not job.batch else None

    def _job_for(self, line: Line, name: str, known: Job | None) -> Job:
        task, name = line.options["task"], (known.key if known else None) or name
        options = {**line.options, "name": name}
        id = new_id()
        job = known or Job(
            id, line.options.get("name") or job_name(task, id), name, created=self._now
        )
        job = job._replace(batch=self._batch.id, line=line.number, line_key=line.key)
        job = job._replace(options=options, code=None, message=None)
        is_named = "name" in line.options
        holder = self._ledger.turns.holding_name(name) if known or is_named else None
        if holder:
            if is_named:
                _refuse_other_work(holder, line)
            job = job._replace(summary=holder.summary, folder=job.folder or holder.cwd)
            return self.requeued(job._replace(queue=None, updated=job.updated or self._now))
        self._check(line)
        return job._replace(
            folder=options.get("cwd", self._batch.folder),
            summary=one_line(task, 120),
            updated=self._now,
            queue="queued",
            fingerprint=Assignment(**options).fingerprint() if is_named else None,
        )

    def requeued(self, job: Job) -> Job:
        """Queue a stored line again, if this run has anything to do for it."""
        latest = self._ledger.latest_turn(job)
        unsent = latest is None or not latest.counts
        if job.queue == "cancelled" or job.fate:
            return job
        if unsent or (latest and latest.settled and self._settings.continues(latest, job.options)):
            return job._replace(queue="queued", code=None, message=None)
        return job._replace(queue=None)

    def _check(self, line: Line) -> None:
        options = line.options
        shared = {name: options[name] for name in options if name not in _OWN_TO_A_LINE}
        if (memo := repr(shared)) not in self._valid:
            intent = resolve_intent("run", Assignment(task="-", **shared), self._ledger)
            self.notes |= dict.fromkeys(intent.notes)
            self._valid.add(memo)
        if not ("report" in options or "brief" in options):
            return
        if report := request.report_for(Assignment(**options)):
            if report in self._reports:
                raise usage_error(f"An earlier line has the report {report}.")
            self._reports.add(report)


def _refuse_other_work(holder: TurnRecord, line: Line) -> None:
    """Refuse a named line that is not the work that was sent. Defaults and briefs may change."""
    options = dict(line.options)
    if "brief" in options and options["brief"] == holder.options.get("brief"):
        return
    if "resume" not in options:
        defaulted = {name for name in OPTIONS if OPTIONS[name].chooses_model} - line.written.keys()
        then: list[dict[str, Any]] = [
            {name: holder.options.get(name) for name in defaulted},
            dict.fromkeys(defaulted),
        ]
    else:
        then = []
    if holder.fingerprint not in [Assignment(**options | one).fingerprint() for one in [{}, *then]]:
        detail = f'The name "{holder.name}" belongs to {holder.id}, which is different work.'
        raise ForemanError("name_conflict", detail)


def store(batch: BatchRecord, jobs: Sequence[Job], ledger: Ledger) -> None:
    """Make these the batch's lines. One that was taken out is forgotten if it never started."""
    kept = {job.id for job in jobs}
    with ledger.transaction():
        for dropped in (job for job in ledger.jobs.of_batch(batch.id) if job.id not in kept):
            if ledger.turns.latest_of_job(dropped.id):
                ledger.jobs.change(dropped.id, batch=None, line=None, queue=None)
            else:
                ledger.jobs.delete(dropped.id)
        ledger.batches.put(batch._replace(asleep_until=None, asleep_for=None, cancel_asked=False))
        ledger.jobs.put(jobs)
