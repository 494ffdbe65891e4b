"""The owner of an agy that runs in a pane."""

import threading
from contextlib import suppress
from typing import NamedTuple

from foreman.agy.machine import Machine
from foreman.antigravity_native.settings import LEVELS
from foreman.panes.base import Pane
from foreman.system.marks import Leftovers
from foreman.system.waiting import CancelToken, Limit
from foreman.turns.driver import prepare_request
from foreman.turns.interactive import readiness
from foreman.turns.interactive.session import Session
from foreman.turns.interactive.turn import PaneTurn
from foreman.turns.owner import Owner
from foreman.turns.planning import access
from foreman.turns.planning.plan import LaunchPlan

_DRAIN_SECONDS = 60


class _Drain(NamedTuple):
    """The thread that reads a pane between turns."""

    thread: threading.Thread
    stop: CancelToken


class PaneDriver:
    """Runs one agy at a time. It is restarted only if it has gone, or needs other grants."""

    def __init__(self, adopted: Session | None = None) -> None:
        self._session = adopted
        self._plan: LaunchPlan | None = None
        self._drain: _Drain | None = None

    @property
    def plan(self) -> LaunchPlan:
        """The latest plan, at the level of access that agy granted."""
        assert self._plan
        return self._plan

    def open(self, plan: LaunchPlan) -> bool:
        """Have an agy running for this plan. Returns whether it had to be started."""
        self._stop_draining()
        is_same_launch = self._plan is not None and self._plan.launch_id == plan.launch_id
        if is_same_launch:
            plan = plan.at_level(self.plan.grants.level)
        if not is_same_launch or self._needs_restart(plan):
            self.close()
        self._plan = plan
        if self._session:
            return False
        self._session = Session.start(plan)
        return True

    def _needs_restart(self, plan: LaunchPlan) -> bool:
        if self._session and self._session.pane.gone:
            return True
        # Both are fixed when agy starts.
        return plan.access != self.plan.access or plan.variables != self.plan.variables

    def prove(self, limit: Limit, owner: Owner | None = None) -> str:
        """Wait until the pane passes the proof, and return its footer's label. Nothing is typed."""
        machine = Machine(limit, inherit_auth=bool(self.plan.options.inherit_auth))
        fault = readiness.await_ready(self._running(), self.plan, limit, owner)
        was_only_tried = self.plan.access.asked_mode is None
        if fault and fault.code == "mode_unavailable" and was_only_tried:
            self._restart_without_auto(machine)
            fault = readiness.await_ready(self._running(), self.plan, limit, owner)
        if fault:
            raise readiness.explain_refusal(fault, self._running(), self.plan, machine)
        return readiness.admit_label(self._running(), self.plan)

    def _restart_without_auto(self, machine: Machine) -> None:
        modes = machine.note_auto_refused(self._running().evidence.log.auto)
        self.close()
        self._plan = self.plan.at_level(access.editing_level(modes, None))
        self._session = Session.start(self._plan)

    def _running(self) -> Session:
        assert self._session
        return self._session

    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        is_new = self.open(plan)
        launch = self._running().facts
        owner.launched(launch, plan.report)
        if is_new:
            owner.emit("launched", f"agy {launch['agy']} in {plan.cwd}")

    def send(self, owner: Owner, deadline: float) -> PaneTurn:
        try:
            footer = self.prove(Limit(deadline, owner.controls.cancel), owner)
            level = self.plan.access.level
            owner.emit("proven", f"the footer shows {footer}; it may do {LEVELS[level].meaning}")
            owner.note(level=level)
            expected = prepare_request(self.plan, self._running().evidence.latest_request)
            return PaneTurn.send(owner, self._running(), self.plan, expected, footer, deadline)
        except BaseException:
            self._keep_last_screen(owner)
            raise

    def _keep_last_screen(self, owner: Owner) -> None:
        if not self._session:
            return
        owner.save_screen(self._session.screen_text)
        reading = self._session.reading
        if not owner.record.footer and reading.draft is not None:
            owner.note_footer(reading.label)

    def idle(self) -> None:
        """Leave agy running for a later turn. Its pane is read on, or it would stall when full."""
        if not self._session or self._drain:
            return
        with suppress(OSError):
            self._session.launch.write_marker()
        self._session.pane.show("idle")
        stop = CancelToken()
        thread = threading.Thread(target=_drain, args=(self._session.pane, stop), daemon=True)
        self._drain = _Drain(thread, stop)
        thread.start()

    def _stop_draining(self) -> None:
        if not self._drain:
            return
        self._drain.stop.cancel()
        self._drain.thread.join()
        self._drain = None

    def close(self) -> Leftovers:
        self._stop_draining()
        session = self._session
        if not session:
            return Leftovers()
        self._session = None
        return session.launch.close()


def _drain(pane: Pane, stop: CancelToken) -> None:
    while not stop.cancelled and not pane.gone:
        pane.wait(_DRAIN_SECONDS, [stop.fileno()])
        pane.screen()
