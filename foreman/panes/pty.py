"""A pane on a pty of our own. It ends with this process."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pexpect

from foreman.agy import environment
from foreman.antigravity_native.screen import Screen, only_spinner_moved
from foreman.errors import ForemanError
from foreman.panes.base import Identity, PaneSpec, bracketed, exited
from foreman.system.marks import Census, Leftovers
from foreman.system.spawning import orphan_adopter
from foreman.system.waiting import ready

if TYPE_CHECKING:
    from foreman.panes.terminal import Terminal
    from foreman.system.processes import Tree

# Wide, so that neither the footer nor the turn separator is ever squeezed.
COLUMNS, ROWS = 200, 60
_WRITE_SECONDS = 10
_one_fork = threading.Lock()


class PtyPane:
    attended = False

    def __init__(self, spec: PaneSpec) -> None:
        self.gone: ForemanError | None = None
        variables = environment.for_worker(
            spec.launch_id, spec.passed, spec.variables, inherit_auth=spec.inherit_auth
        )
        variables["TERM"] = "xterm-256color"
        self._before = Census.now()
        try:
            with _one_fork:
                self._child = pexpect.spawn(
                    spec.argv[0],
                    spec.argv[1:],
                    cwd=spec.cwd,
                    env=variables,
                    echo=False,
                    dimensions=(ROWS, COLUMNS),
                    preexec_fn=orphan_adopter(),
                )
                os.set_inheritable(self._child.child_fd, False)
        except BlockingIOError:
            raise
        except (OSError, pexpect.ExceptionPexpect) as error:
            raise ForemanError("agy_failed", f"Can't start agy on a pty: {error}.") from None
        self._process = self._child.ptyproc  # type: ignore[attr-defined]
        self._process.delayafterclose = 0
        self._pid: int = self._process.pid
        self._descriptor = self._child.child_fd
        os.set_blocking(self._descriptor, False)
        self._launch_id = spec.launch_id
        self._ended_at = math.inf
        self._hung_up = False
        self._shown = Screen((), finished=False)

    @cached_property
    def _terminal(self) -> Terminal:
        from foreman.panes.terminal import Terminal  # pyte loads while agy starts

        return Terminal(COLUMNS, ROWS)

    @cached_property
    def _tree(self) -> Tree:
        from foreman.system.processes import Tree

        return Tree(self._launch_id, self._pid, before=self._before)

    @property
    def record(self) -> dict[str, Any]:
        return {"kind": "pty", "pid": self._pid}

    def screen(self) -> Screen:
        alive = self._child.isalive()
        self._drain()
        self._shown = self._terminal.screen()
        if not alive:
            self._ended_at = min(self._ended_at, time.time())
            signal = self._child.signalstatus
            how = f"signal {signal}" if signal else f"status {self._child.exitstatus}"
            self.gone = exited(f"ended with {how}", self._shown)
        return self._shown

    def _drain(self) -> None:
        for _ in range(16):  # endless output must not keep us from the deadline
            try:
                data = os.read(self._descriptor, 65536)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if not data:
                self._hung_up = True
                return
            self._terminal.feed(data)

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        deadline = time.monotonic() + timeout
        while not self._hung_up:
            left = deadline - time.monotonic()
            woken = ready([self._descriptor, *wake], left)
            if woken != {self._descriptor}:
                return woken - {self._descriptor}
            self._drain()
            now = self._terminal.screen()
            settled = now.finished and not self._shown.finished
            if left <= 0 or settled or not only_spinner_moved(self._shown, now):
                return set()
        # The exit follows the hang-up within moments.
        return ready(wake, min(timeout, 0.01) if self.gone is None else timeout)

    def paste(self, text: str) -> None:
        self._write(bracketed(text).encode())

    def enter(self) -> None:
        self._write(b"\r")

    def _write(self, data: bytes) -> None:
        """Write while reading. pexpect's own send deadlocks on a child that echoes."""
        deadline = time.monotonic() + _WRITE_SECONDS
        while data and not self._hung_up and (left := deadline - time.monotonic()) > 0:
            try:
                data = data[os.write(self._descriptor, data) :]
            except BlockingIOError:
                ready([self._descriptor], left, writers=[self._descriptor])
                self._drain()
            except OSError:
                self._hung_up = True

    def identity(self) -> Identity:
        from foreman.system.processes import describe

        return Identity(describe(self._pid))

    def show(self, state: str) -> None:
        """Do nothing, since nobody watches a pty."""

    def survey(self) -> None:
        self._tree.members()

    def close(self, conversation: str | None = None) -> Leftovers:
        self._tree.last_seen(self._ended_at)
        leftovers = self._tree.end(hang_up=self._process.fileobj.close)
        with suppress(pexpect.ExceptionPexpect):
            self._child.close()
        return leftovers
