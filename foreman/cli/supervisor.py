"""The main program of a detached supervisor. `jobs.detach` is the caller's side."""

import os
import sys
import threading
from typing import NoReturn

from foreman.batches.api import lease_stored
from foreman.cli.console import cancel_on_signals
from foreman.jobs import recover
from foreman.jobs.detach import LogLine, Started, SupervisorTask, report
from foreman.jobs.dispatch import supervise
from foreman.model.events import Controls, Event
from foreman.system import logs
from foreman.system.waiting import CancelToken

# Finished work settles well within this time; after it, the caller hears "still running".
_ADOPTION_SECONDS = 0.5


def main() -> NoReturn:
    task = SupervisorTask.from_json(sys.stdin.read())
    if os.fork():  # the caller reaps this half at once, and the other is nobody's child
        os._exit(0)
    if task.verbose:
        logs.echo_to(lambda line: report(LogLine(line)))
    try:
        _carry_out(task, cancel_on_signals())
    except Exception as exception:
        report(logs.to_error(exception))
    os._exit(0)


def _carry_out(task: SupervisorTask, cancel: CancelToken) -> None:
    if task.kind == "recover":
        recover.settle_all(task.ids)
        report(Started(os.getpid()))
    elif task.kind == "adopt":
        threading.Timer(_ADOPTION_SECONDS, report, [Started(os.getpid())]).start()
        recover.adopt(task.ids[0], Controls(cancel=cancel))
    elif task.kind == "batch":
        _run_batch(task.ids[0], cancel)
    else:
        controls = Controls(_Reporter(task.lock), cancel)
        report(supervise(task.kind, task.assignment, controls, task.folder))


class _Reporter:
    """Passes events to the caller, and lets go of its lock once the ledger has the turn."""

    def __init__(self, lock: int | None) -> None:
        self._lock = lock

    def __call__(self, event: Event) -> None:
        if event.id and self._lock is not None:
            os.close(self._lock)  # not unlocked: a caller that lives still holds it
            self._lock = None
        report(event)


def _run_batch(id: str, cancel: CancelToken) -> None:
    leased = lease_stored(id)
    report(Started(os.getpid()))
    for _result in leased.results(_ignore_event, cancel):
        pass  # the ledger and the results file have it


def _ignore_event(line: int | None, event: Event) -> None:
    pass
