"""The ledger as a whole: its tables, and what a name or an id stands for."""

import time

from foreman.errors import ForemanError, usage_error
from foreman.ledger.database import Database
from foreman.ledger.jobs import Batches, Jobs
from foreman.ledger.quota import Quota
from foreman.ledger.turns import Turns
from foreman.model.job import Job
from foreman.model.turn import State, TurnRecord
from foreman.model.values import any_text


class NameTaken(Exception):
    """Another dispatch has the name."""

    def __init__(self, holder: TurnRecord) -> None:
        self.holder = holder


class Ledger(Database):
    def __init__(self) -> None:
        super().__init__()
        self.turns = Turns(self)
        self.jobs = Jobs(self)
        self.batches = Batches(self)
        self.quota = Quota(self)

    def reserve(self, record: TurnRecord, job: Job) -> TurnRecord:
        """Add a turn, and its job if that is new."""
        now = time.time()
        record = record._replace(created=now, updated=now, timings={"reserved": now})
        with self.transaction():
            if record.name and (holder := self.turns.holding_name(record.name)):
                raise NameTaken(holder)
            if self.jobs.get(job.id):
                facts = {"folder": job.folder, "summary": job.summary}
                if not record.side:
                    self.jobs.change(job.id, updated=now, queue=None, **facts)
            else:
                self.jobs.put([job._replace(created=now, updated=now)])
            self.turns.add(record)
        return record._replace(job_name=job.name, job_key=job.key, job_fate=job.fate)

    def find(self, reference: str) -> TurnRecord:
        """Give the turn that a name or an id stands for.

        A name stands for its job's latest turn. An id, or the start of one, stands for that turn
        and the fix rounds that it started by itself.
        """
        if turn := self.turns.get(any_text("id", reference)):
            return self.turns.last_round(turn)
        if job := self._job_called(reference):
            return self.standing(job)
        fitting = self.turns.with_id_from(reference)
        if not fitting and self.batches.called(reference):
            advice = f"Name one of its jobs; `agy-foreman status {reference}` lists them."
            raise usage_error(f"{reference} is a batch.", advice)
        if not fitting:
            raise ForemanError("not_found", f"No job matches {reference!r}.")
        if len(fitting) > 1:
            detail = f"{reference!r} matches {', '.join(turn.id for turn in fitting)}."
            raise usage_error(detail, "Give more of the id.")
        return self.turns.last_round(fitting[0])

    def _job_called(self, name: str) -> Job | None:
        if turn := self.turns.last_named(name):
            return self.jobs.get(turn.job)
        return self.jobs.called(name) or self.jobs.get(name)

    def turns_called(self, reference: str) -> list[TurnRecord]:
        """Give all that a reference covers: a job's turns, or a turn and its fix rounds."""
        found = self.find(reference)
        turns = self.turns.of_job(found.job)
        if not self.turns.get(reference) and self._job_called(reference):
            return turns
        first = found.started_by or found.id
        return [turn for turn in turns if first in (turn.id, turn.started_by)]

    def job_of(self, record: TurnRecord) -> Job:
        if not (job := self.jobs.get(record.job)):
            raise ForemanError("not_found", f"The job of {record.id} has been pruned.")
        return job

    def find_job(self, reference: str) -> Job:
        return self.job_of(self.find(reference))

    def latest_turn(self, job: Job) -> TurnRecord | None:
        """Give a job's latest turn. A line that follows up another job has its turn there."""
        if own := self.turns.latest_of_job(job.id):
            return own
        return self.turns.last_named(job.key) if job.key else None

    def standing_now(self, job: Job) -> TurnRecord:
        """As `standing`, for a job whose row may have changed since it was read."""
        return self.standing(self.jobs.get(job.id) or job)

    def standing(self, job: Job) -> TurnRecord:
        """Say how a job stands: by its latest turn, or as a batch line that has none under way."""
        latest = self.latest_turn(job)
        if latest and not (job.queue and latest.settled):
            return latest
        state: State = "cancelled" if job.code == "cancelled" else job.queue or "refused"
        line = latest or TurnRecord(job.id, "run", created=job.created, summary=job.summary)
        return line._replace(
            state=state,
            updated=job.updated,
            job=job.id,
            code=job.code,
            message=job.message or "",
            job_name=job.name,
            job_key=job.key,
        )
