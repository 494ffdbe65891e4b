"""A pane in a Herdr tab. Herdr's own agent status is never used: it calls dialogs idle."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from foreman import tiers
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.screen import Screen, only_spinner_moved, read_screen
from foreman.errors import ForemanError
from foreman.panes import herdr_shell, herdr_socket, saved
from foreman.panes.base import Identity, PaneSpec, bracketed, exited
from foreman.panes.herdr_socket import SESSION, Refused
from foreman.system import processes
from foreman.system.marks import Leftovers
from foreman.system.waiting import poll, ready

# Herdr has no event for new output, so the screen is read: often after a change, then less so.
_QUICKEST, _SLOWEST = 0.005, 0.2
_SHELL_SECONDS = 15
_OUTAGE_SECONDS = 5  # a live handoff keeps the panes but drops connections
_START_SECONDS = 20


class HerdrPane:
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
        self._socket, self._pane_id, self._terminal_id = socket, pane_id, terminal_id
        self._launch_id, self._name, self._model = launch_id, name, model
        self._tree = processes.Tree(launch_id)
        self._info: dict[str, Any] = {}
        self._shown = Screen((), finished=False)
        self._changed_at = time.monotonic()
        self._failing_since: float | None = None
        self._agy: processes.Process | None = None
        self._starting_until = 0.0

    @classmethod
    def attach(cls, pane_id: str) -> "HerdrPane":
        """A pane that something else launched."""
        socket = herdr_socket.socket_path()
        info = herdr_socket.call(socket, "pane.get", pane_id=pane_id)["pane"]
        return cls(socket, info["pane_id"], info["terminal_id"])

    @classmethod
    def open(cls, spec: PaneSpec) -> "HerdrPane":
        socket = herdr_socket.socket_path()
        herdr_socket.require_integration()
        name = f"{re.sub('[^a-z0-9_-]', '', spec.role)[:18]}-{spec.launch_id}"
        where = (
            {"workspace_id": workspace}
            if (workspace := os.environ.get("HERDR_WORKSPACE_ID"))
            else {}
        )
        root = herdr_socket.call(
            socket,
            "tab.create",
            cwd=spec.cwd,
            env=herdr_shell.prepare(spec),
            label=name,
            focus=False,
            **where,
        )["root_pane"]
        pane = cls(socket, root["pane_id"], root["terminal_id"], spec.launch_id, name, spec.model)
        try:
            pane._start_agy(spec.argv[1:])
        except BaseException:
            pane.close()
            raise
        pane.show("starting")
        return pane

    def _call(self, method: str, **params: Any) -> dict[str, Any]:
        return herdr_socket.call(self._socket, method, pane_id=self._pane_id, **params)

    def _start_agy(self, arguments: list[str]) -> None:
        for _ in poll(_SHELL_SECONDS, longest_pause=0.1):
            try:
                self._call("agent.start", name=self._name, kind="agy", args=arguments)
            except Refused as error:
                # The shell is still reading its rc files, or an earlier start still has the name.
                if error.reason not in ("agent_pane_busy", "agent_name_taken"):
                    raise
            else:
                self._starting_until = time.monotonic() + _START_SECONDS
                return
        raise ForemanError("herdr_failed", "The new pane's shell never became ready.")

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

    def _locate(self) -> None:
        """Pane ids change on a move and return after a restart; the terminal id does neither."""
        try:
            info = self._call("pane.get")["pane"]
        except Refused as error:
            if error.reason != "pane_not_found":
                raise
            raise ForemanError("pane_lost", "The pane was closed.") from None
        if info["terminal_id"] != self._terminal_id:
            raise ForemanError("pane_lost", "The pane holds another terminal: Herdr restarted.")
        self._info, self._pane_id = info, info["pane_id"]

    def _read(self) -> Screen:
        scroll = self._info.get("scroll") or {}
        # `visible` follows a person's scrolling; the most recent rows are still the live screen.
        scrolled = {"source": "recent", "lines": scroll.get("viewport_rows")}
        view = scrolled if scroll.get("offset_from_bottom") else {"source": "visible"}
        return saved.from_rows(self._call("pane.read", format="ansi", **view)["read"]["text"])

    def screen(self) -> Screen:
        try:
            self._locate()
            screen = self._read()
            self._check_agy(screen)
        except ForemanError as error:
            self._failing_since = self._failing_since or time.monotonic()
            if error.code != "herdr_failed":
                self.gone = error
            elif time.monotonic() - self._failing_since > _OUTAGE_SECONDS:
                self.gone = ForemanError("pane_lost", error.detail)
            return self._shown._replace(finished=False)
        self._failing_since = None
        if not only_spinner_moved(self._shown, screen):
            self._changed_at = time.monotonic()
        # Herdr can drop the hook's session report until it has detected agy.
        self._shown = screen._replace(finished=self._info.get("agent") == "agy")
        return self._shown

    def _foreground(self) -> tuple[int | None, list[dict[str, Any]]]:
        """The shell's pid, and the foreground processes, their leader first."""
        info = self._call("pane.process_info")["process_info"]
        leader = info.get("foreground_process_group_id")
        found = sorted(info.get("foreground_processes") or [], key=lambda one: one["pid"] != leader)
        return info.get("shell_pid"), found

    def _find_agy(self) -> processes.Process | None:
        running = (
            one
            for one in self._foreground()[1]
            if tiers.agy_arguments(one.get("argv") or []) is not None
        )
        return next(filter(None, (processes.describe(one["pid"]) for one in running)), None)

    def _check_agy(self, screen: Screen) -> None:
        if self._agy is None:
            self._agy = self._find_agy()
            if self._agy:
                return
            since_typed = screen.text.replace("\n", "").partition("/agy.log")[2]
            drew = read_screen(screen).state != "other"  # its own screen hides the command line
            failed = drew or re.search("not found|Error: ", since_typed)
            if time.monotonic() < self._starting_until and not failed:
                return
        elif (now := processes.describe(self._agy.pid)) and now.started == self._agy.started:
            return
        raise exited("is not running in the pane", screen)

    def wait(self, timeout: float, wake: Sequence[int] = ()) -> set[int]:
        quiet = time.monotonic() - self._changed_at
        pause = min(max(quiet / 4, _QUICKEST), 0.025 if quiet < 2 else _SLOWEST)
        return ready(wake, min(timeout, pause))

    def paste(self, text: str) -> None:
        self._send("pane.send_text", text=bracketed(text))

    def enter(self) -> None:
        self._send("pane.send_keys", keys=["enter"])

    def _send(self, method: str, **params: Any) -> None:
        """Herdr types into whatever the pane holds, so look first."""
        self._locate()
        if not self._agy or not (now := self._find_agy()) or now.pid != self._agy.pid:
            raise ForemanError("pane_lost", "agy is no longer in the pane's foreground.")
        try:
            self._call(method, **params)
        except Refused:
            raise
        except ForemanError:
            pass  # the reply was lost; the screen and the transcript will say what arrived
        self._changed_at = time.monotonic()

    def _session(self, info: dict[str, Any]) -> str:
        session = info.get("agent_session") or {}
        official = SESSION.items() <= session.items() and is_uuid(session.get("value"))
        return session["value"] if official else ""

    def identity(self) -> Identity:
        try:
            return Identity(self._find_agy(), self._session(self._info))
        except ForemanError:
            return Identity(None, "")

    def show(self, state: str) -> None:
        tokens = {"model": self._model, "assignment": self._launch_id, "state": state}
        with suppress(ForemanError):
            self._locate()
            self._call(
                "pane.report_metadata",
                source="agy-foreman",
                title=f"{self._model} · {state}",
                tokens=tokens,
            )

    def survey(self) -> None:
        self._tree.members()

    def close(self, conversation: str | None = None) -> Leftovers | None:
        try:
            spared = self._close_pane(conversation)
        except ForemanError:
            self._tree.end()
            return None
        return self._tree.end(spare=spared)

    def _close_pane(self, conversation: str | None) -> set[int]:
        """Close the pane; gives the processes of a person who has taken the pane over."""
        try:
            self._locate()
        except ForemanError as error:
            if error.code != "pane_lost":
                raise
            self._close_restored(conversation)
            return set()
        shell, foreground = self._foreground()
        leader = processes.describe(foreground[0]["pid"]) if foreground else None
        # Our agy's arguments name the launch's own log file.
        if (
            shell
            and leader
            and leader.pid != shell
            and self._launch_id not in " ".join(leader.argv)
        ):
            if self._starting_until and not self._agy:
                leader = None  # still the shell's start-up, or an alias of agy that we started
            if leader:
                return processes.family(shell)
        self._tree.end(spare=[shell or 0])
        with suppress(Refused):
            self._call("pane.close")
        return set()

    def _close_restored(self, conversation: str | None) -> None:
        """After a restart Herdr resumes our conversation on the default model, in our old tab."""
        for info in herdr_socket.call(self._socket, "pane.list")["panes"] if conversation else ():
            tab = herdr_socket.call(self._socket, "tab.get", tab_id=info["tab_id"])["tab"]
            if tab["label"] == self._name and self._session(info) == conversation:
                herdr_socket.call(self._socket, "pane.close", pane_id=info["pane_id"])
