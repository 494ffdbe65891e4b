"""Put jobs into the ledger, with real worktrees, in milliseconds and without agy."""

import os
from contextlib import contextmanager

from foreman.git import job_branch, job_setup, starting_points
from foreman.ledger.store import Ledger
from foreman.model.assignment import new_id
from foreman.model.expectation import Expectation
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Worktree
from foreman.system import paths
from foreman.turns import leases
from support.helpers import SONNET, write

LONG_AGO = 1000.0


def make_worktree(name, contents=(), **fields):
    """Make a worktree of the repository here, and write these files into it."""
    id = new_id()
    path = paths.state_folder("worktrees") / id
    worktree = Worktree(id, os.getcwd(), str(path), branch=f"agy/{name}")
    worktree, _ = starting_points.choose_base(worktree, "HEAD", [], [])
    job_branch.move(worktree, None, worktree.base)
    job_setup.create(worktree)
    for file, text in dict(contents).items():
        write(path / file, text)
    return worktree._replace(**fields)


def turn_of(job, **fields):
    """Return a job's first turn, delivered unless the fields say otherwise."""
    defaults = {
        "id": job.id,
        "kind": "run",
        "state": "delivered",
        "sent": True,
        "job": job.id,
        "summary": f"Do {job.name}",
        "task": f"Do {job.name}",
        "model": SONNET,
        "expected": Expectation(**dict.fromkeys(Expectation._fields)),
        "cwd": job.worktree.path if job.worktree else job.folder,
    }
    return TurnRecord(**defaults | fields)


def new_job(name, workspace=None, **fields):
    """Return a job that last changed long ago."""
    id = workspace.id if workspace else new_id()  # it marks processes, so tests must not share one
    defaults = {"folder": os.getcwd(), "updated": LONG_AGO, "workspace": workspace}
    return Job(id, name, **defaults | fields)


def store(job, **turn):
    """Add a job with one turn, or add a further turn by giving its id."""
    with Ledger() as ledger:
        ledger.jobs.add(job)
        ledger.turns.add(turn_of(job, **turn))
    return job


def stored_job(name):
    with Ledger() as ledger:
        return next(iter(ledger.jobs.named(name)), None)


@contextmanager
def at_work(job, **turn):
    """Add a turn that is under way, and be its living owner."""
    turn = {"id": job.id, "state": "accepted"} | turn
    lease = leases.Lease(leases.turn_folder(turn["id"]))
    lease.listen()
    store(job, **turn)
    try:
        yield
    finally:
        lease.release()
