"""Handing work to a process that outlives its caller and the caller's terminal."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from foreman.errors import ForemanError
from foreman.model.assignment import Assignment
from foreman.model.events import Event
from foreman.model.result import Result
from foreman.system.marks import MARK_VARIABLE
from foreman.system.waiting import CancelToken, ready

# With a mark of its own, a supervisor that a worker dispatched is not ended with that worker.
OWN_MARK = {MARK_VARIABLE: "supervisor"}
ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_LENGTH_BYTES = 8


class Errand(NamedTuple):
    """What a supervisor is started for: an assignment, or the turn or batch that `id` names."""

    kind: Literal["run", "ask", "adopt", "batch"]
    assignment: Assignment | None = None
    id: str = ""


class Started(NamedTuple):
    pid: int


Message = Event | Result | Started | ForemanError


def own_command(root: str = ROOT) -> list[str]:
    """Give the command that runs this very copy, and not another package named `foreman`."""
    start = f"import sys; sys.path.insert(0, {root!r}); from foreman.cli import main; main()"
    return [sys.executable, "-P", "-c", start]


def report(message: Message) -> None:
    """Tell the process that started this supervisor, if it still listens."""
    data = pickle.dumps(message)
    with suppress(OSError), open(1, "wb", closefd=False) as pipe:
        pipe.write(len(data).to_bytes(_LENGTH_BYTES) + data)


def spawn(errand: Errand, cancel: CancelToken | None = None) -> Iterator[Message | None]:
    """Start a supervisor; gives its messages until it ends, and None once if `cancel` is set."""
    with subprocess.Popen(
        [*own_command(), "supervise"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | OWN_MARK,
        start_new_session=True,
        bufsize=0,
    ) as starter:
        assert starter.stdin and starter.stdout
        with starter.stdin, open(starter.stdin.fileno(), "wb", closefd=False) as stdin:
            pickle.dump(errand, stdin)
        pipe = starter.stdout.fileno()
        sources = [pipe, cancel.fileno()] if cancel else [pipe]
        while True:
            woken = ready(sources, 3600)
            if woken - {pipe}:
                sources = [pipe]
                yield None
            elif woken:
                try:
                    message = pickle.loads(_read(pipe, int.from_bytes(_read(pipe, _LENGTH_BYTES))))
                except EOFError:
                    return
                if isinstance(message, ForemanError):
                    raise message
                yield message


def _read(pipe: int, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (piece := os.read(pipe, size - len(data))):
            raise EOFError
        data += piece
    return bytes(data)
