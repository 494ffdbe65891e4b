"""Owning a turn. Only the holder of its folder's lock moves or settles its row."""

import shutil
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any, Self, Unpack

from foreman import files
from foreman.antigravity_native.transcript import TurnFacts
from foreman.errors import ForemanError
from foreman.ledger.store import Ledger, NameTaken
from foreman.model.details import Activity, Details
from foreman.model.events import Controls, Stage
from foreman.model.expectation import Expectation
from foreman.model.job import Job
from foreman.model.turn import MOVES, Ending, LaunchFacts, State, TurnRecord
from foreman.system import paths
from foreman.system.text import one_line
from foreman.turns.leases import Lease, turn_folder


class Owner:
    def __init__(
        self, ledger: Ledger, record: TurnRecord, lease: Lease, controls: Controls
    ) -> None:
        self.ledger = ledger
        self.record = record
        self.controls = controls
        self.lease = lease
        self.unwritten: ForemanError | None = None  # why the row lags behind `record`

    @classmethod
    def reserve(cls, ledger: Ledger, record: TurnRecord, job: Job, controls: Controls) -> "Owner":
        """Add a turn. The lock comes before the row, so a free lock means a dead owner."""
        try:
            lease = Lease(turn_folder(record.id), wait=True)
        except OSError as error:
            detail = f"Can't write to {paths.state_dir()}: {error.strerror}."
            raise ForemanError("state_error", detail) from None
        try:
            lease.listen()
            reserved = ledger.reserve(record, job)
        except BaseException as error:
            if not (isinstance(error, NameTaken) and error.holder.id == record.id):
                shutil.rmtree(turn_folder(record.id), ignore_errors=True)
            lease.release()
            raise
        return cls(ledger, reserved, lease, controls)

    @classmethod
    def take_over(cls, ledger: Ledger, id: str, controls: Controls) -> "Owner | None":
        """Own a turn whose owner died. None while it lives, and for a turn that is settled."""
        try:
            lease = Lease(turn_folder(id))
        except BlockingIOError:
            return None
        record = ledger.turns.get(id)
        if record is None or record.settled:
            lease.release()
            return None
        return cls(ledger, record, lease, controls)

    @property
    def wake(self) -> list[int]:
        return [self.controls.cancel.fileno(), *self.lease.descriptors]

    def was_woken(self) -> bool:
        """Whether another process asked us to look up; notes a request to cancel."""
        if not self.lease.was_woken():
            return False
        with suppress(ForemanError):
            stored = self.ledger.turns.get(self.record.id)
            self.record = self.record._replace(cancel_asked=bool(stored and stored.cancel_asked))
        return True

    @property
    def cancelled(self) -> bool:
        return self.controls.cancel.cancelled or bool(self.record.cancel_asked)

    def is_cancelled_now(self) -> bool:
        self.was_woken()
        return self.cancelled

    def emit(self, stage: Stage, text: str) -> None:
        self.controls.emit(self.record.id, stage, text)

    def launched(self, facts: LaunchFacts, report: str | None) -> None:
        self._move("launched", launch=facts, report=report)

    def sending(self, expected: Expectation, facts: LaunchFacts, footer: str | None) -> None:
        """Put the send on disk. No byte of the request may go out unless this returns."""
        before = self.record
        try:
            # Recovery can work out any other lost write again, so only this one waits for the disk.
            with self.ledger.durably():
                self._move("sending", sent=True, expected=expected, launch=facts, footer=footer)
        except ForemanError:
            self.record = before
            raise

    def accepted(self, conversation: str | None) -> None:
        self._move("accepted", conversation=conversation, code=None, message="")
        self.emit("accepted", f"the request is in conversation {conversation}")

    def waiting(self, conversation: str | None, dialog: ForemanError) -> None:
        """Say that a person is needed, and can answer in the pane."""
        advice = f"Answer in its pane, then run `agy-foreman wait {self.record.id}`."
        message = str(ForemanError(dialog.code, dialog.detail, advice))
        self.note(grant=list(dialog.grant))
        self._move("waiting", conversation=conversation, code=dialog.code, message=message)
        self.emit("waiting", message)

    def checking(self, conversation: str | None) -> None:
        self._move("checking", conversation=conversation, code=None, message="")

    def settle(self, ending: Ending, fields: Mapping[str, Any]) -> None:
        self._move(ending, **fields)

    def note(self, **details: Unpack[Details]) -> None:
        self._move(self.record.state, details={**self.record.details, **details})

    def note_activity(self, turn: TurnFacts) -> None:
        """Record that the worker took a step, so that a busy one differs from a stuck one."""
        before = self.record.details.get("activity")
        if before and before["steps"] == turn.steps:
            return
        action = one_line(str(turn.last_call), 100) if turn.last_call else None
        if self.record.report and self.record.report in str(turn.last_call):
            action = "writing the report"  # its path is long, and says nothing
        self.note(activity=Activity(at=time.time(), steps=turn.steps, last_action=action))
        if action and not (before and before["last_action"] == action):
            self.emit("working", action)

    def note_action(self, action: str) -> None:
        """Record a step of our own, such as a check."""
        before = self.record.details.get("activity")
        steps = before["steps"] if before else 0
        self.note(activity=Activity(at=time.time(), steps=steps, last_action=one_line(action, 100)))

    def report_moved(self, report: str | None) -> None:
        self._move(self.record.state, report=report)

    def save_screen(self, text: str) -> None:
        with suppress(OSError):  # a full disk must not end the work for the sake of a snapshot
            files.replace(turn_folder(self.record.id) / "screen.txt", text, durable=False)

    def _move(self, state: State, **changes: Any) -> None:
        record = self.record
        changes["updated"] = now = time.time()
        if state != record.state:
            if state not in MOVES[record.state]:
                raise ValueError(f"{record.id} can't move from {record.state} to {state}")
            changes |= {"state": state, "timings": {**record.timings, state: now}}
        self.record = record._replace(**changes)
        try:
            with self.ledger.transaction() if self.record.settled else nullcontext():
                self.ledger.turns.save(self.record)
                if self.record.settled:
                    self.ledger.jobs.touch(record.job)
        except ForemanError as error:
            # Once agy is at work, a full disk must not end it: the next write tries again.
            if not (record.sent or self.record.settled):
                raise
            self.unwritten = error
        else:
            self.unwritten = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.lease.release()
