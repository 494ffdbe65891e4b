"""Finding and ending every process of one launch."""

import math
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

import psutil

from foreman.agy import environment
from foreman.waiting import looks

_TERMINATE_GRACE = 1.0
_PIDS_STAY_UNIQUE = 30.0  # no system hands the same pid out twice this quickly


class Process(NamedTuple):
    pid: int
    started: float
    argv: list[str]
    cwd: str
    launch_id: str | None
    auth_overrides: list[str]


def describe(pid: int) -> Process | None:
    try:
        process = psutil.Process(pid)
        variables = process.environ()
        return Process(
            pid,
            process.create_time(),
            process.cmdline(),
            process.cwd(),
            variables.get(environment.LAUNCH_VARIABLE),
            environment.overrides_in(variables),
        )
    except (psutil.Error, OSError):
        return None


def open_files(pid: int) -> list[str]:
    try:
        return [file.path for file in psutil.Process(pid).open_files()]
    except psutil.Error:
        return []


def family(pid: int) -> set[int]:
    try:
        return {pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))}
    except psutil.Error:
        return set()


def _running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class Tree:
    """The processes that carry a launch's id, their descendants, and agy's own session.

    The id, unlike a pid, still proves ownership after a reboot or when pids have been reused.
    The session's number is a pid, so it vouches only for what began by the time agy was last seen.
    """

    def __init__(
        self, launch_id: str, session: int | None = None, last_seen: float = math.inf
    ) -> None:
        self._launch_id = launch_id
        self._session = session if last_seen > psutil.boot_time() else None
        self._session_ours_until = last_seen + _PIDS_STAY_UNIQUE
        self._bystanders: set[int] = set()
        self._surveyed = 0.0

    def members(self) -> list[psutil.Process]:
        """A second look soon after the first reads only the processes that are new."""
        if time.monotonic() - self._surveyed > _PIDS_STAY_UNIQUE:
            self._bystanders, self._surveyed = {os.getpid()}, time.monotonic()
        found: list[psutil.Process] = []
        children: dict[int, list[psutil.Process]] = {}
        candidates = set(psutil.pids()) - self._bystanders
        for pid in candidates:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if self._is_marked(process):
                    found.append(process)
                else:
                    children.setdefault(process.ppid(), []).append(process)
        for process in found:
            found += children.pop(process.pid, [])
        self._bystanders |= candidates - {process.pid for process in found}
        return list(filter(_running, found))

    def _is_marked(self, process: psutil.Process) -> bool:
        in_session = os.getsid(process.pid) == self._session
        if in_session and process.create_time() < self._session_ours_until:
            return True
        try:
            return process.environ().get(environment.LAUNCH_VARIABLE) == self._launch_id
        except psutil.AccessDenied:
            return False

    def end(self, spare: Collection[int] = (), hang_up: Callable[[], object] | None = None) -> None:
        """Terminate, then kill, until none is left. `hang_up` runs once the tree is known."""
        signal = psutil.Process.terminate
        doomed: list[psutil.Process] = []
        for _ in range(5):  # a dying process may still start another
            doomed = [p for p in {*self.members(), *filter(_running, doomed)} if p.pid not in spare]
            for process in doomed:
                with suppress(psutil.Error):
                    signal(process)
            if hang_up:
                hang_up()
                hang_up = None
            if not doomed:
                return
            for _look in looks(_TERMINATE_GRACE, longest_pause=0.004):
                if not any(map(_running, doomed)):
                    break
            signal = psutil.Process.kill
