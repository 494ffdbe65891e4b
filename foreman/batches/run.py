"""Running a stored batch: a thread pool over `run`, and one loop that decides what starts."""

import json
import resource
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from foreman.batches.follow_ups import follow_up_to
from foreman.batches.lanes import LaneFinder
from foreman.batches.pauses import Pause, Pauses
from foreman.batches.queue import Lane, LineQueue
from foreman.errors import ForemanError, as_error
from foreman.jobs import batch_summary, held_lines, status, steering, watching
from foreman.jobs.dispatch import dispatch
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.details import is_stopped_by_quota
from foreman.model.events import Controls, Event
from foreman.model.job import Job
from foreman.model.result import Result, result_of
from foreman.system import durations, logs, paths
from foreman.system.waiting import NO_LIMIT, CancelToken
from foreman.turns import leases, notices
from foreman.turns.leases import Lease

# The monotonic clock stands still in a suspend, so a sleep is taken in slices.
LONGEST_SLEEP = 15.0
_DESCRIPTORS_FOR_BATCH = 64
_DESCRIPTORS_FOR_JOB = 16

LineListener = Callable[[int | None, Event], object]


class _Started(NamedTuple):
    job: Job
    lane: Lane


class _Ended(NamedTuple):
    job: Job
    result: Result


def results_path(batch: BatchRecord) -> Path:
    return paths.state_path("batches", batch.id, "results.jsonl")


def run_batch(
    batch: BatchRecord, lease: Lease, listener: LineListener, cancel: CancelToken
) -> Iterator[Result]:
    """Yield each line's result as it ends. Leaving the loop early cancels the rest."""
    _raise_open_file_limit(_DESCRIPTORS_FOR_BATCH + _DESCRIPTORS_FOR_JOB * batch.settings.jobs)
    try:
        with (
            Ledger(batch.folder) as ledger,
            results_path(batch).open("wb", buffering=0) as results_file,
        ):
            run = _BatchRun(batch, lease, ledger, listener, cancel)
            for result in run.results():
                with suppress(OSError):  # the ledger has it too
                    results_file.write(json.dumps(result.to_json()).encode() + b"\n")
                yield result
            summary = batch_summary.summarise(batch, ledger)
    finally:
        lease.release()
    run.notify(summary)


class _BatchRun:
    """One run of a batch, by the process that holds its lease.

    Only the thread that iterates over `results` touches its state. A line's own thread, and any
    other process that has news for it, wakes it through the lease.
    """

    def __init__(
        self,
        batch: BatchRecord,
        lease: Lease,
        ledger: Ledger,
        listener: LineListener,
        cancel: CancelToken,
    ) -> None:
        self._batch = batch
        self._settings = batch.settings
        self._lease = lease
        self._ledger = ledger
        self._listener = listener
        self._stop = cancel.child()  # leaving the loop must not cancel the caller's own token
        self._controls = self._controls_for(None)
        self._pauses = Pauses(batch.settings.reserve, self._stop)
        self._asleep: Pause | None = None
        self._running: dict[Future[Result], _Started] = {}
        self._ended: deque[_Ended] = deque()  # whose results have not been yielded
        self._blocked: list[Job] = []  # lines that need a person, and that others come after
        self._followed_up: list[Path] = []  # the folders of the turns that continue those
        lines = ledger.jobs.of_batch(batch.id)
        self._ids = {job.key: job.id for job in lines}  # of the lines, by the names in `after`
        self._queue = self._load_queue(lines)

    def results(self) -> Iterator[Result]:
        with ThreadPoolExecutor(self._settings.jobs) as pool:
            try:
                while self._ended or self._has_unfinished_lines():
                    while self._ended:
                        yield self._conclude(self._ended.popleft())
                    self._start_lines(pool)
                    if not self._ended and self._has_unfinished_lines():
                        self._wait()
            except BaseException:
                self._stop.cancel()
                held_lines.cancel_queued_lines(self._batch, self._ledger)
                raise
            finally:
                with suppress(ForemanError):
                    self._note_sleep(None)

    def notify(self, result: Result) -> None:
        if self._settings.notify:
            notices.notify(self._settings.notify, result, self._controls)

    def _has_unfinished_lines(self) -> bool:
        return bool(self._running) or len(self._queue) > 0

    def _controls_for(self, line: int | None) -> Controls:
        return Controls(partial(self._listener, line), self._stop)

    def _load_queue(self, lines: list[Job]) -> LineQueue:
        unfinished = []
        for job in lines:
            if job.state == "queued":
                unfinished.append(job)
                continue
            current = self._ledger.current(job)
            if current.settled:
                self._ended.append(_Ended(job, result_of(current).with_details(earlier=True)))
            else:
                unfinished.append(job)
        finder = LaneFinder(self._ledger, shared_folder=self._settings.shared_folder)
        lanes = {job.id: finder.lane_of(job) for job in unfinished}
        self._note_shared_folders([lane.folder for lane in lanes.values() if lane.folder])
        return LineQueue(unfinished, lambda job: lanes[job.id])

    def _note_shared_folders(self, folders: list[str]) -> None:
        if self._settings.jobs > 1 and len(set(folders)) < len(folders):
            advice = "--worktree runs them side by side, and --shared-folder lets them share it"
            note = f"lines that edit the same folder run one at a time; {advice}"
            self._controls.emit("", "note", note)

    # Starting lines

    def _start_lines(self, pool: ThreadPoolExecutor) -> None:
        if self._stop.cancelled:
            self._hold_back(self._queue.pop_all(), "cancelled", held_lines.NOT_STARTED)
            return
        if self._pauses.of_all_lanes:
            self._hold_back_for(self._pauses.of_all_lanes, self._queue.pop_all())
            return
        self._reconsider_blocked()
        pauses: list[Pause] = []
        while len(self._running) < self._settings.jobs:
            lane = self._next_lane(pauses)
            if lane is None:
                break
            self._start(self._queue.pop(lane), lane, pool)
        self._note_sleep(min(pauses, default=None))

    def _next_lane(self, pauses: list[Pause]) -> Lane | None:
        """Find a lane that can start a line. The pauses that are waited out go into `pauses`."""
        for lane in self._queue.ready_lanes():
            if not self._queue.is_free(lane):
                continue
            pause = self._pauses.of_lane(lane)
            if pause is None:
                return lane
            if self._settings.wait_for_quota:
                pauses.append(pause)
            else:
                self._hold_back_for(pause, self._queue.pop_lane(lane))
        return None

    def _start(self, job: Job, lane: Lane, pool: ThreadPoolExecutor) -> None:
        # By id: the lines may be in several repositories, where a name may mean other work.
        after = [self._ids.get(name, name) for name in job.options.after]
        to_run = job._replace(options=replace(job.options, after=after))
        try:
            future = pool.submit(_run_line, to_run, self._controls_for(job.line))
        except RuntimeError as error:  # the system has no thread for it
            self._stop.cancel()
            raise as_error(error) from None
        self._queue.occupy(lane)
        self._running[future] = _Started(job, lane)
        future.add_done_callback(lambda _: leases.wake(leases.batch_folder(self._batch.id)))

    def _reconsider_blocked(self) -> None:
        """Keep a blocked line's dependants while anything else goes on: it may be approved."""
        self._followed_up = []
        for job in list(self._blocked):
            working = self._ledger.find_job(job.id)  # the line may follow up another job
            result = status.current_result(self._ledger.current(working).id, self._ledger)
            if result.pending:
                self._followed_up.append(leases.turn_folder(result.id or job.id))
                continue
            others_go_on = self._running or self._queue.ready_lanes()
            if result.status == "blocked" and others_go_on:
                continue
            self._blocked.remove(job)
            self._decide_dependants(job, result)

    # Waiting

    def _note_sleep(self, pause: Pause | None) -> None:
        if pause == self._asleep:
            return
        self._asleep = pause
        if pause is None:
            self._ledger.batches.note_sleep(self._batch.id, None, None)
            return
        self._ledger.batches.note_sleep(self._batch.id, pause.until, pause.reason)
        until = durations.format_time(pause.until)
        self._controls.emit("", "sleeping", f"until {until}, as {pause.reason}")

    def _wait(self) -> None:
        """Block until a line or a follow-up ends, a pause is over, or somebody has news."""
        limit = NO_LIMIT.within(LONGEST_SLEEP)
        if self._asleep:
            limit = limit.within(self._asleep.until - time.time())
        wake = list(self._lease.descriptors)
        if not self._stop.cancelled:
            wake.append(self._stop.fileno())
        if not any(future.done() for future in self._running):
            leases.wait_for_release(self._followed_up, limit, wake)
        if self._lease.was_woken():
            self._obey_cancel_requests()
        for future in list(self._running):
            if future.done():
                self._collect(self._running.pop(future), future.result())

    def _obey_cancel_requests(self) -> None:
        stored = self._ledger.batches.called(self._batch.id)
        if stored and stored.cancel_asked:
            self._stop.cancel()
        withdrawn = self._ledger.jobs.withdrawn_ids(self._batch.id)
        self._end_as_stored(self._queue.pop_ids(withdrawn))

    # Ending lines

    def _collect(self, started: _Started, result: Result) -> None:
        job, lane = started
        self._queue.vacate(lane)
        self._pauses.learn_from(result, lane)
        if self._continues_after_reset(result, lane) and self._ledger.jobs.enqueue(job.id):
            self._queue.make_ready(job)
            message = f"line {job.line} goes on after the reset"
            self._controls_for(job.line).emit("", "waiting", message)
        elif result.id is None:
            assert result.code
            self._hold_back([job], result.code, result.message)
        else:
            with suppress(ForemanError):  # a full disk must not cost the result
                self._ledger.jobs.dequeue(job.id)
            self._ended.append(_Ended(job, result))

    def _continues_after_reset(self, result: Result, lane: Lane) -> bool:
        if not is_stopped_by_quota(result.code, result.details) or not lane.uses_quota:
            return False
        if not self._settings.wait_for_quota or self._stop.cancelled:
            return False
        return not result.sent or "resume" in result.details

    def _hold_back_for(self, pause: Pause, jobs: list[Job]) -> None:
        # By id, since this is stored, and may be read in any repository.
        advice = f"Go on with `agy-foreman batch --resume {self._batch.id}`."
        self._hold_back(jobs, pause.code, f"Not started: {pause.reason}. {advice}")

    def _hold_back(self, jobs: list[Job], code: str, message: str) -> None:
        with self._ledger.transaction():
            for job in jobs:
                held_lines.hold_back(job, code, message, self._ledger)
        self._end_as_stored(jobs)

    def _end_as_stored(self, jobs: list[Job]) -> None:
        for job in jobs:
            current = self._ledger.current(self._ledger.reload(job))
            self._ended.append(_Ended(job, result_of(current)))

    def _conclude(self, ended: _Ended) -> Result:
        job = ended.job
        result = batch_summary.as_line(ended.result, job, self._batch)
        if result.status == "blocked" and self._queue.has_dependants(job.key or ""):
            self._blocked.append(job)
        else:
            self._decide_dependants(job, result)
        if result.sent and not result.details.get("earlier"):
            self.notify(result)
        return result

    def _decide_dependants(self, job: Job, result: Result) -> None:
        state = result.details.get("fate") or result.status
        if state in ("delivered", "merged"):
            self._queue.release_dependants(job.key or "")
            return
        dependants = self._queue.pop_dependants(job.key or "")
        if dependants:
            message = f"Not started: it comes after {job.name}, which is {state}."
            self._hold_back(dependants, "dependency_failed", message)


def _run_line(job: Job, controls: Controls) -> Result:
    """Run one line, on a thread of the pool. Its failure touches no other."""
    try:
        with Ledger() as ledger:
            current = ledger.current(ledger.reload(job))
            latest = ledger.latest_turn(job)
        if current.status != "queued":  # somebody else has cancelled or started it
            return watching.wait(current.id, cancel=controls.cancel)[0]
        requested = job.options
        if latest and latest.sent:
            requested = follow_up_to(latest, job.options)
        result = dispatch("run", requested, controls, folder=job.folder)
        return steering.wait_through_steering(result, controls.cancel)
    except Exception as error:
        return replace(Result.refusal(logs.to_error(error)), name=job.key)


def _raise_open_file_limit(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
