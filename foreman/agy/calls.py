"""Running agy without a terminal, bounded in time and output."""

import fcntl
import math
import os
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.agy import environment
from foreman.antigravity_native import notices
from foreman.errors import ForemanError
from foreman.files import is_locked
from foreman.system.marks import Leftovers
from foreman.system.processes import ProcessTree
from foreman.system.spawning import Child
from foreman.system.waiting import poll

_OUTPUT_FILES = ("stdout", "stderr")
_OUTPUT_CHECK_SECONDS = 0.1
_SIGN_IN_PROMPT_WITHIN = 2048  # bytes from the start of the output
_START_SECONDS = 2.0  # how long a process may take to show its launch id
_MEGABYTE = 1024 * 1024


class Output(NamedTuple):
    """What an agy process printed. `exit_status` is None unless it exited by itself."""

    exit_status: int | None
    stdout: str
    stderr: str

    @property
    def failure(self) -> ForemanError:
        """The error to raise if the call did not do its job."""
        text = f"{self.stderr}\n{self.stdout}"
        error = notices.recognise(text)
        if error is None:
            detail = f'agy exited with status {self.exit_status}: "{notices.quoted(text)}"'
            error = ForemanError("agy_failed", detail)
        return environment.explain_sign_out(error)


def read_output(folder: Path, limit: int, exit_status: int | None = None) -> Output:
    """Read what agy has printed so far, up to `limit` bytes of each stream."""
    return Output(
        exit_status=exit_status,
        stdout=_read_start(folder / "stdout", limit),
        stderr=_read_start(folder / "stderr", limit),
    )


def _read_start(path: Path, limit: int) -> str:
    try:
        with open(path, "rb") as stream:
            size = min(limit, os.fstat(stream.fileno()).st_size)
            return stream.read(size).decode(errors="replace")
    except FileNotFoundError:
        return ""


def discard_output(folder: Path) -> None:
    """Delete what agy printed. Signed out, it prints a login link, which must not stay on disk."""
    for name in _OUTPUT_FILES:
        (folder / name).unlink(missing_ok=True)


class AgyProcess:
    """One agy process. It writes to files, so a child that keeps them open delays nothing.

    Args:
        argv: The command line.
        folder: Where its output goes. The folder's name is the launch id.
        cwd: Where it runs.
        variables: Its whole environment.
        limit: The most bytes that it may print on each stream.
        piped: Give it a pipe as stdin, for `send`.
    """

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        cwd: str | Path,
        variables: Mapping[str, str],
        *,
        limit: int,
        piped: bool = False,
    ) -> None:
        self._folder = folder
        self._limit = limit
        self._leftovers: Leftovers | None = None
        self.exit_status: int | None = None  # set by `end`, if agy exited by itself
        stdin = subprocess.PIPE if piped else subprocess.DEVNULL
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            fcntl.flock(stdout, fcntl.LOCK_EX)  # agy inherits it: see `end_abandoned`
            try:
                self.child = Child(
                    argv,
                    folder.name,
                    cwd=cwd,
                    variables=variables,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                )
            except BlockingIOError:  # the system is out of processes; agy is not missing
                raise
            except OSError as error:
                raise ForemanError("agy_missing", f"Can't start {argv[0]}: {error}.") from None

    def send(self, prompt: str) -> None:
        """Write the prompt. It is smaller than a pipe's buffer, so this never blocks."""
        assert self.child.process.stdin
        with suppress(BrokenPipeError), self.child.process.stdin as stdin:
            stdin.write(prompt.encode())

    def wait(self, deadline: float, wake: Iterable[int] = ()) -> bool:
        """Block until agy exits (True), or until woken or the deadline (False)."""
        while not self.child.has_exited:
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                break
            was_woken = self.child.wait(min(seconds_left, _OUTPUT_CHECK_SECONDS), wake)
            if was_woken:
                break
            self._check_output_size()
            self._check_signed_in()
        return self.child.has_exited

    def _check_output_size(self) -> None:
        for name in _OUTPUT_FILES:
            if (self._folder / name).stat().st_size > self._limit:
                detail = f"agy printed more than {self._limit // _MEGABYTE} MB."
                raise ForemanError("output_too_large", detail)

    def _check_signed_in(self) -> None:
        output = read_output(self._folder, _SIGN_IN_PROMPT_WITHIN)
        prompt = notices.SIGN_IN_PROMPT
        if prompt in output.stderr or output.stdout.startswith(prompt):
            error = ForemanError("not_signed_in", "agy asks for a sign-in.")
            raise environment.explain_sign_out(error)

    def end(self) -> Leftovers:
        """End whatever is still running. A second call returns the same result."""
        if self._leftovers is None:
            self.exit_status = self.child.process.poll()
            self._leftovers = self.child.end()
            if self.child.process.stdin:
                self.child.process.stdin.close()
        return self._leftovers


def end_abandoned(
    folder: Path, session: int | None = None, last_seen: float = math.inf
) -> Leftovers:
    """End the processes of a launch whose owner died.

    One that is still being started shows no launch id, but already holds the lock on stdout.
    """
    leftovers = Leftovers()
    for _ in poll(_START_SECONDS):
        leftovers = ProcessTree(folder.name, session, last_seen).end()
        if leftovers.left or not is_locked(folder / "stdout"):
            break
    return leftovers
