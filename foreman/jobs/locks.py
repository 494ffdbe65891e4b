"""The locks that keep commands from working on one job at the same time."""

from collections.abc import Iterator
from contextlib import contextmanager

from foreman import files
from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.system import paths
from foreman.turns import leases

_FOLDER = "jobs"


def try_lock(job_id: str) -> files.Lock | None:
    """Lock a job's files, unless a merge, a discard or the start of a follow-up has them."""
    return files.Lock.attempt(leases.lock_file(_FOLDER, job_id))


def wait_for_lock(job_id: str) -> files.Lock:
    """Lock a job's files, once whoever has them is done."""
    return files.Lock(leases.lock_file(_FOLDER, job_id), wait=True)


def lock_for_steering(job_id: str) -> files.Lock:
    """Lock a job for the time between stopping one turn and starting the next."""
    return files.Lock(leases.lock_file(_FOLDER, _steering_name(job_id)), wait=True)


def remove_lock_files(job_id: str) -> None:
    for name in (job_id, _steering_name(job_id)):
        (paths.state_dir() / _FOLDER / name).unlink(missing_ok=True)


def _steering_name(job_id: str) -> str:
    return f"{job_id}-steering"


@contextmanager
def exclusive(job: Job, ledger: Ledger, busy_code: str) -> Iterator[Job]:
    """Keep follow-ups and other merges away from a job, and yield the job as it is now.

    Raises an error with `busy_code` if anything is at work in it.
    """
    lock = try_lock(job.id)
    if not lock:
        raise ForemanError(busy_code, f"Another command is landing {job.name}.", "Wait for it.")
    with lock:
        for turn in ledger.turns.unsettled():
            is_guest = job.worktree is not None and paths.is_within(turn.cwd, job.worktree.path)
            if turn.job == job.id or is_guest:
                detail = f"Turn {turn.id} is still at work in {job.name}."
                advice = f"Wait for it, or run `agy-foreman cancel {turn.id}`."
                raise ForemanError(busy_code, detail, advice)
        yield ledger.reload(job)
