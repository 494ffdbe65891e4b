"""A job's state changes only by the moves of its table, whichever process asks."""

import pytest

from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.workspace import Worktree

MOVES = {
    "start": lambda jobs: jobs.start(Job("id", "name")),
    "enqueue": lambda jobs: jobs.enqueue("id"),
    "dequeue": lambda jobs: jobs.dequeue("id"),
    "hold": lambda jobs: jobs.hold("id", "quota_exhausted", "Not started."),
    "withdraw": lambda jobs: jobs.withdraw("id"),
    "release": lambda jobs: jobs.remove_from_batch("id"),
    "merge": lambda jobs: jobs.mark_merged("id"),
    "discard": lambda jobs: jobs.mark_discarded("id"),
}
# By state, where each of those moves leaves the job.
EXPECTED = {
    "queued": "open queued open held withdrawn open merged discarded",
    "held": "open queued held held held open merged discarded",
    "withdrawn": "withdrawn queued withdrawn withdrawn withdrawn open merged discarded",
    "open": "open queued open open open open merged discarded",
    "merged": "merged " * 8,
    "discarded": "discarded " * 8,
}


@pytest.fixture
def jobs(agy):
    with Ledger() as ledger:
        yield ledger.jobs


@pytest.mark.parametrize("state", EXPECTED)
def test_each_move_leads_where_the_table_says_or_nowhere(jobs, state):
    reached = []
    for move in MOVES.values():
        jobs.add(Job("id", "name", state=state))
        move(jobs)
        reached.append(jobs.get("id").state)
    assert reached == EXPECTED[state].split()


def test_a_move_that_is_not_allowed_writes_nothing(jobs):
    jobs.add(Job("id", "name", state="withdrawn", code="cancelled"))
    before = jobs.get("id")
    assert not jobs.hold("id", "quota_exhausted", "Not started.")
    assert jobs.get("id") == before


def test_storing_a_batch_keeps_what_a_merge_wrote_meanwhile(jobs):
    line = Job("id", "name", batch="batch", line=1)
    jobs.add(line)
    worktree = Worktree("id", "/", "/worktree", landing="commit")
    jobs.save_workspace("id", worktree)
    jobs.mark_merged("id")
    jobs.save_lines([line.after("enqueue")])
    assert (jobs.get("id").state, jobs.get("id").workspace) == ("merged", worktree)
    assert jobs.queued() == []
