"""Finding and ending every process that one launch or check started, and no other."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from foreman.system.lazy import psutil
from foreman.system.marks import MARK_VARIABLE, Leftovers, PidSnapshot
from foreman.system.text import one_line
from foreman.system.waiting import wait_until

_EXIT_WAIT_SECONDS = 1.0
_EXIT_POLL_SECONDS = 0.004
_SIGNAL_ROUNDS = 5  # a dying process may still start another
_PID_REUSE_SECONDS = 30.0  # no system hands the same pid out twice this quickly
_MAX_COMMAND_LENGTH = 60
# People attach their own sessions to these, whoever started them.
_MULTIPLEXER_SERVER = r"tmux: server|SCREEN\b|(?:zellij --|herdr )server\b"


class Process(NamedTuple):
    """What a running process looked like at one moment."""

    pid: int
    started: float
    argv: list[str]
    cwd: str
    variables: Mapping[str, str]

    @property
    def mark(self) -> str | None:
        """The mark of the launch or check that started it, if any."""
        return self.variables.get(MARK_VARIABLE)


def describe(pid: int) -> Process | None:
    """Return a process's details, or None if it is gone or may not be read."""
    try:
        process = psutil.Process(pid)
        return Process(
            pid=pid,
            started=process.create_time(),
            argv=process.cmdline(),
            cwd=process.cwd(),
            variables=process.environ(),
        )
    except (psutil.Error, OSError):
        return None


def open_files(pid: int) -> list[str]:
    """Return the paths of the files that a process has open."""
    try:
        return [file.path for file in psutil.Process(pid).open_files()]
    except psutil.Error:
        return []


def pid_and_descendants(pid: int) -> set[int]:
    """Return a pid with those of all its descendants, or nothing if the process is gone."""
    try:
        descendants = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return set()
    return {pid} | {process.pid for process in descendants}


class ProcessTree:
    """The processes that carry a mark in their environment, their descendants, and a session.

    The mark, unlike a pid, still proves ownership after a reboot or when pids have been reused.
    The session's id is a pid, so it counts only for what had started when it was last seen.

    Args:
        mark: The value of MARK_VARIABLE in these processes.
        session: The id of the session that the first of them leads.
        last_seen: When the session's leader was last known to be ours. Default: it still is.
        before: The processes that were running before the first one started.
    """

    def __init__(
        self,
        mark: str,
        session: int | None = None,
        last_seen: float = math.inf,
        before: PidSnapshot | None = None,
    ) -> None:
        self._mark = mark
        self._session = session
        self.set_last_seen(last_seen)
        self._known: set[psutil.Process] = set()
        self._spared_names: dict[int, str] = {}
        self._daemon_names: dict[int, str] = {}
        # A scan skips these pids, until enough time has passed for one of them to be reused.
        self._unrelated_pids = {os.getpid()}
        self._unrelated_since = -math.inf
        if before is not None:
            self._unrelated_pids |= before.pids
            self._unrelated_since = before.taken_at

    def set_last_seen(self, moment: float) -> None:
        """Record when the session's leader was last known to be ours."""
        self._session_ours_until = moment + _PID_REUSE_SECONDS
        if moment != math.inf and moment < psutil.boot_time():
            self._session = None

    def members(self) -> list[psutil.Process]:
        """Return the running members. A process stays a member after it has lost its parent."""
        if time.monotonic() - self._unrelated_since > _PID_REUSE_SECONDS:
            self._unrelated_pids = {os.getpid()}
            self._unrelated_since = time.monotonic()

        candidates = set(psutil.pids()) - self._unrelated_pids
        roots: list[psutil.Process] = []
        children: dict[int, list[psutil.Process]] = {}
        for pid in candidates:
            with suppress(psutil.Error, OSError):  # it may end at any of these calls
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
                if process in self._known or self._is_ours(process):
                    roots.append(process)

        related = _with_descendants(roots, children)
        self._unrelated_pids |= candidates - {process.pid for process in related}
        self._known = {process for process in related if _is_running(process)}
        spared = _with_descendants(self._find_spared(), children)
        return list(self._known - spared)

    def end(
        self, spare: Collection[int] = (), hang_up: Callable[[], object] | None = None
    ) -> Leftovers:
        """Terminate the members, then kill them, until none is left.

        Args:
            spare: The pids to leave running.
            hang_up: Called once, after the members have been found and first signalled.
        """
        for attempt in range(_SIGNAL_ROUNDS):
            is_first_attempt = attempt == 0
            targets = [process for process in self.members() if process.pid not in spare]
            self._record_daemons(targets)
            _send_signal(targets, kill=not is_first_attempt)
            if hang_up and is_first_attempt:
                hang_up()
            if not targets:
                break
            _wait_for_exit(targets)
        return Leftovers(
            stopped=tuple(self._daemon_names.values()), left=tuple(self._spared_names.values())
        )

    def _is_ours(self, process: psutil.Process) -> bool:
        in_session = os.getsid(process.pid) == self._session
        if in_session and process.create_time() < self._session_ours_until:
            return True
        return _environment(process).get(MARK_VARIABLE) == self._mark

    def _find_spared(self) -> list[psutil.Process]:
        """Return what we must not end: other jobs, and multiplexers with what runs in them."""
        environments = {process: _environment(process) for process in self._known}
        for process, environment in environments.items():
            if environment.get(MARK_VARIABLE, self._mark) != self._mark:
                self._spared_names[process.pid] = f"another job (pid {process.pid})"
                continue
            with suppress(psutil.Error, OSError):
                if _is_multiplexer(process):
                    self._spared_names[process.pid] = _display_name(process)

        spared_pids = self._spared_names.keys()
        spared = []
        for process, environment in environments.items():
            if process.pid in spared_pids or _multiplexer_pid(environment) in spared_pids:
                spared.append(process)
        return spared

    def _record_daemons(self, processes: list[psutil.Process]) -> None:
        """Note those that left the session. The rest are agy's own helpers, not worth naming."""
        for process in processes:
            if self._has_left_session(process):
                self._daemon_names[process.pid] = _display_name(process)

    def _has_left_session(self, process: psutil.Process) -> bool:
        if self._session is None:
            return False
        try:
            return os.getsid(process.pid) != self._session
        except OSError:
            return False


def _with_descendants(
    roots: list[psutil.Process], children: Mapping[int, list[psutil.Process]]
) -> set[psutil.Process]:
    found = set()
    pending = list(roots)
    while pending:
        process = pending.pop()
        if process not in found:
            found.add(process)
            pending += children.get(process.pid, [])
    return found


def _send_signal(processes: list[psutil.Process], *, kill: bool) -> None:
    for process in processes:
        with suppress(psutil.Error):
            if kill:
                process.kill()
            else:
                process.terminate()


def _wait_for_exit(processes: list[psutil.Process]) -> None:
    def all_have_exited() -> bool:
        return not any(_is_running(process) for process in processes)

    wait_until(all_have_exited, timeout=_EXIT_WAIT_SECONDS, longest_pause=_EXIT_POLL_SECONDS)


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _environment(process: psutil.Process) -> Mapping[str, str]:
    try:
        return process.environ()
    except (psutil.Error, OSError):
        return {}


def _display_name(process: psutil.Process) -> str:
    try:
        command = " ".join(process.cmdline()) or process.name()
    except psutil.Error:
        return f"pid {process.pid}"
    return f"{one_line(command, _MAX_COMMAND_LENGTH)} (pid {process.pid})"


def _is_multiplexer(process: psutil.Process) -> bool:
    """Return whether this is the server of tmux, screen, zellij or Herdr."""
    name = process.name()
    argv = process.cmdline()
    # On macOS a tmux server keeps its client's name; unlike a client, it has no terminal.
    if name == "tmux" and process.terminal() is None and os.getsid(process.pid) != process.ppid():
        return True
    program = " ".join(argv[:1])
    name_and_subcommand = " ".join([name, *argv[1:2]])
    titles = (name, program, name_and_subcommand)
    return any(re.match(_MULTIPLEXER_SERVER, title) for title in titles)


def _multiplexer_pid(environment: Mapping[str, str]) -> int | None:
    """Return the pid of the tmux or screen in whose session a process was started."""
    tmux = re.search(r",(\d+),\d+$", environment.get("TMUX", ""))
    if tmux:
        return int(tmux[1])
    screen = re.match(r"(\d+)\.", environment.get("STY", ""))
    if screen:
        return int(screen[1])
    return None
