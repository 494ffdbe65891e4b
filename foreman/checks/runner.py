"""Running one of the user's shell commands: a check, a set-up or a notice."""

import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple

from foreman.errors import cancellation
from foreman.ledger.records import CheckOutcome
from foreman.spawning import GIT_LOCATION, Child, environment_without

TAIL_BYTES = 8192
_SURVEY_EVERY = 1.0
# It reports the command's status and stays, so that a daemon is still found as its descendant.
_KEEPER = 'exec 3>&2 2>&1; /bin/sh -c "$1" 3>&-; echo $? >&3; read done <&3'


class Runner(NamedTuple):
    """Runs commands within a time limit, and ends whatever they started."""

    mark: str
    seconds: float
    wake: list[int]
    is_cancelled: Callable[[], bool]
    announce: Callable[[str], object]

    def run(self, command: str, cwd: str, stdin: IO[bytes] | None = None) -> CheckOutcome:
        """Give the command's exit status and the end of its output."""
        self.announce(command)
        began = time.monotonic()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            child = Child(
                ["/bin/sh", "-c", _KEEPER, "sh", command],
                self.mark,
                cwd=cwd,
                variables=environment_without([*GIT_LOCATION, "PWD"]),
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=theirs.fileno(),
            )
            assert child.process.stdout
            with child.process.stdout as pipe:
                output = _Tail(pipe.fileno())
                try:
                    status = self._await(child, output, ours, began + self.seconds)
                finally:
                    child.end()
                output.read()
        seconds = round(time.monotonic() - began, 3)
        return CheckOutcome(command=command, exit=status, seconds=seconds, tail=output.text)

    def _await(
        self, child: Child, output: "_Tail", keeper: socket.socket, deadline: float
    ) -> int | None:
        """Give the command's status, or None if its time runs out."""
        surveyed = time.monotonic()
        while not child.has_exited and (left := deadline - time.monotonic()) > 0:
            awaited = [*self.wake, *output.descriptors, keeper.fileno()]
            readable = child.wait(min(left, _SURVEY_EVERY), awaited)
            output.read()
            if self.is_cancelled():
                raise cancellation()
            if keeper.fileno() in readable:
                return int(keeper.recv(16))
            if time.monotonic() - surveyed > _SURVEY_EVERY:
                surveyed = time.monotonic()
                child.survey()
        return child.process.poll()


class _Tail:
    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptors = [descriptor]
        self._kept = b""

    def read(self) -> None:
        for _ in range(32):  # endless output must not keep us from the deadline
            data = None
            with suppress(BlockingIOError, IndexError):
                data = os.read(self.descriptors[0], 65536)
            if data == b"":
                self.descriptors = []
            if not data:
                return
            self._kept = (self._kept + data)[-TAIL_BYTES:]

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace")
