"""Running one shell command: a check, a set-up, an install or a notice."""

import math
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from foreman import files
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy, Wrapper
from foreman.errors import cancellation
from foreman.model.details import CheckOutcome
from foreman.system.spawning import Child
from foreman.system.waiting import CancelToken, poll, ready

TAIL_BYTES = 8192
_SURVEY_EVERY = 1.0
_KILLED = 137  # as a shell reports SIGKILL
# It reports the command's status and stays, so that a daemon is still found as its descendant.
_KEEPER = 'exec 3>&2 2>&1; "$@" 3>&-; echo $? >&3; read done <&3'
# These make a program load code, perhaps the worker's, so they are set only once it is confined.
_LOADS_CODE = re.compile(r"(?:LD|DYLD)_\w+|GCONV_PATH|BASH_ENV")


class Site(NamedTuple):
    """Where a command runs, and with which rights."""

    cwd: str
    variables: Mapping[str, str]
    mechanism: Mechanism = UNCONFINED
    policy: Policy = Policy()


def _say_nothing(command: str) -> None:
    pass


class Runner(NamedTuple):
    """Runs commands within a time limit, and ends whatever they started."""

    mark: str
    seconds: float
    wake: list[int]
    is_cancelled: Callable[[], bool]
    announce: Callable[[str], object] = _say_nothing

    @classmethod
    def stopped_by(
        cls,
        cancel: CancelToken,
        mark: str,
        seconds: float,
        announce: Callable[[str], object] = _say_nothing,
    ) -> "Runner":
        return cls(mark, seconds, [cancel.fileno()], lambda: cancel.cancelled, announce)

    def quiet(self) -> "Runner":
        return self._replace(announce=_say_nothing)

    def run(self, command: str, site: Site, stdin: IO[bytes] | None = None) -> CheckOutcome:
        """Return the command's exit status and the end of its output."""
        self.announce(command)
        began = time.monotonic()
        ours, theirs = socket.socketpair()
        with ours, theirs, site.mechanism.confine(site.policy, site.cwd) as wrapper:
            child = self._start(command, site, wrapper, stdin, theirs)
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

    def wait_for(self, event: CancelToken, seconds: float) -> None:
        """Block until an event is set or the time is up, unless the work is cancelled first."""
        deadline = time.monotonic() + seconds
        while not event.cancelled and time.monotonic() < deadline:
            ready([event.fileno(), *self.wake], deadline - time.monotonic())
            if self.is_cancelled():
                raise cancellation()

    def lock(self, folder: Path) -> files.Lock:
        """Wait for a lock that another job may hold. A blocking flock could not be cancelled."""
        for _look in poll(math.inf, longest_pause=0.05):
            lock = files.Lock.attempt(folder)
            if lock:
                return lock
            if self.is_cancelled():
                break
        raise cancellation()

    def _start(
        self,
        command: str,
        site: Site,
        wrapper: Wrapper,
        stdin: IO[bytes] | None,
        status_socket: socket.socket,
    ) -> Child:
        variables = {**site.variables, **wrapper.variables}
        shell = ["/bin/sh", "-c", command]
        late = [f"{name}={variables.pop(name)}" for name in _loader_variables(variables)]
        if late:
            shell = ["/usr/bin/env", *late, *shell]
        return Child(
            ["/bin/sh", "-c", _KEEPER, "sh", *wrapper.argv, *shell],
            self.mark,
            cwd=site.cwd,
            variables=variables,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=status_socket.fileno(),
            before_exec=wrapper.before_exec,
        )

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
                status = keeper.recv(16)
                return int(status) if status else _KILLED
            if time.monotonic() - surveyed > _SURVEY_EVERY:
                surveyed = time.monotonic()
                child.survey()
        return child.process.poll()


def _loader_variables(variables: Mapping[str, str]) -> list[str]:
    return [name for name in variables if _LOADS_CODE.fullmatch(name)]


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
