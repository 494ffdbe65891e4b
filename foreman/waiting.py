"""Blocking on descriptors, with a deadline and a way to be woken."""

import os
import selectors
import sys
import time
import weakref
from collections.abc import Iterable, Iterator

# macOS cannot poll() a terminal.
_Selector = selectors.SelectSelector if sys.platform == "darwin" else selectors.PollSelector
_LONGEST_WAIT = 86400.0


def ready(readers: Iterable[int], timeout: float, writers: Iterable[int] = ()) -> set[int]:
    """The descriptors that became readable or writable within `timeout` seconds."""
    with _Selector() as selector:
        interest = dict.fromkeys(readers, selectors.EVENT_READ)
        for descriptor in writers:
            interest[descriptor] = interest.get(descriptor, 0) | selectors.EVENT_WRITE
        for descriptor, events in interest.items():
            selector.register(descriptor, events)
        return {key.fd for key, _ in selector.select(min(max(timeout, 0), _LONGEST_WAIT))}


class CancelToken:
    """Set once, from any thread or a signal handler; wakes every wait that was given it."""

    def __init__(self) -> None:
        self.cancelled = False
        self._reader, self._writer = os.pipe()
        for descriptor in (self._reader, self._writer):
            weakref.finalize(self, os.close, descriptor)

    def cancel(self) -> None:
        if not self.cancelled:
            self.cancelled = True
            os.write(self._writer, b"!")

    def fileno(self) -> int:
        return self._reader

    def wait(self, timeout: float) -> bool:
        ready([self._reader], timeout)
        return self.cancelled


def looks(timeout: float, longest_pause: float = 0.02) -> Iterator[None]:
    """Paces a check of something that raises no event: at once, then less and less often."""
    deadline = time.monotonic() + timeout
    pause = 0.0005
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 2, longest_pause)
        yield
