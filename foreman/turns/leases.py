"""Holding a folder for as long as a process lives, and waking or awaiting whoever holds it."""

import os
import select
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from foreman import files
from foreman.system import paths
from foreman.system.waiting import CancelToken

_FIFO = "bell"  # owners that an earlier release started listen under this name


def turn_folder(id: str) -> Path:
    return paths.state_dir() / "assignments" / id


def batch_folder(id: str) -> Path:
    return paths.state_dir() / "batches" / id


def lock_file(kind: str, name: str) -> Path:
    path = paths.state_folder(kind) / name
    path.touch(0o600)
    return path


def lock_named(kind: str, name: str) -> files.Lock | None:
    """Lock a conversation or a job against other processes, unless one has it."""
    return files.Lock.attempt(lock_file(kind, name))


class Lease:
    """A lock on a folder, and a FIFO that wakes its holder. The kernel frees both if it dies."""

    def __init__(self, folder: Path, *, wait: bool = False) -> None:
        paths.state_folder(folder.parent.name, folder.name)
        self._folder = folder
        self._lock = files.Lock(folder, wait=wait)
        self.descriptors: list[int] = []

    def listen(self) -> None:
        with suppress(FileExistsError):
            os.mkfifo(self._folder / _FIFO, 0o600)
        self.descriptors = [os.open(self._folder / _FIFO, os.O_RDWR | os.O_NONBLOCK)]

    def was_woken(self) -> bool:
        with suppress(BlockingIOError):
            return any(os.read(descriptor, 4096) for descriptor in self.descriptors)
        return False

    def release(self) -> None:
        self._lock.release()
        while self.descriptors:
            os.close(self.descriptors.pop())


@contextmanager
def _fifo_of(folder: Path) -> Iterator[int | None]:
    """Open the holder's FIFO; None if nobody is listening."""
    try:
        descriptor = os.open(folder / _FIFO, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        yield None
        return
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_attended(folder: Path) -> bool:
    """Whether a living holder listens. Unlike trying the lock, asking disturbs nobody."""
    with _fifo_of(folder) as fifo:
        return fifo is not None


def wake(folder: Path) -> bool:
    """Make the holder look at the ledger and its pane. False if nobody is listening."""
    with _fifo_of(folder) as fifo, suppress(OSError):
        return fifo is not None and os.write(fifo, b"!") == 1
    return False


def until_one_is_released(folders: Sequence[Path], seconds: float, cancel: CancelToken) -> None:
    """Block until a holder lets go or dies: a FIFO's writer is told when its reader closes."""
    watch = select.poll()
    watch.register(cancel.fileno(), select.POLLIN)
    with ExitStack() as stack:
        for folder in folders:
            if (fifo := stack.enter_context(_fifo_of(folder))) is None:
                seconds = min(seconds, 0.01)
            else:
                watch.register(fifo, 0)
        watch.poll(max(seconds, 0) * 1000)
