"""Running one of the user's shell commands: a check, a set-up or a notice."""

import os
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
        child = Child(
            ["/bin/sh", "-c", command],
            self.mark,
            cwd=cwd,
            variables=environment_without([*GIT_LOCATION, "PWD"]),
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert child.process.stdout
        with child.process.stdout as pipe:
            output = _Tail(pipe.fileno())
            try:
                self._await(child, output, began + self.seconds)
                status = child.process.poll()
            finally:
                child.end()
            output.read()
        seconds = round(time.monotonic() - began, 3)
        return CheckOutcome(command=command, exit=status, seconds=seconds, tail=output.text)

    def _await(self, child: Child, output: "_Tail", deadline: float) -> None:
        surveyed = time.monotonic()
        while not child.has_exited and (left := deadline - time.monotonic()) > 0:
            child.wait(min(left, _SURVEY_EVERY), [*self.wake, *output.descriptors])
            output.read()
            if self.is_cancelled():
                raise cancellation()
            if time.monotonic() - surveyed > _SURVEY_EVERY:
                surveyed = time.monotonic()
                child.survey()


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
