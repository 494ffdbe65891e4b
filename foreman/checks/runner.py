"""Run one shell command: a check, a set-up, an install or a notice."""

import logging
import math
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from foreman import files
from foreman.checks import shell
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy, Wrapper
from foreman.errors import cancellation
from foreman.model.details import CheckOutcome
from foreman.system.spawning import Child
from foreman.system.waiting import CancelToken, poll, ready

logger = logging.getLogger(__name__)

TAIL_BYTES = 8192
_READ_BYTES = 65536
_MAX_READS_AT_ONCE = 32
_STATUS_BYTES = 16
_SURVEY_SECONDS = 1.0  # how often to look for processes that the command has started
# These make a program load code, perhaps the worker's, so they are set only once it is confined.
_LOADER_VARIABLE = r"(?:LD|DYLD)_\w+|GCONV_PATH|BASH_ENV"


class CommandContext(NamedTuple):
    """All that one command starts with: its working folder, its variables and its confinement."""

    cwd: str
    variables: Mapping[str, str]
    mechanism: Mechanism = UNCONFINED
    policy: Policy = Policy()


def _announce_nothing(command: str) -> None:
    pass


class Runner(NamedTuple):
    """Runs commands within a time limit, and ends whatever they started."""

    mark: str  # identifies the processes that its commands start
    seconds: float  # the limit for each command
    wake: list[int]  # descriptors that become readable when `is_cancelled` should be asked
    is_cancelled: Callable[[], bool]
    announce: Callable[[str], object] = _announce_nothing  # tells the user what is about to run

    @classmethod
    def stopped_by(
        cls,
        cancel: CancelToken,
        mark: str,
        seconds: float,
        announce: Callable[[str], object] = _announce_nothing,
    ) -> "Runner":
        """Return a runner that stops when the token is cancelled."""
        return cls(
            mark=mark,
            seconds=seconds,
            wake=[cancel.fileno()],
            is_cancelled=lambda: cancel.cancelled,
            announce=announce,
        )

    def quiet(self) -> "Runner":
        """Return a copy that announces nothing."""
        return self._replace(announce=_announce_nothing)

    def run(
        self, command: str, context: CommandContext, stdin: IO[bytes] | None = None
    ) -> CheckOutcome:
        """Run a command, and return its exit status and the end of its output."""
        import socket  # slow to import, and most runs have no command

        self.announce(command)
        began = time.monotonic()
        deadline = began + self.seconds
        status_reader, status_writer = socket.socketpair()
        with (
            status_reader,
            status_writer,
            context.mechanism.confine(context.policy, context.cwd) as wrapper,
        ):
            child = self._start(command, context, wrapper, stdin, status_writer.fileno())
            assert child.process.stdout
            with child.process.stdout as pipe:
                output = _OutputTail(pipe.fileno())
                try:
                    status = self._wait_for_status(child, output, status_reader.fileno(), deadline)
                finally:
                    child.end(hang_up=lambda: status_reader.send(b"\n"))
                output.read()
        seconds = round(time.monotonic() - began, 3)
        if status is None:
            logger.debug("command of %s ran out of time after %.3f s", self.mark, seconds)
        else:
            logger.debug("command of %s exited %d after %.3f s", self.mark, status, seconds)
        return CheckOutcome(command=command, exit=status, seconds=seconds, tail=output.text)

    def wait_for(self, event: CancelToken, seconds: float) -> None:
        """Block until an event is set or the time is up. Raises if the work is cancelled first."""
        deadline = time.monotonic() + seconds
        while not event.cancelled and time.monotonic() < deadline:
            ready([event.fileno(), *self.wake], deadline - time.monotonic())
            if self.is_cancelled():
                raise cancellation()

    def lock(self, folder: Path) -> files.Lock:
        """Wait for a lock that another job may hold. A blocking flock could not be cancelled."""
        for _ in poll(math.inf, longest_pause=0.05):
            lock = files.Lock.attempt(folder)
            if lock:
                return lock
            if self.is_cancelled():
                break
        raise cancellation()

    def _start(
        self,
        command: str,
        context: CommandContext,
        wrapper: Wrapper,
        stdin: IO[bytes] | None,
        status_descriptor: int,
    ) -> Child:
        variables = {}
        loader_assignments = []
        for name, value in {**context.variables, **wrapper.variables}.items():
            if re.fullmatch(_LOADER_VARIABLE, name):
                loader_assignments.append(f"{name}={value}")
            else:
                variables[name] = value

        confined_argv = ["/bin/sh", "-c", shell.surviving_clean_up(command)]
        if loader_assignments:
            confined_argv = ["/usr/bin/env", *loader_assignments, *confined_argv]
        return Child(
            ["/bin/sh", "-c", shell.PARENT_SCRIPT, "sh", *wrapper.argv, *confined_argv],
            self.mark,
            cwd=context.cwd,
            variables=variables,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=status_descriptor,
            before_exec=wrapper.before_exec,
        )

    def _wait_for_status(
        self, child: Child, output: "_OutputTail", status_descriptor: int, deadline: float
    ) -> int | None:
        """Return the command's exit status, or None if its time runs out."""
        last_survey = time.monotonic()
        while not child.has_exited:
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                break
            awaited = [*self.wake, status_descriptor]
            if output.is_open:
                awaited.append(output.descriptor)
            readable = child.wait(min(seconds_left, _SURVEY_SECONDS), awaited)
            output.read()
            if self.is_cancelled():
                raise cancellation()
            if status_descriptor in readable:
                return _read_status(status_descriptor)
            if time.monotonic() - last_survey > _SURVEY_SECONDS:
                last_survey = time.monotonic()
                child.track_descendants()
        return child.process.poll()


def _read_status(descriptor: int) -> int:
    """Read what the shell wrote. We hold its end of the socket open too, so there is no EOF."""
    return int(os.read(descriptor, _STATUS_BYTES))


class _OutputTail:
    """Reads a pipe without blocking, and keeps the end of what came through it."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.is_open = True
        self._tail = b""

    def read(self) -> None:
        """Take what is waiting, up to a limit: endless output must not outlast the deadline."""
        if not self.is_open:
            return
        for _ in range(_MAX_READS_AT_ONCE):
            try:
                data = os.read(self.descriptor, _READ_BYTES)
            except BlockingIOError:
                return
            if not data:
                self.is_open = False
                return
            self._tail = (self._tail + data)[-TAIL_BYTES:]

    @property
    def text(self) -> str:
        return self._tail.decode(errors="replace")
