"""Finding and ending every process that one launch or check started, and no other."""

import math
import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

from foreman.system.marks import MARK_VARIABLE, Census, Leftovers
from foreman.system.text import one_line
from foreman.system.waiting import poll

_TERMINATE_GRACE = 1.0
_PIDS_STAY_UNIQUE = 30.0  # no system hands the same pid out twice this quickly
# People attach their own sessions to these, whoever started them.
_MULTIPLEXER_SERVER = re.compile(r"tmux: server|SCREEN\b|(?:zellij --|herdr )server\b")


class Process(NamedTuple):
    pid: int
    started: float
    argv: list[str]
    cwd: str
    variables: Mapping[str, str]

    @property
    def mark(self) -> str | None:
        return self.variables.get(MARK_VARIABLE)


def describe(pid: int) -> Process | None:
    try:
        process = psutil.Process(pid)
        return Process(
            pid, process.create_time(), process.cmdline(), process.cwd(), process.environ()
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


def _variables(process: psutil.Process) -> Mapping[str, str]:
    try:
        return process.environ()
    except (psutil.Error, OSError):
        return {}


def _name(process: psutil.Process) -> str:
    try:
        return f"{one_line(' '.join(process.cmdline()) or process.name(), 60)} (pid {process.pid})"
    except psutil.Error:
        return f"pid {process.pid}"


def _is_multiplexer(process: psutil.Process) -> bool:
    name, arguments = process.name(), process.cmdline()
    # On macOS a tmux server keeps its client's name; unlike a client, it has no terminal.
    if name == "tmux" and process.terminal() is None and os.getsid(process.pid) != process.ppid():
        return True
    spellings = (name, " ".join(arguments[:1]), " ".join([name, *arguments[1:2]]))
    return any(map(_MULTIPLEXER_SERVER.match, spellings))


def _server_of(variables: Mapping[str, str]) -> int | None:
    """The pid of the tmux or screen in whose session a process was started."""
    tmux = re.search(r",(\d+),\d+$", variables.get("TMUX", ""))
    found = tmux or re.match(r"(\d+)\.", variables.get("STY", ""))
    return int(found[1]) if found else None


class Tree:
    """The processes that carry a mark in their environment, their descendants, and a session.

    The mark, unlike a pid, still proves ownership after a reboot or when pids have been reused.
    The session's number is a pid, so it vouches only for what began by the time it was last seen.
    """

    def __init__(
        self,
        mark: str,
        session: int | None = None,
        last_seen: float = math.inf,
        before: Census | None = None,
    ) -> None:
        self._mark = mark
        self._session = session
        self.last_seen(last_seen)
        self._bystanders = {os.getpid(), *(before.pids if before else ())}
        self._known: set[psutil.Process] = set()
        self._spared: dict[int, str] = {}
        self._strays: dict[int, str] = {}
        self._surveyed = before.taken if before else -math.inf

    def last_seen(self, moment: float) -> None:
        """Say when the session's leader was last known to be ours."""
        self._session_ours_until = moment + _PIDS_STAY_UNIQUE
        if moment != math.inf and moment < psutil.boot_time():
            self._session = None

    def members(self) -> list[psutil.Process]:
        """Find them. One that was found before stays found, though it has lost its parent."""
        if time.monotonic() - self._surveyed > _PIDS_STAY_UNIQUE:
            self._bystanders, self._surveyed = {os.getpid()}, time.monotonic()
        candidates = set(psutil.pids()) - self._bystanders
        found: list[psutil.Process] = []
        children: dict[int, list[psutil.Process]] = {}
        for pid in candidates:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if process in self._known or self._is_marked(process):
                    found.append(process)
        related = _with_descendants(found, children)
        self._bystanders |= candidates - {process.pid for process in related}
        self._known = set(filter(_running, related))
        return list(self._known - _with_descendants(self._not_ours_to_end(), children))

    def _is_marked(self, process: psutil.Process) -> bool:
        in_session = os.getsid(process.pid) == self._session
        if in_session and process.create_time() < self._session_ours_until:
            return True
        return _variables(process).get(MARK_VARIABLE) == self._mark

    def _not_ours_to_end(self) -> list[psutil.Process]:
        """Multiplexer servers with what was started in them, and other jobs."""
        variables = {process: _variables(process) for process in self._known}
        for process, its_own in variables.items():
            with suppress(psutil.Error, OSError):
                if its_own.get(MARK_VARIABLE, self._mark) != self._mark:
                    self._spared[process.pid] = f"another job (pid {process.pid})"
                elif _is_multiplexer(process):
                    self._spared[process.pid] = _name(process)
        return [
            process
            for process, its_own in variables.items()
            if process.pid in self._spared or _server_of(its_own) in self._spared
        ]

    def end(
        self, spare: Collection[int] = (), hang_up: Callable[[], object] | None = None
    ) -> Leftovers:
        """Terminate, then kill, until none is left. `hang_up` runs once the tree is known."""
        signal = psutil.Process.terminate
        for _ in range(5):  # a dying process may still start another
            doomed = [process for process in self.members() if process.pid not in spare]
            self._strays |= {one.pid: _name(one) for one in doomed if self._has_strayed(one)}
            for process in doomed:
                with suppress(psutil.Error):
                    signal(process)
            if hang_up:
                hang_up()
                hang_up = None
            if not doomed:
                break
            for _look in poll(_TERMINATE_GRACE, longest_pause=0.004):
                if not any(map(_running, doomed)):
                    break
            signal = psutil.Process.kill
        return Leftovers(tuple(self._strays.values()), tuple(self._spared.values()))

    def _has_strayed(self, process: psutil.Process) -> bool:
        """Whether it left the session, as a daemon does. agy's own helpers are not worth naming."""
        with suppress(OSError):
            return self._session is not None and os.getsid(process.pid) != self._session
        return False


def _with_descendants(
    roots: list[psutil.Process], children: Mapping[int, list[psutil.Process]]
) -> set[psutil.Process]:
    found, queue = set(), list(roots)
    while queue:
        if (process := queue.pop()) not in found:
            found.add(process)
            queue += children.get(process.pid, [])
    return found
