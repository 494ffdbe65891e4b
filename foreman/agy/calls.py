"""Running agy without a terminal, bounded in time and output."""

import fcntl
import math
import os
import subprocess
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from foreman.agy import environment
from foreman.antigravity_native import notices
from foreman.errors import ForemanError
from foreman.files import is_locked
from foreman.waiting import CancelToken, looks, ready

if TYPE_CHECKING:
    from foreman.agy.processes import Tree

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
        return notices.recognise(said) or ForemanError("agy_failed", detail)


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
    """A signed-out agy prints a login link, which must not stay on disk."""
    for name in ("stdout", "stderr"):
        (folder / name).unlink(missing_ok=True)


class Call:
    """One agy process. It writes to files, so a child that keeps them open delays nothing."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        cwd: str | Path,
        *,
        limit: int,
        piped: bool = False,
        inherit_auth: bool = False,
    ) -> None:
        self._folder = folder
        self._limit = limit
        self._ended = False
        self._exited = CancelToken()
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            fcntl.flock(stdout, fcntl.LOCK_EX)  # agy inherits it: see `end_abandoned`
            try:
                self._process = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env=environment.for_child(folder.name, inherit_auth=inherit_auth),
                    stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise ForemanError("agy_missing", f"Can't start {argv[0]}: {error}.") from None
        self.pid = self._process.pid
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        self._process.wait()
        self._exited.cancel()

    def survey(self) -> None:
        """Meet the machine's other processes while agy works, so that ending it is quick."""
        self._tree.members()

    @cached_property
    def _tree(self) -> "Tree":
        from foreman.agy.processes import Tree

        return Tree(self._folder.name, session=self.pid)

    def send(self, prompt: str) -> None:
        """The prompt is smaller than a pipe's buffer, so this never blocks."""
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as stdin:
            stdin.write(prompt.encode())

    def wait(self, deadline: float, wake: Iterable[int] = ()) -> bool:
        """True once agy has exited; False when woken or at the deadline."""
        while not self._exited.cancelled and (left := deadline - time.monotonic()) > 0:
            if ready([self._exited.fileno(), *wake], min(left, _CHECK_EVERY)):
                break
            self._check_output()
        return self._exited.cancelled

    def _check_output(self) -> None:
        for name in ("stdout", "stderr"):
            if (self._folder / name).stat().st_size > self._limit:
                detail = f"agy printed more than {self._limit // 2**20} MB."
                raise ForemanError("output_too_large", detail)
        start = read_output(self._folder, 2048)
        if notices.SIGN_IN_PROMPT in start.stderr or start.stdout.startswith(
            notices.SIGN_IN_PROMPT
        ):
            raise ForemanError("not_signed_in", "agy asks for a sign-in.")

    def end(self) -> int | None:
        """End whatever is still running. Gives agy's exit status, if it left by itself."""
        status = self._process.returncode
        if not self._ended:
            self._ended = True
            self._tree.end()
            if self._process.stdin:
                self._process.stdin.close()
            self._exited.wait(5)
        return status


def end_abandoned(folder: Path, session: int | None = None, last_seen: float = math.inf) -> None:
    """End the processes of a launch whose owner died.

    One that is still being started shows no launch id, but already holds the lock on stdout.
    """
    from foreman.agy.processes import Tree

    for _look in looks(_START_SECONDS):
        Tree(folder.name, session, last_seen).end()
        if not is_locked(folder / "stdout"):
            return
