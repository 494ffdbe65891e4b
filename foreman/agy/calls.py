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
from foreman.system.spawning import Child
from foreman.system.waiting import poll

_CHECK_EVERY = 0.1
_START_SECONDS = 2.0


class Output(NamedTuple):
    exit_status: int | None
    stdout: str
    stderr: str

    @property
    def failure(self) -> ForemanError:
        said = f"{self.stderr}\n{self.stdout}"
        detail = f'agy exited with status {self.exit_status}: "{notices.quoted(said)}"'
        error = notices.recognise(said) or ForemanError("agy_failed", detail)
        return environment.explain_sign_out(error)


def read_output(folder: Path, limit: int, exit_status: int | None = None) -> Output:
    def read(name: str) -> str:
        try:
            with open(folder / name, "rb") as stream:
                size = min(limit, os.fstat(stream.fileno()).st_size)
                return stream.read(size).decode(errors="replace")
        except FileNotFoundError:
            return ""

    return Output(exit_status, read("stdout"), read("stderr"))


def discard_output(folder: Path) -> None:
    """Delete what agy printed. Signed out, it prints a login link, which must not stay on disk."""
    for name in ("stdout", "stderr"):
        (folder / name).unlink(missing_ok=True)


class AgyProcess:
    """One agy process. It writes to files, so a child that keeps them open delays nothing."""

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
        self.exit_status: int | None = None  # set by `end`, if agy left by itself
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            fcntl.flock(stdout, fcntl.LOCK_EX)  # agy inherits it: see `end_abandoned`
            try:
                self.child = Child(
                    argv,
                    folder.name,
                    cwd=cwd,
                    variables=variables,
                    stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                )
            except BlockingIOError:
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
        while not self.child.has_exited and (left := deadline - time.monotonic()) > 0:
            if self.child.wait(min(left, _CHECK_EVERY), wake):
                break
            self._check_output()
        return self.child.has_exited

    def _check_output(self) -> None:
        for name in ("stdout", "stderr"):
            if (self._folder / name).stat().st_size > self._limit:
                detail = f"agy printed more than {self._limit // 2**20} MB."
                raise ForemanError("output_too_large", detail)
        start = read_output(self._folder, 2048)
        asks = notices.SIGN_IN_PROMPT
        if asks in start.stderr or start.stdout.startswith(asks):
            error = ForemanError("not_signed_in", "agy asks for a sign-in.")
            raise environment.explain_sign_out(error)

    def end(self) -> Leftovers:
        """End whatever is still running."""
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
    from foreman.system.processes import Tree

    leftovers = Leftovers()
    for _look in poll(_START_SECONDS):
        leftovers = Tree(folder.name, session, last_seen).end()
        if leftovers.left or not is_locked(folder / "stdout"):
            break
    return leftovers
