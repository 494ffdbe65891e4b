"""A pane in a Herdr tab. Herdr's own agent status is never used: it calls dialogs idle."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from foreman import tiers
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.screen import Screen, only_spinner_moved, read_screen
from foreman.errors import ForemanError
from foreman.panes import herdr_shell, herdr_socket, saved
from foreman.panes.base import Identity, PaneSpec, bracketed_paste, exit_error
from foreman.panes.herdr_socket import SESSION, RefusedError
from foreman.system import processes
from foreman.system.marks import Leftovers
from foreman.system.waiting import poll, ready

# Herdr has no event for new output, so the screen is polled: often after a change, then less so.
_MIN_PAUSE = 0.005
_MAX_PAUSE_WHILE_ACTIVE = 0.025
_MAX_PAUSE_WHILE_QUIET = 0.2
_QUIET_AFTER_SECONDS = 2

_SHELL_START_SECONDS = 15
_AGY_START_SECONDS = 20
_OUTAGE_SECONDS = 5  # a live handoff keeps the panes but drops connections
_MAX_ROLE_LENGTH = 18


class _Foreground(NamedTuple):
    """A pane's shell, and Herdr's entries for its foreground processes, their leader first."""

    shell_pid: int | None
    entries: list[dict[str, Any]]


class HerdrPane:
    """A `Pane` in Herdr. The constructor takes the fields of `record`; see `open` and `attach`."""

    attended = True

    def __init__(
        self,
        socket: str,
        pane_id: str,
        terminal_id: str,
        launch_id: str = "",
        name: str = "",
        model: str = "",
    ) -> None:
        self.gone: ForemanError | None = None
        self._socket = socket
        self._pane_id = pane_id
        self._terminal_id = terminal_id
        self._launch_id = launch_id
        self._name = name
        self._model = model
        self._tree = processes.ProcessTree(launch_id)
        self._info: dict[str, Any] = {}  # Herdr's latest description of the pane
        self._shown = Screen((), finished=False)
        self._changed_at = time.monotonic()
        self._failing_since: float | None = None
        self._agy: processes.Process | None = None
        self._start_deadline: float | None = None  # set once we have asked Herdr to start agy

    @classmethod
    def attach(cls, pane_id: str) -> "HerdrPane":
        """Return a pane that something else launched."""
        socket = herdr_socket.socket_path()
        info = herdr_socket.call(socket, "pane.get", pane_id=pane_id)["pane"]
        return cls(socket, pane_id=info["pane_id"], terminal_id=info["terminal_id"])

    @classmethod
    def open(cls, spec: PaneSpec) -> "HerdrPane":
        """Create a tab, and start agy in it."""
        socket = herdr_socket.socket_path()
        herdr_socket.require_integration()
        role = re.sub("[^a-z0-9_-]", "", spec.role)[:_MAX_ROLE_LENGTH]
        name = f"{role}-{spec.launch_id}"
        info = _create_tab(socket, spec, label=name)
        pane = cls(
            socket,
            pane_id=info["pane_id"],
            terminal_id=info["terminal_id"],
            launch_id=spec.launch_id,
            name=name,
            model=spec.model,
        )
        try:
            pane._start_agy(spec.argv[1:])
        except BaseException:
            pane.close()
            raise
        pane.show("starting")
        return pane

    @property
    def record(self) -> dict[str, Any]:
        return {
            "kind": "herdr",
            "socket": self._socket,
            "pane_id": self._pane_id,
            "terminal_id": self._terminal_id,
            "launch_id": self._launch_id,
            "name": self._name,
            "model": self._model,
        }

    def screen(self) -> Screen:
        try:
            self._refresh_info()
            screen = self._read_screen()
            self._check_agy_is_running(screen)
        except ForemanError as error:
            self._record_failure(error)
            return self._shown._replace(finished=False)
        self._failing_since = None
        if not only_spinner_moved(self._shown, screen):
            self._changed_at = time.monotonic()
        # Herdr can drop the hook's session report until it has detected agy.
        has_detected_agy = self._info.get("agent") == "agy"
        self._shown = screen._replace(finished=has_detected_agy)
        return self._shown

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        unchanged_for = time.monotonic() - self._changed_at
        pause = max(unchanged_for / 4, _MIN_PAUSE)
        if unchanged_for < _QUIET_AFTER_SECONDS:
            pause = min(pause, _MAX_PAUSE_WHILE_ACTIVE)
        else:
            pause = min(pause, _MAX_PAUSE_WHILE_QUIET)
        return ready(wake, min(timeout, pause))

    def paste(self, text: str) -> None:
        self._send("pane.send_text", text=bracketed_paste(text))

    def enter(self) -> None:
        self._send("pane.send_keys", keys=["enter"])

    def identity(self) -> Identity:
        try:
            return Identity(self._find_agy(), _conversation_in(self._info))
        except ForemanError:
            return Identity(None, "")

    def show(self, state: str) -> None:
        tokens = {"model": self._model, "assignment": self._launch_id, "state": state}
        with suppress(ForemanError):
            self._refresh_info()
            self._call(
                "pane.report_metadata",
                source="agy-foreman",
                title=f"{self._model} · {state}",
                tokens=tokens,
            )

    def track_descendants(self) -> None:
        self._tree.members()

    def close(self, conversation: str | None = None) -> Leftovers | None:
        try:
            spared = self._close_pane(conversation)
        except ForemanError:
            self._tree.end()
            return None
        return self._tree.end(spare=spared)

    def _call(self, method: str, **params: Any) -> dict[str, Any]:
        return herdr_socket.call(self._socket, method, pane_id=self._pane_id, **params)

    def _start_agy(self, arguments: list[str]) -> None:
        for _ in poll(_SHELL_START_SECONDS, longest_pause=0.1):
            try:
                self._call("agent.start", name=self._name, kind="agy", args=arguments)
            except RefusedError as error:
                # The shell is still reading its rc files, or an earlier start still has the name.
                if error.reason in ("agent_pane_busy", "agent_name_taken"):
                    continue
                raise
            self._start_deadline = time.monotonic() + _AGY_START_SECONDS
            return
        raise ForemanError("herdr_failed", "The new pane's shell never became ready.")

    def _refresh_info(self) -> None:
        """Ask Herdr about the pane, and raise `pane_lost` if it is no longer ours."""
        try:
            info = self._call("pane.get")["pane"]
        except RefusedError as error:
            if error.reason != "pane_not_found":
                raise
            raise ForemanError("pane_lost", "The pane was closed.") from None
        # A pane's id changes on a move and is reused after a restart. Its terminal's is neither.
        if info["terminal_id"] != self._terminal_id:
            raise ForemanError("pane_lost", "The pane holds another terminal: Herdr restarted.")
        self._info = info
        self._pane_id = info["pane_id"]

    def _read_screen(self) -> Screen:
        scroll = self._info.get("scroll") or {}
        if scroll.get("offset_from_bottom"):
            # `visible` follows a person's scrolling; the most recent rows are the live screen.
            lines = scroll.get("viewport_rows")
            reply = self._call("pane.read", format="ansi", source="recent", lines=lines)
        else:
            reply = self._call("pane.read", format="ansi", source="visible")
        return saved.from_rows(reply["read"]["text"])

    def _record_failure(self, error: ForemanError) -> None:
        """Set `gone`, unless Herdr has only been unreachable for a moment."""
        if self._failing_since is None:
            self._failing_since = time.monotonic()
        if error.code != "herdr_failed":
            self.gone = error
        elif time.monotonic() - self._failing_since > _OUTAGE_SECONDS:
            self.gone = ForemanError("pane_lost", error.detail)

    def _foreground(self) -> _Foreground:
        info = self._call("pane.process_info")["process_info"]
        leader_pid = info.get("foreground_process_group_id")
        entries = info.get("foreground_processes") or []
        leader_first = sorted(entries, key=lambda entry: entry["pid"] != leader_pid)
        return _Foreground(info.get("shell_pid"), leader_first)

    def _find_agy(self) -> processes.Process | None:
        """Return the agy that is in the pane's foreground now, if any."""
        for entry in self._foreground().entries:
            argv = entry.get("argv") or []
            if tiers.agy_arguments(argv) is None:
                continue
            process = processes.describe(entry["pid"])
            if process is not None:
                return process
        return None

    def _check_agy_is_running(self, screen: Screen) -> None:
        """Raise `agy_exited` if agy has ended, or has failed to start."""
        if self._agy is None:
            self._agy = self._find_agy()
            if self._agy is not None or self._may_still_start(screen):
                return
        else:
            current = processes.describe(self._agy.pid)
            if current is not None and current.started == self._agy.started:
                return
        raise exit_error("is not running in the pane", screen)

    def _may_still_start(self, screen: Screen) -> bool:
        """Return whether an agy that was never seen running can still be expected."""
        if self._start_deadline is None or time.monotonic() >= self._start_deadline:
            return False
        # It has come and gone if it drew its own screen, which also hides the command line.
        if read_screen(screen).state != "other":
            return False
        _, _, after_command = screen.text.replace("\n", "").partition("/agy.log")
        return "not found" not in after_command and "Error: " not in after_command

    def _send(self, method: str, **params: Any) -> None:
        """Type into the pane. Herdr types into whatever it holds, so check that first."""
        self._refresh_info()
        if not self._is_our_agy_in_foreground():
            raise ForemanError("pane_lost", "agy is no longer in the pane's foreground.")
        try:
            self._call(method, **params)
        except RefusedError:
            raise
        except ForemanError:
            pass  # the reply was lost; the screen and the transcript will say what arrived
        self._changed_at = time.monotonic()

    def _is_our_agy_in_foreground(self) -> bool:
        if self._agy is None:
            return False
        current = self._find_agy()
        return current is not None and current.pid == self._agy.pid

    def _close_pane(self, conversation: str | None) -> set[int]:
        """Close the pane, unless a person has taken it over. Return the pids to leave running."""
        try:
            self._refresh_info()
        except ForemanError as error:
            if error.code != "pane_lost":
                raise
            if conversation:
                self._close_restored_panes(conversation)
            return set()
        foreground = self._foreground()
        if foreground.shell_pid and self._is_taken_over(foreground):
            return processes.pid_and_descendants(foreground.shell_pid)
        self._tree.end(spare=[foreground.shell_pid or 0])
        with suppress(RefusedError):
            self._call("pane.close")
        return set()

    def _is_taken_over(self, foreground: _Foreground) -> bool:
        """Return whether a person is running a program of their own in the pane."""
        if not foreground.entries:
            return False
        leader = processes.describe(foreground.entries[0]["pid"])
        if leader is None or leader.pid == foreground.shell_pid:
            return False
        # Our agy's arguments name the launch's own log file.
        if self._launch_id in " ".join(leader.argv):
            return False
        # Until our agy has been seen, it is the shell's start-up, or an alias that we started.
        is_starting = self._start_deadline is not None and self._agy is None
        return not is_starting

    def _close_restored_panes(self, conversation: str) -> None:
        """Close our old tab, where a restarted Herdr resumes us on the default model."""
        for info in herdr_socket.call(self._socket, "pane.list")["panes"]:
            tab = herdr_socket.call(self._socket, "tab.get", tab_id=info["tab_id"])["tab"]
            if tab["label"] == self._name and _conversation_in(info) == conversation:
                herdr_socket.call(self._socket, "pane.close", pane_id=info["pane_id"])


def _create_tab(socket: str, spec: PaneSpec, label: str) -> dict[str, Any]:
    """Create a tab in the caller's workspace, and return Herdr's description of its pane."""
    params = {"cwd": spec.cwd, "env": herdr_shell.prepare(spec), "label": label, "focus": False}
    workspace = os.environ.get("HERDR_WORKSPACE_ID")
    if workspace:
        params["workspace_id"] = workspace
    info: dict[str, Any] = herdr_socket.call(socket, "tab.create", **params)["root_pane"]
    return info


def _conversation_in(info: dict[str, Any]) -> str:
    """Return the conversation that Herdr's own agy hook reported for a pane, or ""."""
    session = info.get("agent_session") or {}
    is_from_hook = SESSION.items() <= session.items()
    if is_from_hook and is_uuid(session.get("value")):
        return str(session["value"])
    return ""
