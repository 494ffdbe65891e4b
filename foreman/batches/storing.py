"""Turning checked lines into a stored batch of queued jobs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foreman.batches import follow_ups, identity
from foreman.batches.identity import EarlierJobs, Origin
from foreman.batches.lines import Line, common_part
from foreman.batches.outlines import wording
from foreman.batches.reading import LineErrors, without_context
from foreman.errors import ForemanError, usage_error
from foreman.jobs.planning.history import followed_job
from foreman.jobs.planning.resolve import resolve_intent
from foreman.ledger.store import Ledger
from foreman.model.assignment import NO_OPTIONS, Assignment, new_id
from foreman.model.batch import BatchRecord
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.turns.planning import request
from foreman.turns.planning.intent import job_name, summary_of


def new_batch(origin: Origin) -> BatchRecord:
    id = new_id()
    name = origin.name or job_name(f"batch {Path(origin.source).stem}", id)
    return BatchRecord(id=id, name=name, source="", folder=origin.folder, created=time.time())


def refuse_taken_name(name: str, folder: str, ledger: Ledger) -> None:
    """Raise if a batch would hide other work of its repository by taking this name."""
    if ledger.names.batch_in(folder, name):
        raise ForemanError("name_conflict", f"There is a batch {name} already.")
    namesake = ledger.names.job_in(folder, name)
    if namesake and namesake.state != "discarded":
        raise ForemanError("name_conflict", f"A job is called {name} already.")


class JobBuilder:
    """Gives each line its job, and checks whatever is yet to be sent as its dispatch would."""

    def __init__(self, batch: BatchRecord, origin: Origin, ledger: Ledger) -> None:
        self._batch = batch
        self._origin = origin
        self._ledger = ledger
        self._now = time.time()
        self._validated: set[str] = set()
        self._reports: set[str] = set()
        self._notes: dict[str, None] = {}  # a set that keeps its order

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    def jobs_for(self, lines: Sequence[Line], errors: LineErrors) -> list[Job]:
        earlier = EarlierJobs(self._batch, self._origin, lines, self._ledger)
        by_key = self._jobs_of_format_1(lines) | earlier.by_key
        jobs = []
        for line in lines:
            if line.key in earlier.checklist.sent_with_parent and line.key not in by_key:
                self._add_note(earlier.checklist.note_on_left_out(line.key))
                continue
            try:
                if line.options.name:
                    jobs.append(self._named_job(line, line.options.name))
                else:
                    jobs.append(self._unnamed_job(line, by_key.get(line.key), earlier))
            except ForemanError as error:
                errors.add(line.number, error)
        return jobs

    def _jobs_of_format_1(self, lines: Sequence[Line]) -> dict[str | None, Job]:
        found: dict[str | None, Job] = {}
        if self._origin.fresh or not self._ledger.jobs.has_lines_of_format_1():
            return found
        for key, name in identity.names_in_format_1(lines, self._origin.source).items():
            namesakes = self._ledger.jobs.keyed(name)
            if namesakes and not namesakes[0].batch:
                found[key] = namesakes[0]
        return found

    def _unnamed_job(self, line: Line, known: Job | None, earlier: EarlierJobs) -> Job:
        if known is None:
            if self._origin.items:
                self._add_notes(earlier.checklist.notes_on_new(line.key))
            job = self._new_job(line)
            if job.key in earlier.names:  # by a job whose line has gained a note since
                job = job._replace(key=f"{job.key}-{job.id}")
            return self._as_unsent(self._as_line(job, line), line)
        job = self._as_line(known, line)
        latest = self._ledger.latest_turn(known)
        if latest is None or not latest.is_or_may_be_sent:
            return self._as_unsent(job, line)
        if self._origin.items:  # later notes and later items are told from the task as it was sent
            job = job._replace(options=replace(job.options, task=known.options.task or line.task))
            self._add_notes(earlier.checklist.notes_on_sent(line.key, job))
        return self._as_sent(job)

    def _named_job(self, line: Line, name: str) -> Job:
        folder = self._folder_of(line)
        namesakes = self._ledger.names.jobs_in(folder, name)
        repeated = self._repeated_turn(line, name, folder)
        if repeated:
            known = [job for job in namesakes if _has_sent(job, repeated)]
        else:
            known = [job for job in namesakes if _is_left_for(job, line)]
        job = known[0] if known else self._new_job(line)
        job = self._as_line(job, line)
        if not repeated:
            return self._as_unsent(job, line)
        if not known:
            job = job._replace(folder=folder, summary=repeated.summary, updated=self._now)
        return self._as_sent(job._replace(fingerprint=repeated.fingerprint))

    def _repeated_turn(self, line: Line, name: str, folder: str) -> TurnRecord | None:
        """Find the turn that sent a named line. Raises if different work holds the name."""
        holder, discarded = self._ledger.names.use_of(folder, name)
        if holder and (_has_same_brief(holder, line) or _is_same_work(holder, line)):
            return holder
        for turn in discarded:
            if _is_same_work(turn, line) or self._has_unchanged_brief(turn, line):
                return turn
        if holder:
            detail = f'The name "{name}" belongs to {holder.id}, which is different work.'
            raise ForemanError("name_conflict", detail)
        return None

    def _has_unchanged_brief(self, turn: TurnRecord, line: Line) -> bool:
        """Whether a line's brief has the words that it had when the batch was last stored."""
        if not _has_same_brief(turn, line):
            return False
        stored_task = self._ledger.job_of(turn).options.task or ""
        return wording(stored_task) == wording(line.task)

    def _folder_of(self, line: Line) -> str:
        """Return a line's folder. One that follows up a job is in that job's repository."""
        folder = str(line.options.cwd or self._batch.folder)
        try:
            followed = followed_job(line.options, self._ledger)
        except ForemanError:  # validating the line says so, if it is yet to be sent
            return folder
        if followed and not self._ledger.names.share_repository(followed.home, folder):
            return followed.home
        return folder

    def _new_job(self, line: Line) -> Job:
        id = new_id()
        name = line.options.name or job_name(without_context(line.task), id)
        key = identity.dispatch_name(line, self._batch)
        return Job(id=id, name=name, key=key, created=self._now, batch=self._batch.id)

    def _as_line(self, job: Job, line: Line) -> Job:
        if job.batch != self._batch.id:
            self._take_over(job)
        return job._replace(
            batch=self._batch.id,
            line=line.number,
            line_key=line.key,
            options=replace(line.options, name=job.key),
            code=None,
            message=None,
        )

    def _take_over(self, job: Job) -> None:
        """Make a named job of an earlier batch or run one of these lines."""
        if self._origin.fresh and self._ledger.current(job).sent:
            detail = f"{job.name} has been sent, and a name is sent only once."
            raise usage_error(detail, "Give the line another name, or none.")
        earlier = self._ledger.batch_of(job)
        if earlier:
            self._add_note(f"lines that batch {earlier.name} also had now belong to this one")

    def _as_sent(self, job: Job) -> Job:
        return requeued(job.after("release"), self._batch, self._ledger)

    def _as_unsent(self, job: Job, line: Line) -> Job:
        self._validate(line.options)
        fingerprint = None
        if line.options.name:
            fingerprint = job.options.fingerprint()
        return job.after("enqueue")._replace(
            folder=self._folder_of(line),
            summary=summary_of(line.options),
            updated=self._now,
            fingerprint=fingerprint,
        )

    def _validate(self, options: Assignment) -> None:
        common = common_part(options)
        cache_key = repr(common)
        if cache_key not in self._validated:
            self._add_notes(resolve_intent("run", common, self._ledger).notes)
            self._validated.add(cache_key)
        report = request.report_for(options)
        if report in self._reports:
            raise usage_error(f"An earlier line has the report {report}.")
        if report:
            self._reports.add(report)

    def _add_note(self, note: str) -> None:
        self._notes[note] = None

    def _add_notes(self, notes: Sequence[str]) -> None:
        for note in notes:
            self._add_note(note)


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


def _has_sent(job: Job, turn: TurnRecord) -> bool:
    """Whether a turn is this line's. One that follows up another job has its turn there."""
    if job.options.resume:
        return job.fingerprint in (None, turn.fingerprint)
    return job.id == turn.job


def _is_left_for(job: Job, line: Line) -> bool:
    """Whether a job that sent nothing is this line's. Once discarded, it takes no other work."""
    if job.state != "discarded":
        return True
    return job.fingerprint == line.options.fingerprint()


def _has_same_brief(turn: TurnRecord, line: Line) -> bool:
    return bool(line.options.brief) and line.options.brief == turn.options.brief


def _is_same_work(turn: TurnRecord, line: Line) -> bool:
    """Whether a named line is the work that a turn sent. The default model may have changed."""
    candidates = [line.options]
    if not line.options.resume:
        candidates.append(line.with_default_model(turn.options))
        candidates.append(line.with_default_model(NO_OPTIONS))
    return any(candidate.fingerprint() == turn.fingerprint for candidate in candidates)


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
