"""The ledger as a whole: its tables, and what a name or an id stands for."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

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
from foreman.system import paths

_MOST_LISTED = 20


class NameTaken(Exception):
    """Another dispatch has the name."""

    def __init__(self, holder: TurnRecord) -> None:
        self.holder = holder


class Named(NamedTuple):
    """What a name stands for in one repository."""

    repository: str
    job: Job | None = None
    batch: BatchRecord | None = None


class NameUse(NamedTuple):
    """The turns that were sent under a name in one repository."""

    holder: TurnRecord | None  # the one that keeps other work from having the name
    discarded: Sequence[TurnRecord]  # those whose jobs gave the name up, newest first


class Names:
    """Finds what bears a name. Each repository has its own names, as has a folder in none.

    A row's repository is not stored but read from its folder, so it is right for the rows of every
    release, and after a `git init`. Few rows share a name.
    """

    def __init__(self, turns: Turns, jobs: Jobs, batches: Batches) -> None:
        self._turns = turns
        self._jobs = jobs
        self._batches = batches
        self._repositories: dict[str, str] = {}  # by folder
        self._chosen: dict[tuple[str, str | None], str] = {}  # by name and folder

    def repository_of(self, folder: str) -> str:
        if folder not in self._repositories:
            self._repositories[folder] = paths.repository_of(os.path.realpath(folder))
        return self._repositories[folder]

    def share_repository(self, folder: str, other: str) -> bool:
        return folder == other or self.repository_of(folder) == self.repository_of(other)

    def turns_in(self, folder: str, name: str) -> list[TurnRecord]:
        """List the turns that were dispatched under a name in a repository, newest first."""
        turns = []
        for turn in self._turns.named(name):
            job = self._jobs.get(turn.job)
            if job and self.share_repository(job.home, folder):
                turns.append(turn)
        return turns

    def jobs_in(self, folder: str, key: str) -> list[Job]:
        """List the jobs that were dispatched under a name in a repository, newest first."""
        return [job for job in self._jobs.keyed(key) if self.share_repository(job.home, folder)]

    def batch_in(self, folder: str, name: str) -> BatchRecord | None:
        for batch in self._batches.named(name):
            if self.share_repository(batch.folder, folder):
                return batch
        return None

    def job_in(self, folder: str, name: str) -> Job | None:
        """Find the job that a name stands for in a repository."""
        return self._jobs_by_repository(name).get(self.repository_of(folder))

    def use_of(self, folder: str, name: str) -> NameUse:
        """Find what was sent under a name in a repository. A turn that ended unsent is left out."""
        holder = None
        discarded = []
        for turn in self.turns_in(folder, name):
            if not turn.is_or_may_be_sent:
                continue
            if turn.is_discarded:
                discarded.append(turn)
            elif holder is None:
                holder = turn
        return NameUse(holder, discarded)

    def everywhere(self, name: str) -> list[Named]:
        """List what a name stands for in each repository that has it."""
        found = {}
        for repository, job in self._jobs_by_repository(name).items():
            found[repository] = Named(repository, job)
        for batch in reversed(self._batches.named(name)):
            repository = self.repository_of(batch.folder)
            found[repository] = found.get(repository, Named(repository))._replace(batch=batch)
        return list(found.values())

    def _jobs_by_repository(self, name: str) -> dict[str, Job]:
        of_turns = [self._jobs.get(turn.job) for turn in self._turns.named(name)]
        jobs = [job for job in of_turns if job] + self._jobs.named(name) + self._jobs.keyed(name)
        jobs.sort(key=lambda job: job.state == "discarded")  # other work may have taken the name
        found: dict[str, Job] = {}
        for job in jobs:
            found.setdefault(self.repository_of(job.home), job)
        return found

    def look_up(self, name: str, folder: str | None) -> Named | None:
        """Find a name in the repository of `folder`, or else in the only one that has it.

        The choice stands for as long as the connection does, so that a command which waits is not
        led to other work that takes the name meanwhile.
        """
        candidates = self.everywhere(name)
        chosen_before = self._chosen.get((name, folder))
        if chosen_before:
            candidates = [named for named in candidates if named.repository == chosen_before]
        chosen = self.choose(name, candidates, folder)
        if chosen:
            self._chosen[name, folder] = chosen.repository
        return chosen

    def choose(self, name: str, candidates: Sequence[Named], folder: str | None) -> Named | None:
        """Pick the candidate of this repository, or else the only one. Raises if it can't tell."""
        if not candidates:
            return None
        for named in candidates:
            if folder and named.repository == self.repository_of(folder):
                return named
        if len(candidates) == 1:
            return candidates[0]
        rows = [f"{name!r} is no name of this repository, and {len(candidates)} others have it:"]
        for named in candidates[:_MOST_LISTED]:
            rows.append(f"  {_id_of(named)}  in {named.repository}")
        raise usage_error("\n".join(rows), "Give the id, or run the command in that repository.")


def _id_of(named: Named) -> str:
    bearer = named.batch or named.job
    assert bearer
    return bearer.id


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # ids and unique names must work in a folder that was removed
        return None


class Ledger(Database):
    """A connection to the ledger. Use it as a context manager, on one thread.

    Args:
        folder: Names are looked up in its repository first. Default: the working directory.
    """

    def __init__(self, folder: str | None = None) -> None:
        super().__init__()
        self.folder = folder or _working_directory()
        self.turns = Turns(self)
        self.jobs = Jobs(self)
        self.batches = Batches(self)
        self.quota = Quota(self)
        self.names = Names(self.turns, self.jobs, self.batches)

    def reserve(self, turn: TurnRecord, job: Job) -> TurnRecord:
        """Add a turn, and its job if that is new. Returns the turn as it is stored."""
        now = time.time()
        with self.transaction():
            if turn.name:
                holder = self.names.use_of(job.home, turn.name).holder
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

    def find(self, reference: str, folder: str | None = None) -> TurnRecord | IdleLine:
        """Look up what a name or an id stands for now, as seen from `folder` if that is given.

        A name stands for whatever speaks for its job. An id, or the start of one, stands for that
        turn and the fix rounds that it started by itself.
        """
        turn = self.turns.get(values.any_text("id", reference))
        if turn:
            return self.turns.last_round(turn)
        job = self._job_called(reference, folder)
        if job:
            return self.current(job)
        return self.turns.last_round(self._turn_with_prefix(reference))

    def _job_called(self, reference: str, folder: str | None = None) -> Job | None:
        job = self.jobs.get(reference)
        if job:
            return job
        named = self.names.look_up(reference, folder or self.folder)
        if named is None:
            return None
        return named.job

    def is_id(self, reference: str) -> bool:
        """Whether this is the whole id of a turn, a job or a batch. That outranks any name."""
        if self.turns.get(values.any_text("id", reference)):
            return True
        return bool(self.jobs.get(reference) or self.batches.called(reference))

    def _turn_with_prefix(self, reference: str) -> TurnRecord:
        matches = self.turns.with_id_prefix(reference)
        if len(matches) == 1:
            return matches[0]
        if matches:
            detail = f"{reference!r} matches {', '.join(turn.id for turn in matches)}."
            raise usage_error(detail, "Give more of the id.")
        if self.find_batch(reference):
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

    def find_job(self, reference: str, folder: str | None = None) -> Job:
        found = self.find(reference, folder)
        if isinstance(found, IdleLine):
            return found.job
        return self.job_of(found)

    def find_batch(self, reference: str) -> BatchRecord | None:
        if self.is_id(reference):
            return self.batches.called(reference)
        named = self.names.look_up(reference, self.folder)
        if named is None:
            return None
        return named.batch

    def find_own(self, reference: str) -> Job | BatchRecord:
        """Look up a job or a batch that is to be merged or discarded.

        That changes a repository, so a name of another one is refused. An id works anywhere.
        """
        found = self.find_batch(reference) or self.find_job(reference)
        if self.is_id(reference):
            return found
        named = self.names.look_up(reference, self.folder)
        if named is None:  # the start of an id
            return found
        if self.folder and named.repository == self.names.repository_of(self.folder):
            return found
        detail = f"{reference!r} is no name of this repository, but of {named.repository}."
        advice = f"Run the command there, or give the id {found.id}."
        raise ForemanError("not_found", detail, advice)

    def reference_to(self, work: Job | BatchRecord) -> str:
        """Return what to type here for this work: its name if that is safe, or else its id."""
        if self.folder is None:
            return work.id
        bearer = self.names.batch_in(self.folder, work.name)
        if bearer and bearer.id == work.id:
            return work.name
        job = self.names.job_in(self.folder, work.name)
        if not bearer and job and job.id == work.id:
            return work.name
        return work.id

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
        turns = self.names.turns_in(job.home, job.key)
        if not turns and job.state == "open" and job.options.resume:
            # Earlier releases did not store such a line in the repository of the job it follows.
            turns = self.turns.named(job.key)
        same_work = [turn for turn in turns if job.fingerprint in (None, turn.fingerprint)]
        undiscarded = [turn for turn in turns if not turn.is_discarded]
        return next(iter(same_work or undiscarded), None)

    def current(self, job: Job) -> TurnRecord | IdleLine:
        """Return what speaks for a job: its latest turn, unless it waits as a batch line."""
        latest = self.latest_turn(job)
        if latest is None:
            return IdleLine(job, None)
        if latest.settled and job.is_idle_line:
            return IdleLine(job, latest)
        return latest
