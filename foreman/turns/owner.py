"""Owning a turn. Only the holder of its folder's lock moves or settles its record."""

import logging
import os
import time
from contextlib import suppress
from typing import Self, Unpack

from foreman import files
from foreman.antigravity_native.transcript import TranscriptTurn
from foreman.errors import ForemanError
from foreman.ledger.store import Ledger, NameTaken
from foreman.model.details import Activity, Details
from foreman.model.events import Controls, Stage
from foreman.model.expectation import Expectation
from foreman.model.job import Job
from foreman.model.turn import MOVES, LaunchFacts, TurnRecord
from foreman.system import logs, paths
from foreman.system.text import one_line
from foreman.turns import leases
from foreman.turns.leases import Lease

logger = logging.getLogger(__name__)

_ACTION_CHARACTERS = 100


class Owner:
    """Holds a turn's lock and its record. Nothing else has any of the turn's stored state.

    Use it as a context manager, which frees the lock.
    """

    def __init__(
        self, ledger: Ledger, record: TurnRecord, lease: Lease, controls: Controls
    ) -> None:
        self.ledger = ledger
        self.record = record
        self.controls = controls
        self.lease = lease
        self.write_error: ForemanError | None = None  # why the ledger lags behind `record`

    @classmethod
    def reserve(cls, ledger: Ledger, record: TurnRecord, job: Job, controls: Controls) -> "Owner":
        """Add a turn. The lock comes before the row, so a free lock means a dead owner."""
        folder = leases.turn_folder(record.id)
        try:
            lease = Lease(folder, wait=True)
        except OSError as error:
            detail = f"Can't write to {paths.state_dir()}: {error.strerror}."
            raise ForemanError("state_error", detail) from None
        try:
            lease.listen()
            reserved = ledger.reserve(record, job)
        except BaseException as error:
            # Two dispatches of one queued line have the same id, and the other has used the folder.
            is_in_use = isinstance(error, NameTaken) and error.holder.id == record.id
            if not is_in_use:
                lease.remove_folder()
            lease.release()
            raise
        return cls(ledger, reserved, lease, controls)

    @classmethod
    def take_over(cls, ledger: Ledger, id: str, controls: Controls) -> "Owner | None":
        """Own a turn whose owner died. Returns None while that lives, or if the turn is settled."""
        try:
            lease = Lease(leases.turn_folder(id))
        except BlockingIOError:
            return None
        record = ledger.turns.get(id)
        if record is None or record.settled:
            lease.release()
            return None
        return cls(ledger, record, lease, controls)

    def __enter__(self) -> Self:
        logs.write_to(leases.log_path(self.record.id))
        logger.info(
            "process %s owns turn %s, which is %s", os.getpid(), self.record.id, self.record.state
        )
        return self

    def __exit__(self, *_: object) -> None:
        self.lease.release()

    # Hearing from others

    @property
    def wake(self) -> list[int]:
        """The descriptors that become readable when the owner should stop waiting."""
        return [self.controls.cancel.fileno(), *self.lease.descriptors]

    def was_woken(self) -> bool:
        """Whether another process asked us to look up. A request to cancel is noted."""
        if not self.lease.was_woken():
            return False
        with suppress(ForemanError):
            stored = self.ledger.turns.get(self.record.id)
            if stored and stored.cancel_asked:
                self.record = self.record._replace(cancel_asked=True)
        return True

    @property
    def cancelled(self) -> bool:
        """Whether the turn is to stop, as far as the last `was_woken` has shown."""
        return self.controls.cancel.cancelled or self.record.cancel_asked

    def is_cancelled_now(self) -> bool:
        self.was_woken()
        return self.cancelled

    def emit(self, stage: Stage, text: str) -> None:
        """Pass an event to the caller's listener, and log it."""
        logs.private.info("%s: %r", stage, text)
        self.controls.emit(self.record.id, stage, text)

    # Moves

    def launched(self, launch: LaunchFacts, report: str | None) -> None:
        self._save(self.record._replace(state="launched", launch=launch, report=report))

    def sending(self, expected: Expectation, launch: LaunchFacts, footer: str | None) -> None:
        """Put the send on disk. No byte of the request may go out unless this returns."""
        before = self.record
        record = before._replace(
            state="sending", sent=True, expected=expected, launch=launch, footer=footer
        )
        try:
            # Recovery can work out any other lost write again, so only this one waits for the disk.
            with self.ledger.durably():
                self._save(record)
        except ForemanError:
            self.record = before
            raise

    def accepted(self, conversation: str | None) -> None:
        record = self.record._replace(state="accepted", conversation=conversation)
        self._save(record._replace(code=None, message=""))
        self.emit("accepted", f"the request is in conversation {conversation}")

    def waiting(self, conversation: str | None, dialog: ForemanError) -> None:
        """Say that a person is needed, and can answer in the pane."""
        advice = f"Answer in its pane, then run `agy-foreman wait {self.record.id}`."
        message = str(ForemanError(dialog.code, dialog.detail, advice))
        record = self.record._replace(
            state="waiting",
            conversation=conversation,
            code=dialog.code,
            message=message,
            details={**self.record.details, "grant": list(dialog.grant)},
        )
        self._save(record)
        self.emit("waiting", message)

    def checking(self, conversation: str | None) -> None:
        record = self.record._replace(state="checking", conversation=conversation)
        self._save(record._replace(code=None, message=""))

    def settle(self, ended: TurnRecord) -> None:
        """Make the last move, to a record that has the turn's ending."""
        self._save(ended)

    # Writes that leave the state as it is

    def note(self, **details: Unpack[Details]) -> None:
        self._save(self.record._replace(details={**self.record.details, **details}))

    def note_activity(self, turn: TranscriptTurn) -> None:
        """Record that the worker took a step, so that a busy one differs from a stuck one."""
        before = self.record.activity
        if "activity" in self.record.details and before["steps"] == turn.steps:
            return
        action = self._describe_action(turn)
        self.note(activity=Activity(at=time.time(), steps=turn.steps, last_action=action))
        if action and action != before["last_action"]:
            self.emit("working", action)

    def _describe_action(self, turn: TranscriptTurn) -> str | None:
        if not turn.last_call:
            return None
        call = str(turn.last_call)
        if self.record.report and self.record.report in call:
            return "writing the report"  # its path is long, and says nothing
        return one_line(call, _ACTION_CHARACTERS)

    def note_own_action(self, action: str) -> None:
        """Record a step of our own, such as a check."""
        steps = self.record.activity["steps"]
        last_action = one_line(action, _ACTION_CHARACTERS)
        self.note(activity=Activity(at=time.time(), steps=steps, last_action=last_action))

    def note_footer(self, label: str | None) -> None:
        """Keep the label of a pane that failed its proof, for the turn's ending."""
        self.record = self.record._replace(footer=label)

    def note_withheld(self) -> None:
        """Keep, for the turn's ending, that the request was pasted at most and never entered."""
        self.record = self.record._replace(sent=False)

    def note_report_moved(self, report: str | None) -> None:
        self._save(self.record._replace(report=report))

    def save_screen(self, text: str) -> None:
        with suppress(OSError):  # a full disk must not end the work for the sake of a snapshot
            files.replace(leases.screen_path(self.record.id), text, durable=False)

    def _save(self, record: TurnRecord) -> None:
        before = self.record
        record = record._replace(updated=time.time())
        if record.state != before.state:
            if record.state not in MOVES[before.state]:
                raise ValueError(f"{record.id} can't move from {before.state} to {record.state}")
            record = record._replace(timings={**before.timings, record.state: record.updated})
            logger.info("%s -> %s %s", before.state, record.state, record.code or "")
        self.record = record
        try:
            self._write(record)
        except ForemanError as error:
            # Once agy is at work, a full disk must not end it: the next write tries again.
            if not before.sent and not record.settled:
                raise
            self.write_error = error
        else:
            self.write_error = None

    def _write(self, record: TurnRecord) -> None:
        if not record.settled:
            self.ledger.turns.save(record)
            return
        with self.ledger.transaction():
            self.ledger.turns.save(record)
            self.ledger.jobs.touch(record.job)
