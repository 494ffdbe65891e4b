"""A pane on a pty of our own. It ends with this process."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from foreman.agy import environment
from foreman.antigravity_native.screen import Screen, only_spinner_moved
from foreman.errors import ForemanError
from foreman.panes.base import Identity, PaneSpec, bracketed_paste, exit_error
from foreman.panes.terminal import Terminal
from foreman.system import lazy, processes
from foreman.system.lazy import pexpect
from foreman.system.marks import Leftovers, PidSnapshot
from foreman.system.spawning import orphan_adopter
from foreman.system.waiting import ready

# Wide, so that neither the footer nor the turn separator is ever squeezed.
COLUMNS = 200
ROWS = 60
_WRITE_SECONDS = 10
_EXIT_POLL_SECONDS = 0.01
_READ_BYTES = 65536
_MAX_READS_AT_ONCE = 16  # endless output must not keep us from the deadline
_spawn_lock = threading.Lock()


class PtyPane:
    """A `Pane` that starts agy as our own child, and emulates the terminal."""

    attended = False

    def __init__(self, spec: PaneSpec) -> None:
        self.gone: ForemanError | None = None
        variables = environment.for_worker(
            spec.launch_id, spec.passed, spec.variables, inherit_auth=spec.inherit_auth
        )
        variables["TERM"] = "xterm-256color"
        already_running = PidSnapshot.take()
        self._child = _spawn(spec, variables)
        lazy.preload("pyte", "psutil")  # both are needed as soon as agy has drawn its screen
        self._process = self._child.ptyproc  # type: ignore[attr-defined]
        self._process.delayafterclose = 0
        self._pid: int = self._process.pid
        self._descriptor = self._child.child_fd
        os.set_blocking(self._descriptor, False)
        self._tree = processes.ProcessTree(
            spec.launch_id, session=self._pid, before=already_running
        )
        self._ended_at = math.inf
        self._hung_up = False
        self._shown = Screen((), finished=False)

    @cached_property
    def _terminal(self) -> Terminal:
        # Created on first use, so that agy's start does not wait for pyte.
        return Terminal(COLUMNS, ROWS)

    @property
    def record(self) -> dict[str, Any]:
        return {"kind": "pty", "pid": self._pid}

    def screen(self) -> Screen:
        is_alive = self._child.isalive()  # asked first, so that its last output is read too
        self._read_output()
        self._shown = self._terminal.screen()
        if not is_alive:
            self._ended_at = min(self._ended_at, time.time())
            self.gone = exit_error(self._describe_exit(), self._shown)
        return self._shown

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        deadline = time.monotonic() + timeout
        while not self._hung_up:
            left = deadline - time.monotonic()
            readable = ready([self._descriptor, *wake], left)
            if readable != {self._descriptor}:  # timed out, or woken
                return readable - {self._descriptor}
            self._read_output()
            if self._has_screen_changed() or left <= 0:
                return set()
        if self.gone is None:  # the exit follows the hang-up within moments
            timeout = min(timeout, _EXIT_POLL_SECONDS)
        return ready(wake, timeout)

    def paste(self, text: str) -> None:
        self._write(bracketed_paste(text).encode())

    def enter(self) -> None:
        self._write(b"\r")

    def identity(self) -> Identity:
        return Identity(processes.describe(self._pid))

    def show(self, state: str) -> None:
        """Do nothing, since nobody watches a pty."""

    def track_descendants(self) -> None:
        self._tree.members()

    def close(self, conversation: str | None = None) -> Leftovers:
        self._tree.set_last_seen(self._ended_at)
        leftovers = self._tree.end(hang_up=self._process.fileobj.close)
        with suppress(pexpect.ExceptionPexpect):
            self._child.close()
        return leftovers

    def _describe_exit(self) -> str:
        if self._child.signalstatus:
            return f"ended with signal {self._child.signalstatus}"
        return f"ended with status {self._child.exitstatus}"

    def _has_screen_changed(self) -> bool:
        """Return whether a repaint has finished, or more than a spinner moved, since `screen`."""
        current = self._terminal.screen()
        if current.finished and not self._shown.finished:
            return True
        return not only_spinner_moved(self._shown, current)

    def _read_output(self) -> None:
        """Feed the terminal what agy has written, without blocking."""
        for _ in range(_MAX_READS_AT_ONCE):
            try:
                data = os.read(self._descriptor, _READ_BYTES)
            except BlockingIOError:
                return
            except OSError:  # how Linux reports a hang-up
                data = b""
            if not data:
                self._hung_up = True
                return
            self._terminal.feed(data)

    def _write(self, data: bytes) -> None:
        """Write while reading. pexpect's own send deadlocks on a child that echoes."""
        deadline = time.monotonic() + _WRITE_SECONDS
        while data and not self._hung_up:
            left = deadline - time.monotonic()
            if left <= 0:
                return
            try:
                written = os.write(self._descriptor, data)
            except BlockingIOError:
                ready([self._descriptor], left, writers=[self._descriptor])
                self._read_output()
            except OSError:
                self._hung_up = True
            else:
                data = data[written:]


def _spawn(spec: PaneSpec, variables: dict[str, str]) -> pexpect.spawn[Any]:
    """Start agy on a new pty."""
    spawn = pexpect.spawn  # load pexpect before taking the lock
    try:
        # One at a time, so that no other pane's agy inherits this one's descriptor.
        with _spawn_lock:
            child = spawn(
                spec.argv[0],
                spec.argv[1:],
                cwd=spec.cwd,
                env=variables,
                echo=False,
                dimensions=(ROWS, COLUMNS),
                preexec_fn=orphan_adopter(),
            )
            os.set_inheritable(child.child_fd, False)
    except BlockingIOError:
        raise  # the system is out of processes, which has an error code of its own
    except (OSError, pexpect.ExceptionPexpect) as error:
        raise ForemanError("agy_failed", f"Can't start agy on a pty: {error}.") from None
    return child
