"""The ledger as a whole: its tables, and what a name or an id stands for."""

import time

from foreman.errors import ForemanError, usage_error
from foreman.ledger.batches import Batches
from foreman.ledger.database import Database
from foreman.ledger.jobs import Jobs
from foreman.ledger.quota import Quota
from foreman.ledger.turns import Turns
from foreman.model import values
from foreman.model.batch import BatchRecord
from foreman.model.job import IdleLine, Job
from foreman.model.turn import TurnRecord


class NameTaken(Exception):
    """Another dispatch has the name."""

    def __init__(self, holder: TurnRecord) -> None:
        self.holder = holder


class Ledger(Database):
    """A connection to the ledger. Use it as a context manager, on one thread."""

    def __init__(self) -> None:
        super().__init__()
        self.turns = Turns(self)
        self.jobs = Jobs(self)
        self.batches = Batches(self)
        self.quota = Quota(self)

    def reserve(self, turn: TurnRecord, job: Job) -> TurnRecord:
        """Add a turn, and its job if that is new. Returns the turn as it is stored."""
        now = time.time()
        with self.transaction():
            if turn.name:
                holder = self.turns.holding_name(turn.name)
                if holder:
                    raise NameTaken(holder)
            self._start_job(job._replace(created=now, updated=now), turn)
            self.turns.add(turn._replace(created=now, updated=now, timings={"reserved": now}))
            stored = self.turns.get(turn.id)
        assert stored
        return stored

    def _start_job(self, job: Job, turn: TurnRecord) -> None:
        stored = self.jobs.get(job.id)
        if stored is None:
            self.jobs.add(job)
            return
        if turn.side:
            return
        if job.state == "withdrawn":  # the user knew that, and dispatches it by hand
            self.jobs.enqueue(job.id)
        elif stored.state == "withdrawn":
            raise ForemanError("cancelled", f"{job.name} was taken out of its batch.", "")
        self.jobs.start(job)

    def find(self, reference: str) -> TurnRecord | IdleLine:
        """Look up what a name or an id stands for now.

        A name stands for whatever speaks for its job. An id, or the start of one, stands for that
        turn and the fix rounds that it started by itself.
        """
        turn = self.turns.get(values.any_text("id", reference))
        if turn:
            return self.turns.last_round(turn)
        job = self._job_called(reference)
        if job:
            return self.current(job)
        return self.turns.last_round(self._turn_with_prefix(reference))

    def _job_called(self, name: str) -> Job | None:
        turn = self.turns.last_named(name)
        if turn:
            return self.jobs.get(turn.job)
        return self.jobs.called(name) or self.jobs.get(name)

    def _turn_with_prefix(self, reference: str) -> TurnRecord:
        matches = self.turns.with_id_prefix(reference)
        if len(matches) == 1:
            return matches[0]
        if matches:
            detail = f"{reference!r} matches {', '.join(turn.id for turn in matches)}."
            raise usage_error(detail, "Give more of the id.")
        if self.batches.called(reference):
            advice = f"Name one of its jobs; `agy-foreman status {reference}` lists them."
            raise usage_error(f"{reference} is a batch.", advice)
        raise ForemanError("not_found", f"No job matches {reference!r}.")

    def find_turn(self, reference: str) -> TurnRecord:
        """Look up a turn. For a batch line that waits, it is the last one that the line had."""
        found = self.find(reference)
        if isinstance(found, TurnRecord):
            return found
        if found.earlier_turn:
            return found.earlier_turn
        raise ForemanError("not_found", f"{reference} has had no turn: it is {found.status}.")

    def find_job(self, reference: str) -> Job:
        found = self.find(reference)
        if isinstance(found, IdleLine):
            return found.job
        return self.job_of(found)

    def find_batch(self, reference: str) -> BatchRecord | None:
        return self.batches.called(values.any_text("id", reference))

    def turns_called(self, reference: str) -> list[TurnRecord]:
        """List all that a reference covers: a job's turns, or a turn and its fix rounds."""
        turns = self.turns.of_job(self.find_job(reference).id)
        names_job = not self.turns.get(reference) and self._job_called(reference)
        if names_job:
            return turns
        found = self.find_turn(reference)
        first = found.started_by or found.id
        return [turn for turn in turns if first in (turn.id, turn.started_by)]

    def job_of(self, turn: TurnRecord) -> Job:
        job = self.jobs.get(turn.job)
        if not job:
            raise ForemanError("not_found", f"The job of {turn.id} has been pruned.")
        return job

    def batch_of(self, job: Job) -> BatchRecord | None:
        if not job.batch:
            return None
        return self.batches.called(job.batch)

    def reload(self, job: Job) -> Job:
        """Read a job again, since another process may have changed it."""
        return self.jobs.get(job.id) or job

    def latest_turn(self, job: Job) -> TurnRecord | None:
        """Find a job's latest turn. A line that follows up another job has its turn there."""
        own = self.turns.latest_of_job(job.id)
        if own or not job.key:
            return own
        return self.turns.last_named(job.key)

    def current(self, job: Job) -> TurnRecord | IdleLine:
        """Return what speaks for a job: its latest turn, unless it waits as a batch line."""
        latest = self.latest_turn(job)
        if latest is None:
            return IdleLine(job, None)
        if latest.settled and job.is_idle_line:
            return IdleLine(job, latest)
        return latest
