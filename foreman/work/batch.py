"""Many assignments in one process: a thread pool over `run`."""

import os
import resource
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from foreman import files
from foreman.errors import ForemanError, usage_error
from foreman.ledger import Ledger
from foreman.paths import absolute
from foreman.waiting import CancelToken
from foreman.work.assignment import Assignment, Controls, Event, Progress, new_id
from foreman.work.batch_file import Line, prepare, read_lines
from foreman.work.custody import CONTINUE, as_fault, unwritten_report
from foreman.work.dispatch import dispatch
from foreman.work.result import Result

DEFAULT_JOBS = 4
_UNKNOWN_RESET = 300.0
_QUOTA = "quota_exhausted"


class Batch:
    def __init__(
        self,
        lines: list[Line],
        cancel: CancelToken,
        on_event: Callable[[int, Event], object],
        *,
        jobs: int = DEFAULT_JOBS,
        wait_for_quota: bool = False,
        follow_up: bool = False,
    ) -> None:
        if jobs < 1:
            raise usage_error("--jobs must be at least 1.")
        self._lines, self._cancel, self._on_event = lines, cancel, on_event
        self._jobs, self._wait_for_quota, self._follow_up = jobs, wait_for_quota, follow_up
        self._began = time.time()
        self._quota_back: float | None = None
        self._guard = threading.Lock()

    def results(self) -> Iterator[Result]:
        """In order of completion. Leaving the loop early cancels the rest."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (needed := 64 + 14 * self._jobs):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                for future in as_completed([pool.submit(self._take, line) for line in self._lines]):
                    yield future.result()
            except BaseException:
                self._cancel.cancel()
                raise

    def _take(self, line: Line) -> Result:
        controls = Controls(lambda event: self._on_event(line.number, event), self._cancel)
        try:
            result = self._carry_out(line, controls)
        except Exception as error:  # one line's failure touches no other
            result = replace(Result.refusal(as_fault(error)), name=line.assignment.name)
        return replace(result, details={**result.details, "line": line.number})

    def _carry_out(self, line: Line, controls: Controls) -> Result:
        while True:
            asked, settled = self._next_attempt(line.assignment)
            if settled:
                return replace(settled, details={**settled.details, "earlier": True})
            self._pass_quota(controls)
            result = dispatch(asked, controls)
            if result.code == _QUOTA:
                with self._guard:
                    back = result.details.get("resets_at", time.time() + _UNKNOWN_RESET)
                    self._quota_back = max(self._quota_back or 0, back)
            if not (result.code == _QUOTA and not result.sent and self._wait_for_quota):
                return result

    def _next_attempt(self, asked: Assignment) -> tuple[Assignment, Result | None]:
        """The line itself, a follow-up to it, or the result that it has already."""
        with Ledger() as ledger:
            if not (first := ledger.named(asked.name or "")):
                return asked, None
            later = [
                record
                for record in ledger.in_conversation(first.conversation or "")
                if record.created > first.created and (record.sent or not record.settled)
            ]
        attempts = [first, *later]  # follow-ups count, whoever made them, up to a delivery
        latest = next((one for one in attempts if one.state == "delivered"), attempts[-1])
        if not latest.settled:
            from foreman.work import follow

            result = follow.wait(latest.id, cancel=self._cancel)[0]
            return (
                (asked, result)
                if result.sent or self._cancel.cancelled
                else self._next_attempt(asked)
            )
        continuable = "resume" in latest.evidence and latest.code != "question_asked"
        if not (self._follow_up and continuable and latest.created < self._began):
            return asked, Result.of(latest)
        kept = {
            key: getattr(asked, key)
            for key in ("timeout", "grace", "allow", "yolo", "mode", "pane")
        }
        report, name = unwritten_report(latest), f"{asked.name}+{len(attempts)}"
        return Assignment(task=CONTINUE, resume=latest.id, name=name, report=report, **kept), None

    def _pass_quota(self, controls: Controls) -> None:
        if self._quota_back is not None and not self._wait_for_quota:
            raise ForemanError(
                _QUOTA, "Not started: the quota is spent.", "Run the batch again later."
            )
        while (left := (self._quota_back or 0) - time.time()) > 0 and not self._cancel.cancelled:
            until = time.strftime("%a %H:%M", time.localtime(self._quota_back))
            controls.progress(Event("", "warning", f"waiting for the quota until {until}"))
            self._cancel.wait(left)
        if self._cancel.cancelled:
            raise ForemanError("cancelled", "Not started: the batch was cancelled.", "")


def batch(
    work: str | Path | Iterable[str | Assignment],
    *,
    jobs: int = DEFAULT_JOBS,
    wait_for_quota: bool = False,
    follow_up: bool = False,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Iterator[Result]:
    """Run a JSON Lines file or some Assignments; yields results as they end.

    Running a file again picks up only what was never sent. Assignments need a `name` for that.
    """
    if isinstance(work, str | Path):
        path = os.path.realpath(absolute(work))
        lines = read_lines(files.read_text(Path(path)), path, {})
    else:
        numbered = [
            Line(number, Assignment.of(one, {})) for number, one in enumerate(work, start=1)
        ]
        lines = prepare(numbered, f"batch {new_id()}", [])
    return Batch(
        lines,
        cancel or CancelToken(),
        lambda _, event: progress and progress(event),
        jobs=jobs,
        wait_for_quota=wait_for_quota,
        follow_up=follow_up,
    ).results()
