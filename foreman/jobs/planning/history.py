"""What the ledger already knows about a dispatch."""

from collections.abc import Sequence
from typing import NamedTuple

from foreman.antigravity_native.log import is_uuid
from foreman.errors import ForemanError
from foreman.jobs.planning.follow_up import find_earlier
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, Command
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.turns.planning.intent import EarlierConversation


class History(NamedTuple):
    """The earlier work that a dispatch builds on. New work has none."""

    job: Job | None = None  # that it continues, or whose name it takes over
    earlier: EarlierConversation | None = None
    after: Sequence[Job] = ()  # each after those that it came after itself
    unused_id: str | None = None  # of a queued job, which its first turn takes


def read_history(requested: Assignment, command: Command, ledger: Ledger) -> History:
    folder = _asked_from(requested)
    if requested.resume:
        earlier, job = find_earlier(requested.resume, command, ledger, folder)
        return History(job, earlier)
    history = History(after=_accepted_jobs(requested.after, ledger, folder))
    if not requested.name:
        return history
    namesakes = ledger.names.jobs_in(requested.directory(), requested.name)
    job = next((job for job in namesakes if not job.is_finished), None)
    if job is None:
        if ledger.names.batch_in(requested.directory(), requested.name):
            raise ForemanError("name_conflict", f"A batch is called {requested.name} already.")
        return history
    turns = ledger.turns.of_job(job.id)
    if any(turn.is_or_may_be_sent for turn in turns):  # reserving will find the name taken
        return history
    if job.state == "queued" and job.fingerprint not in (None, requested.fingerprint()):
        detail = f'The name "{requested.name}" belongs to a queued line.'
        raise ForemanError("name_conflict", detail)
    if turns:
        return history._replace(job=job)
    return history._replace(job=job, unused_id=job.id)


def _asked_from(requested: Assignment) -> str | None:
    """Return the folder of --cwd, from which the names of --resume and --after are looked up."""
    if not requested.cwd:
        return None
    return requested.directory()


def _accepted_jobs(names: Sequence[str], ledger: Ledger, folder: str | None) -> list[Job]:
    """List the jobs of --after, each behind those that it was built on. Raises if one failed."""
    jobs: dict[str, Job] = {}
    for name in names:
        job = ledger.find_job(name, folder)
        if not _is_accepted(job, ledger):
            raise ForemanError("dependency_failed", f"{job.name} has not been accepted.")
        built_on = job.worktree.after if job.worktree else ()
        for id in built_on:
            earlier = ledger.jobs.get(id)
            if earlier:
                jobs[id] = earlier
        jobs[job.id] = job
    return list(jobs.values())


def _is_accepted(job: Job, ledger: Ledger) -> bool:
    if job.is_finished:
        return job.state == "merged"
    return ledger.current(job).status == "delivered"


def followed_job(requested: Assignment, ledger: Ledger) -> Job | None:
    """Find the job that --resume stands for. Its repository has the follow-up's name."""
    if not requested.resume:
        return None
    conversation = requested.resume.lower()
    if not is_uuid(conversation):
        return ledger.find_job(requested.resume, _asked_from(requested))
    turns = ledger.turns.in_conversation(conversation)
    if not turns:
        return None
    return ledger.job_of(turns[-1])


def repeated_turn(requested: Assignment, command: Command, ledger: Ledger) -> TurnRecord | None:
    """Find the turn that a named dispatch repeats. Raises if different work holds the name."""
    if not requested.name:
        return None
    followed = followed_job(requested, ledger)
    folder = followed.home if followed else requested.directory()
    holder, discarded = ledger.names.use_of(folder, requested.name)
    conflict = None
    if holder:
        conflict = _conflict_with(holder, requested, command)
        if conflict is None:
            return holder
    for turn in discarded:
        # --resume may name the job that has taken the discarded one's name.
        is_same_job = followed is None or followed.id == turn.job
        if is_same_job and _conflict_with(turn, requested, command) is None:
            return turn
    if conflict:
        raise conflict
    return None


def refuse_different_work(holder: TurnRecord, requested: Assignment, command: Command) -> None:
    """Raise unless a repeated dispatch means the very turn that holds its name."""
    conflict = _conflict_with(holder, requested, command)
    if conflict:
        raise conflict


def _conflict_with(
    holder: TurnRecord, requested: Assignment, command: Command
) -> ForemanError | None:
    if holder.kind != command or holder.fingerprint != requested.fingerprint():
        detail = f'The name "{holder.name}" belongs to {holder.id}, which is different work.'
        return ForemanError("name_conflict", detail)
    unchecked = _demands_of(requested) - _demands_of(holder.options) - {"auto"}
    if unchecked:
        missing = min(unchecked)
        detail = f'"{holder.name}" was dispatched without `{missing}`, so that was never checked.'
        return ForemanError("name_conflict", detail, f"Follow up with --resume {holder.id}.")
    return None


def _demands_of(options: Assignment) -> set[str]:
    return {*(options.check or ()), *options.protect}
