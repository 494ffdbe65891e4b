"""Plans, owners and a pane on a clock of its own, for turns that start no process."""

import json
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from foreman.agy import settings
from foreman.agy.binary import Agy
from foreman.antigravity_native.screen import Screen
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.model.expectation import Expectation
from foreman.panes.base import Identity
from foreman.system import paths
from foreman.system.marks import MARK_VARIABLE, Leftovers
from foreman.system.processes import Process
from foreman.system.waiting import ready
from foreman.tiers import Tier
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.lifecycle import Lifecycle, TurnPreparation
from foreman.turns.owner import Owner
from foreman.turns.planning.access import Access
from foreman.turns.planning.intent import new_intent
from foreman.turns.planning.plan import LaunchPlan, Model
from support.helpers import (
    SONNET,
    SONNET_LABEL,
    UUID,
    as_lines,
    logs_of,
    reply_row,
    request_row,
    write,
)

RULE = "─" * 80
EXPECTED = Expectation("Fix it", SONNET, SONNET_LABEL)
PID = 2**22 + 1  # more than any process can have


def footer(hint="? for shortcuts", label=SONNET_LABEL):
    return hint + f"accept-edits · {label}".rjust(80 - len(hint))


IDLE = (RULE, ">", RULE, footer())
BUSY = (RULE, ">", RULE, footer("esc to cancel"))


def make_plan(command="run", **options):
    intent = new_intent(command, Assignment(task="Fix it", **options))
    saved = settings.read_saved()
    grants = Access("rules", intent.cwd, True, saved, saved.permissions)
    model = Model(Tier(SONNET), SONNET_LABEL, [SONNET_LABEL])
    return LaunchPlan(intent, intent.id, Agy("/nowhere/agy", (1, 5, 19)), model, intent.cwd, grants)


def marker_of(plan):
    return json.loads((paths.state_dir() / "live" / plan.launch_id).read_bytes())


class Owners:
    """Reserves turns in a real ledger, and collects their events."""

    def __init__(self, stack):
        self._stack = stack
        self.ledger = stack.enter_context(Ledger())
        self.events = []

    def reserve(self, plan, listener=None):
        controls = Controls(listener or self.events.append)
        owner = Owner.reserve(self.ledger, plan.to_record(), plan.intent.job, controls)
        self._stack.callback(owner.lease.release)
        return owner

    def sent(self, plan, listener=None):
        owner = self.reserve(plan, listener)
        owner.launched(plan.launch_facts, plan.report)
        owner.sending(EXPECTED, plan.launch_facts, SONNET_LABEL)
        return owner

    def stored(self, plan):
        return self.ledger.turns.get(plan.intent.id)

    def said(self, stage):
        return [event.text for event in self.events if event.stage == stage]


@pytest.fixture
def owners(agy):
    with ExitStack() as stack:
        yield Owners(stack)


class ScriptedPane:
    """Takes a request as agy does, and then follows `script`: what to do at which second."""

    def __init__(self, agy):
        self.record = {"kind": "pty", "pid": PID}
        self.attended = False
        self.script = {}
        self.seconds = 0
        self.opened = self.closed = self.enters = 0
        self.pasted = []
        self.tracked_at = []
        self.readers = []  # the other threads that have waited on it
        self.has_reader = threading.Event()
        self.exit = self.gone = self.session = None
        self.log_at_start = None
        self.shown = Screen(IDLE)
        self._agy = agy
        self._rows = []
        self._looks = 0
        self._thread = threading.current_thread()

    def open(self, _kind, spec):
        self.spec = spec
        self.opened += 1
        self.exit = self.gone = None
        self.process = Process(PID, 0, spec.argv, spec.cwd, {MARK_VARIABLE: spec.launch_id})
        if self.log_at_start:
            self.log(self.log_at_start)
        return self

    # What agy does

    def draw(self, *rows, finished=True):
        self.shown = Screen(rows, finished)

    def log(self, message):
        log = self.spec.argv[self.spec.argv.index("--log-file") + 1]
        write(log, f"I0104 12:00:00.000000 1 main.go:1] {message}\n")

    def take_request(self, text=None):
        self.log(f"Created conversation {UUID}")
        self._add(request_row(len(self._rows), text or self.pasted[-1], SONNET_LABEL))
        self.draw(*BUSY)

    def call(self, command):
        calls = [{"name": "run_command", "args": {"CommandLine": command}}]
        self._add(reply_row(len(self._rows), "", tool_calls=calls))

    def finish(self):
        report = paths.state_path("launches", self.spec.launch_id, "files")
        report = write(report / f"{self.spec.launch_id}.report.md", "Done.")
        self._add(reply_row(len(self._rows), f"Done.\n\nREPORT: {report}"))
        self.draw(*IDLE)

    def _add(self, row):
        self._rows.append(row)
        logs = Path(logs_of(self._agy))
        logs.mkdir(parents=True, exist_ok=True)
        for name in ("transcript.jsonl", "transcript_full.jsonl"):
            with open(logs / name, "a") as transcript:
                transcript.write(as_lines([row]))

    # The interface of a pane

    def screen(self):
        self._looks += 1
        assert self._looks < 50, "the pane is read again and again, with no wait"
        self.gone = self.exit
        return self.shown

    def paste(self, text):
        self.pasted.append(text)
        self.draw(RULE, f"> [Pasted text #1 {len(text)} chars]", RULE, footer(""))

    def enter(self):
        self.enters += 1
        self.take_request()

    def wait(self, timeout, wake=()):
        self._looks = 0
        if threading.current_thread() is not self._thread:
            return self._wait_between_turns(wake)
        self.seconds = min([self.seconds + max(timeout, 0.001), *self.script])
        if self.seconds in self.script:
            self.script.pop(self.seconds)()
        return set()

    def _wait_between_turns(self, wake):
        self.readers.append(threading.current_thread())
        self.has_reader.set()
        if self.exit:
            return set()
        woken = ready(wake, 30)
        time.sleep(0.02)  # a reader that is slow to stop
        return woken

    def identity(self):
        return Identity(self.process, self.session)

    def show(self, state):
        pass

    def track_descendants(self):
        self.tracked_at.append(self.seconds)

    def close(self, conversation=None):
        self.closed += 1
        return Leftovers()


@pytest.fixture
def scripted(agy, monkeypatch):
    """Every launch gets this pane. Time passes only while it is waited on."""
    pane = ScriptedPane(agy)
    start = time.monotonic()
    clock = SimpleNamespace(monotonic=lambda: start + pane.seconds, time=time.time)
    monkeypatch.setattr("foreman.panes.opening.open_pane", pane.open)
    for module in ("lifecycle", "interactive.session", "interactive.turn", "interactive.readiness"):
        monkeypatch.setattr(f"foreman.turns.{module}.time", clock)
    return pane


@pytest.fixture
def driver(scripted):
    driver = PaneDriver()
    yield driver
    driver.close()


def run_turn(plan, owners, driver):
    """Take a turn as far as the proof of its delivery."""
    turn = Lifecycle(owners.reserve(plan), driver)
    turn.run(plan, driver, TurnPreparation())
    return turn
