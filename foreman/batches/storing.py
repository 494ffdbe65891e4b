"""Turning checked lines into a stored batch of queued jobs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foreman.batches import follow_ups, identity
from foreman.batches.identity import Origin
from foreman.batches.lines import Line, common_part
from foreman.batches.reading import LineErrors
from foreman.errors import ForemanError, usage_error
from foreman.jobs.planning.resolve import resolve_intent
from foreman.ledger.store import Ledger
from foreman.model.assignment import NO_OPTIONS, Assignment, new_id
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.turns.planning import request
from foreman.turns.planning.intent import job_name, summary_of


def new_batch(origin: Origin, ledger: Ledger) -> BatchRecord:
    id = new_id()
    if not origin.name:
        name = job_name(f"batch {Path(origin.source).stem}", id)
    elif ledger.jobs.called(origin.name) or ledger.turns.last_named(origin.name):
        raise ForemanError("name_conflict", f"A job is called {origin.name} already.")
    else:
        name = origin.name
    return BatchRecord(id=id, name=name, source="", folder=origin.folder, created=time.time())


class JobBuilder:
    """Gives each line its job, and checks whatever is yet to be sent as its dispatch would."""

    def __init__(self, batch: BatchRecord, origin: Origin, ledger: Ledger) -> None:
        self._batch = batch
        self._origin = origin
        self._ledger = ledger
        self._now = time.time()
        self._validated: set[str] = set()
        self._reports: set[str] = set()
        self.notes: list[str] = []

    def jobs_for(self, lines: Sequence[Line], errors: LineErrors) -> list[Job]:
        earlier_jobs = self._jobs_by_line_key(lines)
        jobs = []
        for line in lines:
            known = self._ledger.jobs.keyed(identity.dispatch_name(line, self._batch))
            if not known and not line.options.name:
                known = earlier_jobs.get(line.key)
            try:
                jobs.append(self._job_for(line, known))
            except ForemanError as error:
                errors.add(line.number, error)
        return jobs

    def _jobs_by_line_key(self, lines: Sequence[Line]) -> dict[str | None, Job]:
        """Find the jobs that unnamed lines have had so far. The later sources outrank."""
        own = self._ledger.jobs.of_batch(self._batch.id)
        found: dict[str | None, Job] = {}
        if not self._origin.fresh and self._ledger.jobs.has_lines_of_format_1():
            for key, name in identity.names_in_format_1(lines, self._origin.source).items():
                job = self._ledger.jobs.keyed(name)
                if job and not job.batch:
                    found[key] = job
        found.update(identity.annotated_items(lines, own, self._origin.source).items())
        found.update((job.line_key, job) for job in own)
        return found

    def _job_for(self, line: Line, known: Job | None) -> Job:
        if known and known.batch != self._batch.id:
            self._take_over(known)
        job = known or self._new_job(line)
        key = job.key or identity.dispatch_name(line, self._batch)
        job = job._replace(
            batch=self._batch.id,
            line=line.number,
            line_key=line.key,
            options=replace(line.options, name=key),
            code=None,
            message=None,
        )
        holder = None
        if known or line.options.name:
            holder = self._ledger.turns.holding_name(key)
        if holder:
            return self._as_sent(job, line, holder)
        return self._as_unsent(job, line)

    def _new_job(self, line: Line) -> Job:
        id = new_id()
        name = line.options.name or job_name(line.task, id)
        key = identity.dispatch_name(line, self._batch)
        return Job(id=id, name=name, key=key, created=self._now)

    def _take_over(self, job: Job) -> None:
        """Make a named job of an earlier batch or run one of these lines."""
        if self._origin.fresh and self._ledger.current(job).sent:
            detail = f"{job.name} has been sent, and a name is sent only once."
            raise usage_error(detail, "Give the line another name, or none.")
        earlier = self._ledger.batch_of(job)
        if earlier:
            self._add_note(f"lines that batch {earlier.name} also had now belong to this one")

    def _as_sent(self, job: Job, line: Line, holder: TurnRecord) -> Job:
        if line.options.name:
            _refuse_other_work(holder, line)
        job = job._replace(
            summary=holder.summary,
            folder=job.folder or holder.cwd,
            updated=job.updated or self._now,
        )
        return requeued(job.after("release"), self._batch, self._ledger)

    def _as_unsent(self, job: Job, line: Line) -> Job:
        self._validate(line.options)
        fingerprint = None
        if line.options.name:
            fingerprint = job.options.fingerprint()
        return job.after("enqueue")._replace(
            folder=str(line.options.cwd or self._batch.folder),
            summary=summary_of(line.options),
            updated=self._now,
            fingerprint=fingerprint,
        )

    def _validate(self, options: Assignment) -> None:
        common = common_part(options)
        cache_key = repr(common)
        if cache_key not in self._validated:
            for note in resolve_intent("run", common, self._ledger).notes:
                self._add_note(note)
            self._validated.add(cache_key)
        report = request.report_for(options)
        if report in self._reports:
            raise usage_error(f"An earlier line has the report {report}.")
        if report:
            self._reports.add(report)

    def _add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def overridden(job: Job, overrides: Assignment) -> Job:
    """Give a stored line the options of a --resume. One that waits keeps its name for that work."""
    job = job._replace(options=overrides.over(job.options))
    if job.fingerprint and overrides.only("identifies").to_dict() and not job.is_finished:
        return job._replace(fingerprint=job.options.fingerprint())
    return job


def requeued(job: Job, batch: BatchRecord, ledger: Ledger) -> Job:
    """Queue a stored line again, if this run of its batch has anything to do for it."""
    if job.state == "withdrawn" or job.is_finished:
        return job
    if _has_work_left(job, batch, ledger):
        return job.after("enqueue")._replace(code=None, message=None)
    return job.after("release")


def _has_work_left(job: Job, batch: BatchRecord, ledger: Ledger) -> bool:
    latest = ledger.latest_turn(job)
    if latest is None or not latest.is_or_may_be_sent:
        return True
    return latest.settled and follow_ups.should_continue(latest, job.options, batch.settings)


def _refuse_other_work(holder: TurnRecord, line: Line) -> None:
    """Refuse a named line that is not the work that was sent. Defaults and briefs may change."""
    options = line.options
    if options.brief and options.brief == holder.options.brief:
        return
    candidates = [options]
    if not options.resume:
        candidates.append(line.with_default_model(holder.options))
        candidates.append(line.with_default_model(NO_OPTIONS))
    if all(candidate.fingerprint() != holder.fingerprint for candidate in candidates):
        detail = f'The name "{holder.name}" belongs to {holder.id}, which is different work.'
        raise ForemanError("name_conflict", detail)


def store(batch: BatchRecord, jobs: Sequence[Job], ledger: Ledger) -> None:
    """Make these the batch's lines. One that was taken out is forgotten if it never started."""
    kept = {job.id for job in jobs}
    with ledger.transaction():
        for job in ledger.jobs.of_batch(batch.id):
            if job.id in kept:
                continue
            if ledger.turns.latest_of_job(job.id):
                ledger.jobs.remove_from_batch(job.id)
            else:
                ledger.jobs.delete(job.id)
        ledger.batches.save(batch._replace(asleep_until=None, asleep_for=None, cancel_asked=False))
        ledger.jobs.save_lines(jobs)
