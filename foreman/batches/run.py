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

from foreman.batches.follow_ups import follow_up_to
from foreman.batches.lines import common_part
from foreman.batches.pauses import Pause, Pauses
from foreman.batches.queue import Lane, LineQueue
from foreman.errors import ForemanError, as_error
from foreman.jobs import batch_status, follow, steering
from foreman.jobs.dispatch import dispatch, resolve_intent
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.batch import BatchRecord
from foreman.model.events import Controls, Event, Stage
from foreman.model.job import Job
from foreman.model.result import Result
from foreman.system import durations, paths
from foreman.system.waiting import CancelToken, ready
from foreman.turns import leases, notices

# The monotonic clock stands still in a suspend, so a sleep is taken in slices.
LONGEST_SLEEP = 15.0
_LOOK_EVERY = 0.2
_DESCRIPTORS_A_JOB = 16

LineListener = Callable[[int | None, Event], object]


def results_path(batch: BatchRecord) -> Path:
    return paths.state_path("batches", batch.id, "results.jsonl")


class BatchRun:
    """One run of a batch, by the process that holds its lease."""

    def __init__(
        self, batch: BatchRecord, lease: leases.Lease, listener: LineListener, cancel: CancelToken
    ) -> None:
        self._batch = batch
        self._lease = lease
        self._listener = listener
        self._stop = cancel.child()  # leaving the loop must not cancel the caller's own token
        self._settings = batch.settings
        self._pauses = Pauses(self._settings.reserve, self._stop)
        self._lanes: dict[str, Lane] = {}
        self._running: dict[Future[Result], tuple[Job, Lane]] = {}
        self._ended: deque[tuple[Job, Result]] = deque()
        self._blocked: list[Job] = []  # lines that others come after
        self._is_helped = False  # somebody is following one of them up
        self._asleep: Pause | None = None
        self._controls = Controls(partial(listener, None), self._stop)

    def results(self) -> Iterator[Result]:
        """Give each line's result as it ends. Leaving the loop early cancels the rest."""
        _allow_open_files(64 + _DESCRIPTORS_A_JOB * self._settings.jobs)
        try:
            with Ledger() as self._ledger, results_path(self._batch).open("wb", 0) as log:
                for result in self._all_results():
                    with suppress(OSError):  # the ledger has it too
                        log.write(json.dumps(result.to_json()).encode() + b"\n")
                    yield result
                summary = batch_status.summary(self._batch, self._ledger)
        finally:
            self._lease.release()
        self._notify(summary)

    def _all_results(self) -> Iterator[Result]:
        self._queue = self._load()
        with ThreadPoolExecutor(self._settings.jobs) as pool:
            try:
                while self._ended or self._running or len(self._queue):
                    while self._ended:
                        yield self._concluded(*self._ended.popleft())
                    self._start_lines(pool)
                    if not self._ended and (self._running or len(self._queue)):
                        self._wait()
            except BaseException:
                self._stop.cancel()
                batch_status.cancel_queued(self._batch, self._ledger)
                raise
            finally:
                with suppress(ForemanError):
                    self._sleep(None)

    def _load(self) -> LineQueue:
        queued = []
        for job in self._ledger.jobs.of_batch(self._batch.id):
            standing = None if job.queue == "queued" else self._ledger.standing(job)
            if standing and standing.settled:
                result = Result.of(standing)
                self._ended.append(
                    (job, replace(result, details={**result.details, "earlier": True}))
                )
            else:
                queued.append(job)
        queue = LineQueue(queued, self._lane_of)
        folders = [lane.folder for lane in map(self._lane_of, queued) if lane.folder]
        if self._settings.jobs > 1 and len(set(folders)) < len(folders):
            advice = "--worktree runs them side by side, and --shared-folder lets them share it"
            self._tell("note", f"lines that edit the same folder run one at a time; {advice}")
        return queue

    def _lane_of(self, job: Job) -> Lane:
        options = common_part(job.options)
        if (memo := repr(options.to_dict())) not in self._lanes:
            try:
                self._lanes[memo] = self._find_lane(options)
            except ForemanError:  # the line itself will say what is wrong
                self._lanes[memo] = Lane(options.model, job.folder)
        return self._lanes[memo]

    def _find_lane(self, asked: Assignment) -> Lane:
        intent = resolve_intent("run", asked, self._ledger)
        options, turn = intent.options, intent.earlier.turn if intent.earlier else None
        folder: str | None = intent.cwd
        if options.worktree or (self._settings.shared_folder and not asked.resume):
            folder = None
        elif options.check or options.protect:  # these look at the whole checkout
            folder = paths.project_of(intent.cwd)
        model = intent.tier.slug if intent.tier else None
        guarded = options.uses_subscription_quota
        return Lane(model or (turn.model if turn else None), folder, guarded)

    def _start_lines(self, pool: ThreadPoolExecutor) -> None:
        if self._stop.cancelled:
            self._hold_back(self._queue.drain_all(), "cancelled", batch_status.NOT_STARTED)
            return
        if self._pauses.signed_out:
            message = f"Not started: agy is signed out. Sign in. {self._how_to_go_on}"
            self._hold_back(self._queue.drain_all(), "not_signed_in", message)
            return
        self._reconsider_blocked()
        pauses: list[Pause] = []
        while len(self._running) < self._settings.jobs and (lane := self._next_lane(pauses)):
            job = self._queue.take(lane)
            try:
                future = pool.submit(self._carry_out, job)
            except RuntimeError as error:  # the system has no thread for it, which stays queued
                self._stop.cancel()
                raise as_error(error) from None
            self._queue.occupy(lane)
            self._running[future] = job, lane
            future.add_done_callback(lambda _: leases.wake(leases.batch_folder(self._batch.id)))
        self._sleep(min(pauses, default=None))

    def _next_lane(self, pauses: list[Pause]) -> Lane | None:
        for lane in filter(self._queue.is_free, self._queue.lanes):
            if not (pause := self._pauses.of(lane)):
                return lane
            if self._settings.wait_for_quota:
                pauses.append(pause)
                continue
            message = f"Not started: {pause.reason}. {self._how_to_go_on}"
            self._hold_back(self._queue.drain(lane), pause.code, message)
        return None

    @property
    def _how_to_go_on(self) -> str:
        return f"Go on with `agy-foreman batch --resume {self._batch.name}`."

    def _reconsider_blocked(self) -> None:
        """Keep a blocked line's dependants while anything else goes on: it may be approved."""
        is_idle = not (self._running or self._queue.lanes)
        self._is_helped = False
        for job in list(self._blocked):
            result = follow.status(job.key or job.name)
            self._is_helped |= result.pending
            if not result.pending and (is_idle or result.status != "blocked"):
                self._blocked.remove(job)
                self._decide_dependants(job, result)
                is_idle = is_idle and not self._queue.lanes

    def _sleep(self, pause: Pause | None) -> None:
        if pause == self._asleep:
            return
        self._asleep = pause
        until, reason, _ = pause or (None, None, None)
        self._ledger.batches.change(self._batch.id, asleep_until=until, asleep_for=reason)
        if until:
            self._tell("sleeping", f"until {durations.format_time(until)}, as {reason}")

    def _wait(self) -> None:
        left = self._asleep.until - time.time() if self._asleep else LONGEST_SLEEP
        if self._is_helped:
            left = min(left, _LOOK_EVERY)
        wake = [] if self._stop.cancelled else [self._stop.fileno()]
        if not any(future.done() for future in self._running):
            ready([*wake, *self._lease.descriptors], min(left, LONGEST_SLEEP))
        if self._lease.was_woken():
            self._obey_others()
        for future in [future for future in self._running if future.done()]:
            self._collect(future)

    def _obey_others(self) -> None:
        """Act on what `cancel` wrote in the ledger."""
        stored = self._ledger.batches.called(self._batch.id)
        if stored and stored.cancel_asked:
            self._stop.cancel()
        for id in self._ledger.jobs.withdrawn(self._batch.id):
            if job := self._queue.remove(id):
                self._ended.append((job, self._standing(job)))

    def _carry_out(self, job: Job) -> Result:
        """Run one line, on a thread of the pool. Its failure touches no other."""
        controls = Controls(partial(self._listener, job.line), self._stop)
        try:
            with Ledger() as ledger:
                standing = ledger.standing_now(job)
                latest = ledger.latest_turn(job)
            if standing.state != "queued":  # somebody else has cancelled or started it
                return follow.wait(standing.id, cancel=self._stop)[0]
            asked = job.options
            if latest and latest.sent:
                asked = follow_up_to(latest, job.options)
            return steering.followed(dispatch("run", asked, controls), self._stop)
        except Exception as error:
            return replace(Result.refusal(as_error(error)), name=job.key)

    def _collect(self, future: Future[Result]) -> None:
        (job, lane), result = self._running.pop(future), future.result()
        self._queue.vacate(lane)
        self._pauses.note(lane, result)
        can_go_on = not result.sent or "resume" in result.details
        waits = self._settings.wait_for_quota and lane.guarded and not self._stop.cancelled
        if result.code == "quota_exhausted" and waits and can_go_on:
            self._ledger.jobs.change(job.id, queue="queued", code=None, message=None)
            self._queue.put_back(job)
            self._tell("waiting", f"line {job.line} goes on after the reset", job.line)
        elif result.id is None:
            self._hold_back([job], result.code or "agy_failed", result.message)
        else:
            with suppress(ForemanError):  # a full disk must not cost the result
                self._ledger.jobs.leave_queue(job.id)
            self._ended.append((job, result))

    def _hold_back(self, jobs: list[Job], code: str, message: str) -> None:
        with self._ledger.transaction():
            for job in jobs:
                batch_status.hold_back(job, code, message, self._ledger)
        self._ended += [(job, self._standing(job)) for job in jobs]

    def _standing(self, job: Job) -> Result:
        return Result.of(self._ledger.standing_now(job))

    def _concluded(self, job: Job, result: Result) -> Result:
        result = batch_status.as_line(result, job, self._batch)
        if result.status == "blocked" and self._queue.waits_for(job.key or ""):
            self._blocked.append(job)
        else:
            self._decide_dependants(job, result)
        if result.sent and not result.details.get("earlier"):
            self._notify(result)
        return result

    def _decide_dependants(self, job: Job, result: Result) -> None:
        fate = result.details.get("fate")
        if fate == "merged" or (result.delivered and not fate):
            self._queue.accepted(job.key or "")
        elif held := self._queue.held_by(job.key or ""):
            message = f"Not started: it comes after {job.name}, which is {fate or result.status}."
            self._hold_back(held, "dependency_failed", message)

    def _notify(self, result: Result) -> None:
        if self._settings.notify:
            notices.notify(self._settings.notify, result.to_json(), self._controls)

    def _tell(self, stage: Stage, text: str, line: int | None = None) -> None:
        Controls(partial(self._listener, line), self._stop).emit("", stage, text)


def _allow_open_files(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
