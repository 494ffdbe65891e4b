"""`prune` removes all of an old job, and nothing that is recent, locked or in use."""

import os
import time
from contextlib import ExitStack

import pytest
from support.helpers import UUID, make_repository, write
from support.stored_jobs import LONG_AGO, at_work, make_worktree, new_job, store, stored_job

import foreman
from foreman.files import Lock
from foreman.jobs import locks
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.system import paths
from foreman.turns import leases

pytestmark = pytest.mark.usefixtures("agy")


def state_file(name):
    return write(paths.state_dir() / name, "")


def aged(*made):
    for path in made:
        os.utime(path, (LONG_AGO, LONG_AGO))
    return made[0]


def old_folder(name):
    """Make a folder of the state, with one file, that nobody has touched for years."""
    file = state_file(f"{name}/file")
    return aged(file.parent, file)


def add_batch(id):
    with Ledger() as ledger:
        ledger.batches.save(BatchRecord(id, f"{id}-name", "tasks.jsonl", os.getcwd()))


def test_an_old_job_goes_with_its_turns_and_all_of_its_files(agy):
    job = store(new_job("a"), conversation=UUID, launch={"id": "launch"})
    locks.lock_for_steering(job.id).release()
    made = [
        state_file(f"assignments/{job.id}/turn.log").parent,
        state_file(f"checkouts/{job.id}/layout.json").parent,
        state_file(f"conversations/{UUID}"),
        state_file("launches/launch/agy.log").parent,
        write(agy.workspace / ".agy-foreman/launch/brief.md", "").parent,
    ]
    assert foreman.prune() == [job.id]
    assert [path for path in made if path.exists()] == []
    assert os.listdir(paths.state_dir() / "jobs") == []
    assert stored_job("a") is None
    with Ledger() as ledger:
        assert ledger.turns.get(job.id) is None


def test_a_job_that_was_never_launched_is_pruned():
    job = store(new_job("a"), state="refused", sent=False)
    assert foreman.prune() == [job.id]


def test_the_files_of_a_launch_that_still_runs_outlast_its_job(agy):
    job = store(new_job("a"), launch={"id": "launch"})
    state_file("live/launch")
    folder = old_folder("launches/launch")
    brief = write(agy.workspace / ".agy-foreman/launch/brief.md", "")
    assert foreman.prune() == [job.id]
    assert folder.exists()
    assert brief.exists()


def test_the_lock_of_a_conversation_that_is_in_use_outlasts_its_job():
    job = store(new_job("a"), conversation=UUID)
    lock_file = state_file(f"conversations/{UUID}")
    with Lock(lock_file):
        assert foreman.prune() == [job.id]
    assert lock_file.exists()


def test_a_job_that_another_command_has_locked_is_kept():
    job = store(new_job("a"))
    with locks.try_lock(job.id):
        assert foreman.prune() == []
    assert stored_job("a")


def test_a_job_that_another_prune_removes_meanwhile_is_passed_over(monkeypatch):
    def prune_and_lock(id):
        monkeypatch.setattr(locks, "try_lock", try_lock)
        assert foreman.prune() == [job.id]
        return try_lock(id)

    job = store(new_job("a"))
    try_lock = locks.try_lock
    monkeypatch.setattr(locks, "try_lock", prune_and_lock)
    assert foreman.prune() == []


def test_the_finished_lines_of_a_stopped_batch_are_kept_while_one_is_queued():
    add_batch("night")
    store(new_job("done", batch="night", line=1))
    with Ledger() as ledger:
        ledger.jobs.add(new_job("waiting", batch="night", line=2, state="queued"))
    assert foreman.prune() == []


@pytest.mark.parametrize(("is_recent", "pruned"), [(True, 0), (False, 2)])
def test_an_empty_worktree_is_kept_only_for_a_recent_job_that_ran_in_it(is_recent, pruned):
    make_repository()
    worktree = make_worktree("host")
    store(new_job("host", worktree))
    store(new_job("guest", folder=worktree.path, updated=time.time() if is_recent else LONG_AGO))
    assert len(foreman.prune()) == pruned
    assert os.path.exists(worktree.path) == is_recent


@pytest.mark.parametrize("name", ["launches/lost", "batches/lost", "projects/p/baselines/unused"])
def test_an_old_folder_that_nothing_claims_is_removed_but_not_by_a_dry_run(name):
    folder = old_folder(name)
    foreman.prune(dry_run=True)
    assert folder.exists()
    foreman.prune()
    assert not folder.exists()


def test_the_old_folders_of_a_job_and_a_batch_that_are_kept_stay():
    add_batch("night")
    store(new_job("a", batch="night", line=1, updated=time.time()), launch={"id": "launch"})
    folders = [old_folder("launches/launch"), old_folder("batches/night")]
    foreman.prune()
    assert [folder for folder in folders if not folder.exists()] == []


def test_a_batch_without_lines_is_forgotten_unless_it_is_running():
    add_batch("ended")
    add_batch("starting")
    with ExitStack() as stack:
        lease = leases.Lease(leases.batch_folder("starting"))
        stack.callback(lease.release)
        lease.listen()
        foreman.prune()
    with Ledger() as ledger:
        assert [batch.id for batch in ledger.batches.all()] == ["starting"]


def test_a_scratch_folder_goes_only_if_it_is_old_empty_and_unused():
    aged(paths.state_folder("scratch", "abandoned"))
    paths.state_folder("scratch", "recent")
    old_folder("scratch/with-files")
    in_use = aged(paths.state_folder("scratch", "in-use"))
    with at_work(new_job("a", folder=str(in_use))):
        foreman.prune()
    assert sorted(os.listdir(in_use.parent)) == ["in-use", "recent", "with-files"]
