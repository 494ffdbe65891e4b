"""Handing work to a supervisor: a process that outlives its caller and the caller's terminal.

The caller writes one task to the supervisor's stdin, as JSON. The supervisor answers with JSON
lines on stdout for as long as the caller listens. `cli.supervisor` is its main program.
"""

import json
import math
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from foreman.errors import ForemanError
from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.events import Event
from foreman.model.result import Result, TurnResult
from foreman.system import logs
from foreman.system.marks import MARK_VARIABLE
from foreman.system.waiting import CancelToken, ready

# With a mark of its own, a supervisor that a worker dispatched is not ended with that worker.
OWN_MARK = {MARK_VARIABLE: "supervisor"}
ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_READ_BYTES = 65536
_stdout_lock = threading.Lock()


class SupervisorTask(NamedTuple):
    """What a supervisor is started for.

    `run` and `ask` carry out the assignment. `batch` runs the batch in `ids`, `recover` settles
    the turns in `ids`, and `adopt` sees the one turn in `ids` to its end.
    """

    kind: Literal["run", "ask", "batch", "recover", "adopt"]
    assignment: Assignment = NO_OPTIONS
    ids: Sequence[str] = ()
    verbose: bool = False  # the caller wants the lines of the log
    folder: str | None = None  # where the assignment's names are looked up first
    lock: int | None = None  # a descriptor to inherit, and to close once the turn is reserved

    def to_json(self) -> str:
        return json.dumps(self._asdict() | {"assignment": self.assignment.to_dict()})

    @classmethod
    def from_json(cls, text: str) -> "SupervisorTask":
        values = json.loads(text)
        values["assignment"] = Assignment.from_dict(values["assignment"])
        return cls(**values)


class Started(NamedTuple):
    """The caller need wait no longer: the supervisor has done what it had to do first."""

    pid: int


class LogLine(NamedTuple):
    text: str


Message = Event | Result | Started


def own_command(root: str = ROOT) -> list[str]:
    """Return the command that runs this very copy, and not another package named `foreman`."""
    start = f"import sys; sys.path.insert(0, {root!r}); from foreman.cli import main; main()"
    return [sys.executable, "-P", "-c", start]


def report(message: Message | LogLine | ForemanError) -> None:
    """Tell the process that started this supervisor, if it still listens."""
    line = json.dumps(_encode(message)) + "\n"
    with _stdout_lock, suppress(OSError), open(1, "wb", closefd=False) as stdout:
        stdout.write(line.encode())


def _encode(message: Message | LogLine | ForemanError) -> tuple[str, object]:
    if isinstance(message, ForemanError):
        return "error", [message.code, message.detail, message.next_step]
    if isinstance(message, Result):
        return "result", message.to_json()
    if isinstance(message, Event):
        return "event", message
    if isinstance(message, Started):
        return "started", message.pid
    return "log", message.text


def _decode(line: bytes) -> Message | LogLine:
    kind, content = json.loads(line)
    if kind == "error":
        raise ForemanError(*content)
    if kind == "result":
        return TurnResult.from_json(content)
    if kind == "event":
        return Event(*content)
    if kind == "started":
        return Started(content)
    return LogLine(content)


def spawn(task: SupervisorTask, cancel: CancelToken | None = None) -> Iterator[Message | None]:
    """Start a supervisor, and yield its messages until it ends. Its errors are raised here.

    Yields None once, when `cancel` is set.
    """
    task = task._replace(verbose=logs.is_echoed())
    with _start_process(task.lock) as process:
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError), process.stdin:  # if it has died, it says nothing below
            process.stdin.write(task.to_json().encode())
        for line in _read_lines(process.stdout.fileno(), cancel):
            if line is None:
                yield None
                continue
            message = _decode(line)
            if isinstance(message, LogLine):
                logs.echo(message.text)
            else:
                yield message


def start(task: SupervisorTask) -> Started | None:
    """Start a supervisor, and wait until it is at work. Returns None if it has ended instead."""
    for message in spawn(task):
        if isinstance(message, Started):
            return message
    return None


def describe_death(before: str) -> str:
    """Say that a supervisor ended without a word."""
    return f"The supervisor died before {before}. {logs.errors_path()} may say why."


def _start_process(lock: int | None) -> "subprocess.Popen[bytes]":
    inherited = [] if lock is None else [lock]
    try:
        stderr = logs.open_errors()
    except OSError:  # the work matters more than its log
        stderr = os.open(os.devnull, os.O_WRONLY)
    try:
        return subprocess.Popen(
            [*own_command(), "supervise"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | OWN_MARK,
            start_new_session=True,
            pass_fds=inherited,
        )
    finally:
        os.close(stderr)


def _read_lines(pipe: int, cancel: CancelToken | None) -> Iterator[bytes | None]:
    """Yield a pipe's whole lines, and None once on cancellation, which `readline` would miss."""
    sources = [pipe]
    if cancel:
        sources.append(cancel.fileno())
    pending = bytearray()
    while True:
        readable = ready(sources, math.inf)
        if readable - {pipe}:
            sources = [pipe]
            yield None
        if pipe not in readable:
            continue
        chunk = os.read(pipe, _READ_BYTES)
        if not chunk:
            return
        pending += chunk
        if b"\n" in chunk:
            *lines, rest = bytes(pending).split(b"\n")
            pending = bytearray(rest)
            yield from lines
