"""Waiting for work that another process or thread owns, and looking at its screen."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from foreman import files
from foreman.errors import ForemanError
from foreman.jobs import batch_summary, status
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.job import IdleLine
from foreman.model.result import Result
from foreman.model.turn import TurnRecord
from foreman.model.values import Duration
from foreman.system import durations
from foreman.system.waiting import CancelToken, Limit, wait_until
from foreman.turns import leases

_ANSWER_SECONDS = 3
_POLL_SECONDS = 0.2  # for a worker that became blocked; an ending wakes us at once


def wait(
    *ids: str,
    any: bool = False,
    timeout: Duration | None = None,
    cancel: CancelToken | None = None,
) -> list[Result]:
    """Block until work has ended or needs a person. Giving up stops no work.

    Args:
        ids: Names or ids. A batch's gives the result of each of its lines.
        any: Return when the first has ended.
        timeout: How long to wait. Work that is still going comes back as `running` or `queued`.
        cancel: Stops the waiting.
    """
    seconds = math.inf
    if timeout is not None:
        seconds = durations.parse_seconds(timeout)
    limit = Limit(time.monotonic() + seconds, cancel)
    with Ledger() as ledger:
        batches = {id: ledger.find_batch(id) for id in ids}
        jobs = [ledger.find(id) for id in ids if not batches[id]]
        for found in jobs:
            if isinstance(found, TurnRecord) and found.state == "waiting":
                _have_owner_look(found.id)  # the person may have answered a moment ago
        _block(batches, limit, ledger, until_first=any)
        results = []
        for id in ids:
            results += _results(id, batches[id], ledger)
        return results


def _block(
    batches: Mapping[str, BatchRecord | None], limit: Limit, ledger: Ledger, *, until_first: bool
) -> None:
    """Wait for each key of `batches`, which has the batch for a name that is a batch's."""
    unfinished = list(batches)
    while True:
        owners = {}
        for id in unfinished:
            folder = _owners_folder(id, batches[id], ledger)
            if folder:
                owners[id] = folder
        unfinished = list(owners)
        if not unfinished or limit.left <= 0 or limit.cancelled:
            return
        if until_first and len(unfinished) < len(batches):
            return
        leases.wait_for_release(list(owners.values()), limit.within(_POLL_SECONDS))


def _owners_folder(reference: str, batch: BatchRecord | None, ledger: Ledger) -> Path | None:
    """Return the folder of whoever is at work on this, or None if there is nothing to wait for."""
    if batch:
        return _folder_if_running(batch)
    found = status.look_up(reference, ledger)
    if found.settled or found.status == "blocked":
        return None
    if isinstance(found, IdleLine):
        return _folder_if_running(ledger.batch_of(found.job))
    return leases.turn_folder(found.id)


def _folder_if_running(batch: BatchRecord | None) -> Path | None:
    if batch and batch_summary.is_running(batch):
        return leases.batch_folder(batch.id)
    return None


def _results(reference: str, batch: BatchRecord | None, ledger: Ledger) -> list[Result]:
    if not batch:
        return [status.current_result(reference, ledger)]
    settle_orphans(ledger)
    return batch_summary.line_results(batch, ledger)


def peek(id: str) -> str:
    """Return a worker's screen as it is now, or the last one that it had.

    Args:
        id: A job's name, or a turn's id.
    """
    with Ledger() as ledger:
        found = status.look_up(id, ledger)
    if isinstance(found, TurnRecord) and _has_watched_pane(found):
        _have_owner_look(found.id)
    path = leases.screen_path(found.id)
    if not path.exists():
        advice = "Try `agy-foreman trace`."
        raise ForemanError("not_found", f"{found.id} has had no screen.", advice)
    return files.read_text(path)


def _has_watched_pane(turn: TurnRecord) -> bool:
    return turn.kind == "run" and not turn.settled and turn.state != "checking"


def _have_owner_look(id: str) -> None:
    """Return once the owner has looked at its pane and saved the screen."""
    before = _screen_version(id)

    def screen_changed() -> bool:
        return _screen_version(id) != before

    if leases.wake(leases.turn_folder(id)):
        wait_until(screen_changed, timeout=_ANSWER_SECONDS)


def _screen_version(id: str) -> tuple[int, int] | None:
    try:
        stat = leases.screen_path(id).stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns
