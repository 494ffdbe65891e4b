"""Owning an assignment. Only the holder of its folder's lock moves or settles its row."""

import hashlib
import json
import os
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foreman import files, paths
from foreman.antigravity_native import notices
from foreman.errors import ForemanError
from foreman.ledger import Ledger, Record
from foreman.text import one_line
from foreman.work.assignment import Assignment, Controls, Event
from foreman.work.proof import Verdict
from foreman.work.result import Result, status_for
from foreman.work.witness import digest

CONTINUE = "Continue where you stopped."
# What makes two dispatches the same work. Grants and time limits don't.
_THE_WORK = frozenset(
    "task model effort tier role round fix_round resume report type dirs files schema".split()
)


def folder_of(id: str) -> Path:
    return paths.state_dir() / "assignments" / id


def fingerprint(assignment: Assignment) -> str:
    facts = {name: value for name, value in assignment.options.items() if name in _THE_WORK}
    facts["cwd"] = assignment.cwd if assignment.resume else assignment.directory()
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def same_work(existing: Record, assignment: Assignment, kind: str) -> Record:
    if (existing.kind, existing.fingerprint) != (kind, fingerprint(assignment)):
        detail = f'The name "{existing.name}" belongs to {existing.id}, which is different work.'
        raise ForemanError("name_conflict", detail)
    return existing


class NameTaken(Exception):
    """The same dispatch was made before."""

    def __init__(self, record: Record) -> None:
        self.record = record


class Custody:
    def __init__(
        self, ledger: Ledger, record: Record, lock: files.Lock, controls: Controls
    ) -> None:
        self.ledger = ledger
        self.record = record
        self.controls = controls
        self._lock = lock
        self._bell: int | None = None

    @classmethod
    def reserve(
        cls, ledger: Ledger, record: Record, asked: Assignment, controls: Controls
    ) -> "Custody":
        """The lock comes before the row, so a row with a free lock has lost its owner."""
        record = record._replace(
            name=asked.name, summary=one_line(asked.task or "", 120), fingerprint=fingerprint(asked)
        )
        try:
            folder = paths.state_folder("assignments", record.id)
            os.mkfifo(folder / "bell", 0o600)
            custody = cls(ledger, record, files.Lock(folder), controls)
        except OSError as error:
            raise ForemanError(
                "state_error", f"Can't write to {paths.state_dir()}: {error.strerror}."
            ) from None
        try:
            custody.listen()
            custody.record = ledger.reserve(record)
            if custody.record.id != record.id:
                raise NameTaken(same_work(custody.record, asked, record.kind))
        except BaseException:
            custody.release()
            (folder / "bell").unlink()
            folder.rmdir()
            raise
        custody.tell("reserved", f"assignment {record.id}")
        return custody

    @classmethod
    def take_over(
        cls, ledger: Ledger, id: str, controls: Controls | None = None
    ) -> "Custody | None":
        """None while the owner lives, and for a row that is settled."""
        if not (lock := files.Lock.attempt(paths.state_folder("assignments", id))):
            return None
        if (record := ledger.find(id)).settled:
            lock.release()
            return None
        return cls(ledger, record, lock, controls or Controls())

    def listen(self) -> None:
        """Others ring this FIFO to make us look up, and see it close when we are done."""
        self._bell = os.open(folder_of(self.record.id) / "bell", os.O_RDWR | os.O_NONBLOCK)

    @property
    def wake(self) -> list[int]:
        return [self.controls.cancel.fileno(), *([] if self._bell is None else [self._bell])]

    def was_rung(self) -> bool:
        try:
            rung = self._bell is not None and bool(os.read(self._bell, 4096))
        except BlockingIOError:
            return False
        if rung and self.ledger.find(self.record.id).cancel_asked:
            self.record = self.record._replace(cancel_asked=True)
        return rung

    @property
    def cancelled(self) -> bool:
        return self.controls.cancel.cancelled or bool(self.record.cancel_asked)

    def tell(self, stage: str, text: str) -> None:
        self.controls.progress(Event(self.record.id, stage, text))

    def update(self, **changes: Any) -> None:
        self.record = self.ledger.update(self.record, **changes)

    def note(self, **evidence: Any) -> None:
        self.update(evidence={**self.record.evidence, **evidence})

    def save_screen(self, text: str) -> None:
        with suppress(OSError):  # a full disk must not end the work for the sake of a snapshot
            files.replace(folder_of(self.record.id) / "screen.txt", text, durable=False)

    def settle(
        self,
        fault: ForemanError | None,
        verdict: Verdict | None = None,
        stopped: Sequence[str] = (),
        **changes: Any,
    ) -> Result:
        record = self.record._replace(**changes)
        if verdict and verdict.turn:
            usage = verdict.turn.usage._asdict() if verdict.turn.usage else {}
            seen = {
                "selection": verdict.turn.selection,
                "response": verdict.response,
                "usage": usage,
            }
            changes = seen | changes
        evidence = dict(record.evidence)
        message = fault.about(record.id) if fault else "Delivered."
        if stopped:
            evidence["stopped"] = list(stopped)
            message += f" Still running, and stopped: {'; '.join(stopped)}."
        if fault and fault.code == "quota_exhausted" and (wait := notices.resets_in(fault.detail)):
            evidence["resets_at"] = time.time() + wait
        if fault and (command := _continuation(record, fault)):
            evidence["resume"] = command
            message += f"\nTo continue: {command}"
        if "worktree" in evidence:
            from foreman.work import worktree

            evidence["worktree"] = worktree.summarise(evidence["worktree"], keep=bool(record.sent))
        self.update(
            **changes | {"evidence": evidence},
            state=status_for(fault, bool(record.sent)),
            code=fault.code if fault else None,
            message=message,
            report_sha256=digest(record.report) if record.report and record.sent else None,
        )
        return Result.of(self.record)

    def release(self) -> None:
        self._lock.release()
        if self._bell is not None:
            os.close(self._bell)
            self._bell = None

    def __enter__(self) -> "Custody":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _continuation(record: Record, fault: ForemanError) -> str | None:
    """The whole command that picks up a conversation which still holds our request and model."""
    hopeless = ("model_substituted", "model_unproven", "request_unrecorded", "conversation_changed")
    if not (record.sent and record.conversation) or fault.code in hopeless:
        return None
    grant = fault.next_step.rpartition(" would grant it")[0]
    words = "YOUR ANSWER" if fault.code == "question_asked" else CONTINUE
    report = shlex.join(["--report", owed]) if (owed := unwritten_report(record)) else ""
    parts = ["agy-foreman", record.kind, "--resume", record.id, grant, report, shlex.quote(words)]
    return " ".join(filter(None, parts))


def unwritten_report(record: Record) -> str | None:
    """The report that was asked for by path, while a follow-up can still write it."""
    report = record.options.get("report")
    return report if report and not os.path.lexists(report) else None


def as_fault(error: BaseException) -> ForemanError:
    """Whatever interrupts an owner, its row is still settled."""
    if isinstance(error, ForemanError):
        return error
    if isinstance(error, OSError):
        return ForemanError("state_error", f"{error}.")
    if isinstance(error, Exception):
        return ForemanError("agy_failed", f"The supervisor failed: {error!r}.", "Please report it.")
    return ForemanError("cancelled", "Interrupted.")
