"""The detached process. It reads one job from stdin, and reports on stdout while anyone listens."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from foreman.cli.console import cancel_on_signals
from foreman.files import Lock
from foreman.work.assignment import Assignment, Controls, Event


def _report(**message: Any) -> None:
    with suppress(OSError):
        os.write(1, json.dumps(message).encode() + b"\n")


def _pass_on(event: Event) -> None:
    _report(**event._asdict())


def main() -> None:
    job = json.load(sys.stdin.buffer)
    if os.fork():  # the caller reaps this half at once, and the other is nobody's child
        os._exit(0)
    controls = Controls(_pass_on, cancel_on_signals())
    try:
        {"run": _assignment, "ask": _assignment, "adopt": _adopt, "batch": _batch}[job["job"]](
            job, controls
        )
    except Exception as trouble:
        from foreman.work.custody import as_fault

        _report(error=as_fault(trouble).args)
    os._exit(0)


def _assignment(job: dict[str, Any], controls: Controls) -> None:
    from foreman.work import dispatch, headless

    supervise = dispatch.supervise if job["job"] == "run" else headless.supervise
    _report(id=supervise(Assignment(**job.pop("options")), controls).id)


def _adopt(job: dict[str, Any], controls: Controls) -> None:
    from foreman.work.recover import adopt

    # Finished work settles well within this time; after it, the caller hears "still running".
    threading.Timer(0.5, _report).start()
    adopt(job["id"], Controls(cancel=controls.cancel))


def _batch(job: dict[str, Any], controls: Controls) -> None:
    from foreman.work.batch import Batch
    from foreman.work.batch_file import Line

    lines = [Line(number, Assignment(**options)) for number, options in job["lines"]]
    path = Path(job["results"])
    with path.open("w", encoding="utf-8", buffering=1) as results, Lock(path, wait=True):
        _report(pid=os.getpid())
        for result in Batch(lines, controls.cancel, lambda *_: None, **job["settings"]).results():
            results.write(json.dumps(result.to_json()) + "\n")
