"""Forgetting old, settled work."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.checks import checker, installs
from foreman.errors import ForemanError
from foreman.files import Lock
from foreman.git import ignored_work, unsaved_work
from foreman.jobs import batch_summary, locks, worktrees
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.values import Duration
from foreman.system import durations, paths, trees
from foreman.turns import leases
from foreman.turns.launch import live_launches

# Where earlier releases kept the briefs and reports of an agy before 1.4.10.
_FOLDER_IN_PROJECT = ".agy-foreman"


def prune(older_than: Duration = "30d", *, dry_run: bool = False) -> list[str]:
    """Remove settled jobs with their briefs, logs and default reports; return their turns' ids.

    The ignored files that `merge` or `discard` saved go with their job, and its backup ref stays.
    A job stays for as long as its worktree holds anything or is in use, or its batch is unfinished.

    Args:
        older_than: How long a job must have been left alone.
        dry_run: Only say which would be removed.
    """
    cutoff = time.time() - durations.parse_seconds(older_than)
    dry_run = values.switch("dry_run", dry_run)
    removed: list[str] = []
    with Ledger() as ledger:
        old_ids = [job.id for job in ledger.jobs.unchanged_since(cutoff)]
        pruner = _Pruner(cutoff, _worktrees_with_guests(set(old_ids), ledger), ledger)
        for id in old_ids:
            removed += pruner.prune_job(id, dry_run=dry_run)
        if not dry_run:
            _remove_unclaimed_files(cutoff, ledger)
    return removed


class _Pruner(NamedTuple):
    cutoff: float
    worktrees_in_use: set[str]
    ledger: Ledger

    def prune_job(self, id: str, *, dry_run: bool) -> list[str]:
        """Remove one job unless anything still needs it. Returns its turns' ids."""
        lock = locks.try_lock(id)
        if not lock:
            return []
        with lock:
            job = self.ledger.jobs.get(id)  # pruning takes a while, and other work goes on
            if not job or self._is_needed(job):
                return []
            turns = self.ledger.turns.of_job(id)
            if _holds_work(job, turns):
                return []
            if not dry_run:
                _remove_job(job, turns, self.ledger)
        return [turn.id for turn in turns]

    def _is_needed(self, job: Job) -> bool:
        if job.updated >= self.cutoff:
            return True
        if job.worktree and job.worktree.id in self.worktrees_in_use:
            return True
        batch = self.ledger.batch_of(job)
        if not batch:
            return False
        return self.ledger.jobs.has_queued(batch.id) or batch_summary.is_running(batch)


def _worktrees_with_guests(old_ids: set[str], ledger: Ledger) -> set[str]:
    """Return the ids of the worktrees in which a job was dispatched that still needs them."""
    root = paths.state_path("worktrees")
    in_use = set()
    for job in ledger.jobs.newest(str(root)):
        if job.id not in old_ids or job.open_worktree or not ledger.current(job).settled:
            in_use.add(Path(job.folder).relative_to(root).parts[0])
    return in_use


def _holds_work(job: Job, turns: list[TurnRecord]) -> bool:
    if not all(turn.settled for turn in turns):
        return True
    worktree = job.worktree
    if not worktree:
        return False
    if job.is_finished:
        return unsaved_work.holds_more_than_backup(worktree)
    if worktrees.needs_repair(worktree) or ignored_work.folder_for(worktree.id).exists():
        return True
    return unsaved_work.holds_work(worktree)


def _remove_job(job: Job, turns: list[TurnRecord], ledger: Ledger) -> None:
    if job.workspace:
        with suppress(ForemanError):
            checker.remove_workspace(job.workspace)
        trees.remove(ignored_work.folder_for(job.workspace.id))
    with ledger.transaction():
        ledger.turns.delete_job(job.id)
        ledger.jobs.delete(job.id)
    locks.remove_lock_files(job.id)
    for turn in turns:
        _remove_files_of(turn)


def _remove_files_of(turn: TurnRecord) -> None:
    shutil.rmtree(leases.turn_folder(turn.id), ignore_errors=True)
    trees.remove(checker.state_folder_of(turn.id))
    if turn.conversation:
        _remove_unless_locked(paths.state_dir() / "conversations" / turn.conversation)
    launch_id = turn.launch.get("id")
    if launch_id and launch_id not in live_launches():
        _remove_unless_locked(paths.state_dir() / "launches" / launch_id)
        shutil.rmtree(Path(turn.cwd, _FOLDER_IN_PROJECT, launch_id), ignore_errors=True)


def _remove_unless_locked(path: Path) -> None:
    with suppress(OSError), Lock(path):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _remove_unclaimed_files(cutoff: float, ledger: Ledger) -> None:
    """Remove what no row names. Its own age decides, since the ledger may have been moved aside."""
    state = paths.state_dir()
    for batch in ledger.batches.without_lines():
        if not batch_summary.is_running(batch):
            ledger.batches.delete(batch.id)
    claimed_launches = {*live_launches(), *ledger.turns.launch_ids()}
    for folder in state.glob("launches/*"):
        if folder.name not in claimed_launches:
            _remove_if_old(folder, cutoff)
    for folder in state.glob("batches/*"):
        if not ledger.batches.called(folder.name):
            _remove_if_old(folder, cutoff)
    for folder in state.glob("projects/*"):
        installs.remove_unused(folder, cutoff)
    _remove_empty_scratch_folders(cutoff, ledger)


def _remove_if_old(folder: Path, cutoff: float) -> None:
    with suppress(OSError):
        last_change = max(os.lstat(path).st_mtime for path in (folder, *folder.rglob("*")))
        if last_change < cutoff:
            _remove_unless_locked(folder)


def _remove_empty_scratch_folders(cutoff: float, ledger: Ledger) -> None:
    in_use = {turn.cwd for turn in ledger.turns.unsettled()}
    for folder in paths.state_dir().glob("scratch/*"):
        with suppress(OSError):  # one that holds files stays
            if folder.stat().st_mtime < cutoff and str(folder.resolve()) not in in_use:
                folder.rmdir()
