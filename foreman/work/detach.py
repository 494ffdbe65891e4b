"""Handing work to a process that outlives its caller and the caller's terminal."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from foreman import paths
from foreman.errors import ForemanError
from foreman.waiting import ready
from foreman.work.assignment import Assignment, Controls, Event, new_id
from foreman.work.result import Result


def own_command() -> list[str]:
    """Runs this very copy: not the working directory's `foreman`, nor the host's of that name."""
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    start = f"import sys; sys.path.insert(0, {root!r}); from foreman.cli import main; main()"
    return [sys.executable, "-P", "-c", start]


def spawn(job: dict[str, Any], controls: Controls) -> Iterator[dict[str, Any] | None]:
    """The supervisor's messages until it closes its pipe; None once, if the caller cancels."""
    with subprocess.Popen(
        [*own_command(), "supervise"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as starter:
        assert starter.stdin and starter.stdout
        with starter.stdin:
            starter.stdin.write(json.dumps(job).encode())
        pipe, pending = starter.stdout.fileno(), b""
        sources = [pipe, controls.cancel.fileno()]
        while True:
            woken = ready(sources, 3600)
            if woken - {pipe}:
                sources = [pipe]
                yield None
            elif woken:
                if not (data := os.read(pipe, 65536)):
                    return
                *lines, pending = (pending + data).split(b"\n")
                yield from map(json.loads, lines)


def raise_reported(message: dict[str, Any]) -> None:
    if "error" in message:
        raise ForemanError(*message["error"])


def hand_over(kind: str, assignment: Assignment, controls: Controls) -> Result:
    """Returns once the request is accepted if `detach` is set, and otherwise with the result."""
    from foreman.work import follow

    job = {"job": kind, "options": replace(assignment, detach=True).options}
    id, ours = None, False
    try:
        for message in spawn(job, controls):
            if message is not None:
                raise_reported(message)
                id = message["id"]
                if stage := message.get("stage"):
                    ours = stage != "repeated"
                    controls.progress(Event(id, stage, message["text"]))
                    if stage == "waiting" or (stage == "accepted" and assignment.detach):
                        break
            if id and controls.cancel.cancelled:
                break
    except KeyboardInterrupt:
        if id and ours:
            follow.cancel(id)
        raise
    if id is None:
        detail = "The supervisor died before it reserved the assignment."
        raise ForemanError("never_sent", detail)
    if ours and controls.cancel.cancelled:
        return follow.cancel(id)
    return follow.status(id) if assignment.detach else follow.wait(id, cancel=controls.cancel)[0]


def hand_over_batch(
    lines: list[tuple[int, dict[str, Any]]], settings: dict[str, Any]
) -> dict[str, Any]:
    """Gives the supervisor's `pid`, and the file that its `results` go to."""
    results = str(paths.state_folder("batches") / f"{new_id()}.jsonl")
    job = {"job": "batch", "lines": lines, "settings": settings, "results": results}
    if not (message := next(spawn(job, Controls()), None)):
        raise ForemanError("never_sent", "The supervisor died before it began.")
    raise_reported(message)
    return {"pid": message["pid"], "results": results}
