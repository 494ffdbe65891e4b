"""Holding a folder for as long as a process lives, and waking or awaiting whoever holds it."""

import os
import select
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from foreman import files
from foreman.system import paths
from foreman.system.waiting import Limit

_FIFO = "bell"  # owners that an earlier release started listen under this name
_UNATTENDED_SECONDS = 0.01  # to wait where no holder listens, so that no event will come


def turn_folder(id: str) -> Path:
    return paths.state_dir() / "assignments" / id


def screen_path(id: str) -> Path:
    """Return where a turn's owner saves the screen."""
    return turn_folder(id) / "screen.txt"


def log_path(id: str) -> Path:
    """Return where a turn's diagnostic log is kept."""
    return turn_folder(id) / "turn.log"


def batch_folder(id: str) -> Path:
    return paths.state_dir() / "batches" / id


def lock_file(kind: str, name: str) -> Path:
    """Return the file that stands for a conversation or a job, made if need be."""
    path = paths.state_folder(kind) / name
    path.touch(0o600)
    return path


class Lease:
    """A lock on a folder, and a FIFO that wakes its holder. The kernel frees both if it dies."""

    def __init__(self, folder: Path, *, wait: bool = False) -> None:
        paths.state_folder(folder.parent.name, folder.name)
        self._folder = folder
        self._lock = files.Lock(folder, wait=wait)
        self.descriptors: list[int] = []  # readable when the holder is woken

    def listen(self) -> None:
        """Let others see that the holder lives, and wake it."""
        with suppress(FileExistsError):
            os.mkfifo(self._folder / _FIFO, 0o600)
        self.descriptors = [os.open(self._folder / _FIFO, os.O_RDWR | os.O_NONBLOCK)]

    def was_woken(self) -> bool:
        """Whether anyone has called `wake` since the last time that this was asked."""
        try:
            return any(os.read(descriptor, 4096) for descriptor in self.descriptors)
        except BlockingIOError:
            return False

    def remove_folder(self) -> None:
        """Remove the folder, if nothing but the lease has used it."""
        with suppress(OSError):
            (self._folder / _FIFO).unlink(missing_ok=True)
            self._folder.rmdir()

    def release(self) -> None:
        self._lock.release()
        while self.descriptors:
            os.close(self.descriptors.pop())


@contextmanager
def _fifo_of(folder: Path) -> Iterator[int | None]:
    """Open the holder's FIFO. Yields None if nobody is listening."""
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
    """Make the holder look at the ledger and its pane. Returns False if nobody is listening."""
    with _fifo_of(folder) as fifo:
        if fifo is None:
            return False
        try:
            os.write(fifo, b"!")
        except OSError:
            return False
    return True


def wait_for_release(folders: Sequence[Path], limit: Limit, wake: Sequence[int] = ()) -> None:
    """Block until a holder lets go or dies, or one of the descriptors in `wake` is readable.

    The kernel tells a FIFO's writer when its reader closes.
    """
    watch = select.poll()
    for descriptor in [*limit.wake, *wake]:
        watch.register(descriptor, select.POLLIN)
    with ExitStack() as stack:
        for folder in folders:
            fifo = stack.enter_context(_fifo_of(folder))
            if fifo is None:
                limit = limit.within(_UNATTENDED_SECONDS)
            else:
                watch.register(fifo, 0)
        watch.poll(max(limit.left, 0) * 1000)
