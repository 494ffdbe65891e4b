"""What the ledger already knows about a dispatch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from foreman.errors import ForemanError
from foreman.model.assignment import Assignment, Command
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.turns.plan import Earlier

if TYPE_CHECKING:
    from foreman.ledger.store import Ledger


class History(NamedTuple):
    job: Job | None = None
    earlier: Earlier | None = None
    after: Sequence[Job] = ()  # each after those that it came after itself
    unused_id: str | None = None  # of a queued job, which its first turn takes


def read_history(asked: Assignment, command: Command, ledger: "Ledger") -> History:
    if asked.resume:
        from foreman.jobs.planning.follow_up import find_earlier  # loads the transcript reader

        earlier, job = find_earlier(asked.resume, command, ledger)
        return History(job, earlier)
    after = _accepted(asked.after, ledger)
    job = ledger.jobs.keyed(asked.name) if asked.name else None
    if job is None and asked.name and ledger.batches.called(asked.name):
        raise ForemanError("name_conflict", f"A batch is called {asked.name} already.")
    if job is None:
        return History(after=after)
    turns = ledger.turns.of_job(job.id)
    if any(turn.counts for turn in turns):
        return History(after=after)
    if job.state == "queued" and job.fingerprint not in (None, asked.fingerprint()):
        raise ForemanError("name_conflict", f'The name "{asked.name}" belongs to a queued line.')
    return History(job, None, after, None if turns else job.id)


def _accepted(names: Sequence[str], ledger: "Ledger") -> list[Job]:
    jobs: dict[str, Job] = {}
    for name in names:
        job = ledger.find_job(name)
        if job.state == "discarded" or not (
            job.is_finished or ledger.current(job).status == "delivered"
        ):
            raise ForemanError("dependency_failed", f"{name} has not been accepted.")
        earlier = map(ledger.jobs.get, job.worktree.after if job.worktree else ())
        jobs |= {one.id: one for one in [*earlier, job] if one}
    return list(jobs.values())


def same_work(holder: TurnRecord, asked: Assignment, command: Command) -> TurnRecord:
    """Give the turn that holds a name, if repeating the dispatch means that very turn."""
    if (holder.kind, holder.fingerprint) != (command, asked.fingerprint()):
        detail = f'The name "{holder.name}" belongs to {holder.id}, which is different work.'
        raise ForemanError("name_conflict", detail)
    demanded = {*(asked.check or ()), *asked.protect} - {"auto"}
    if new := demanded - {*(holder.options.check or ()), *holder.options.protect}:
        detail = f'"{holder.name}" was dispatched without `{min(new)}`, so that was never checked.'
        raise ForemanError("name_conflict", detail, f"Follow up with --resume {holder.name}.")
    return holder
