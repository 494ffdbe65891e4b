"""Following work that another process or thread owns."""

import os
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import overload

from foreman import durations, files
from foreman.errors import ForemanError
from foreman.ledger import Ledger, Record
from foreman.waiting import CancelToken, looks
from foreman.work.custody import folder_of
from foreman.work.recover import settle_orphan, settle_orphans
from foreman.work.result import Result

_ANSWER_SECONDS = 3
_CANCEL_SECONDS = 60
_LOOK_EVERY = 0.2  # for a worker that became blocked; an ending wakes us at once


@overload
def status(id: str) -> Result: ...
@overload
def status(id: None = None) -> list[Result]: ...
def status(id: str | None = None) -> Result | list[Result]:
    """One assignment by id, name or id prefix, or all of them, oldest first."""
    if id is None:
        return list(map(Result.of, listing()))
    with Ledger() as ledger:
        return Result.of(_current(ledger, id))


def listing(newest: int = -1) -> list[Record]:
    """The newest records, and every unsettled one."""
    with Ledger() as ledger:
        settle_orphans(ledger)
        records = ledger.listing(newest)
        oldest = records[0].created if records else 0
        return [record for record in ledger.unsettled() if record.created < oldest] + records


def _current(ledger: Ledger, reference: str) -> Record:
    record = ledger.find(reference)
    if not record.settled:
        settle_orphan(ledger, record.id)
        record = ledger.find(record.id)
    return record


@contextmanager
def _bell(id: str) -> Iterator[int | None]:
    """The owner's FIFO, or None if nobody is listening."""
    try:
        descriptor = os.open(folder_of(id) / "bell", os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        yield None
        return
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _ring(id: str) -> bool:
    with _bell(id) as bell, suppress(OSError):
        return bell is not None and os.write(bell, b"!") == 1
    return False


def _have_owner_look(id: str) -> None:
    """Returns once the owner has looked at its pane and saved the screen."""

    def stamp() -> tuple[int, int] | None:
        with suppress(OSError):
            facts = (folder_of(id) / "screen.txt").stat()
            return facts.st_ino, facts.st_mtime_ns
        return None

    before = stamp()
    if _ring(id):
        any(stamp() != before for _ in looks(_ANSWER_SECONDS))


def _until_one_ends(ids: Sequence[str], seconds: float, cancel: CancelToken) -> None:
    """A FIFO's writer is told when the reader closes it or dies."""
    watch = select.poll()
    watch.register(cancel.fileno(), select.POLLIN)
    with ExitStack() as stack:
        for id in ids:
            if (bell := stack.enter_context(_bell(id))) is None:
                seconds = min(seconds, 0.01)
            else:
                watch.register(bell, 0)
        watch.poll(max(seconds, 0) * 1000)


def wait(
    *ids: str,
    any: bool = False,
    timeout: float | str | None = None,
    cancel: CancelToken | None = None,
) -> list[Result]:
    """Block until all (or any) have ended or need a person. Giving up stops no work."""
    deadline = time.monotonic() + (float("inf") if timeout is None else durations.seconds(timeout))
    cancel = cancel or CancelToken()
    with Ledger() as ledger:
        found = [ledger.find(id) for id in ids]
        for record in found:
            if record.state == "waiting":
                _have_owner_look(record.id)  # the person may have answered a moment ago
        results = {record.id: Result.of(_current(ledger, record.id)) for record in found}
        while running := [id for id, result in results.items() if result.status == "running"]:
            left = deadline - time.monotonic()
            if (any and len(running) < len(results)) or left <= 0 or cancel.cancelled:
                break
            _until_one_ends(running, min(left, _LOOK_EVERY), cancel)
            results |= {id: Result.of(_current(ledger, id)) for id in running}
        return [results[record.id] for record in found]


def peek(id: str) -> str:
    """The worker's screen now, or the last one it had."""
    with Ledger() as ledger:
        record = _current(ledger, id)
    if record.kind == "run" and not record.settled:
        _have_owner_look(record.id)
    if not (path := folder_of(record.id) / "screen.txt").exists():
        raise ForemanError(
            "not_found", f"{record.id} has had no screen.", "Try `agy-foreman trace`."
        )
    return files.read_text(path)


def cancel(id: str) -> Result:
    """Ask the owner to stop, and return once the processes are gone and the row is settled."""
    deadline, never = time.monotonic() + _CANCEL_SECONDS, CancelToken()
    with Ledger() as ledger:
        if not (record := ledger.find(id)).settled:
            ledger.ask_to_cancel(record.id)
        while not (record := _current(ledger, record.id)).settled:
            if time.monotonic() > deadline:
                detail = f"The supervisor of {record.id} does not answer; it may be suspended."
                raise ForemanError("timed_out", detail, "It will cancel when it runs again.")
            _ring(record.id)
            _until_one_ends([record.id], _LOOK_EVERY, never)
        return Result.of(record)
