"""Blocking on descriptors, with a deadline and a way to be woken."""

import math
import os
import select
import selectors
import sys
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

# macOS cannot poll() a terminal.
_Selector = selectors.SelectSelector if sys.platform == "darwin" else selectors.PollSelector
_MAX_WAIT_SECONDS = 86400.0
_EXIT_POLL_SECONDS = 0.005
_FIRST_PAUSE_SECONDS = 0.0005


def ready(readers: Iterable[int], timeout: float, writers: Iterable[int] = ()) -> set[int]:
    """Return the descriptors that become readable or writable within `timeout` seconds."""
    timeout = min(max(timeout, 0), _MAX_WAIT_SECONDS)
    with _Selector() as selector:
        interest = dict.fromkeys(readers, selectors.EVENT_READ)
        for descriptor in writers:
            interest[descriptor] = interest.get(descriptor, 0) | selectors.EVENT_WRITE
        for descriptor, events in interest.items():
            selector.register(descriptor, events)
        return {key.fd for key, _ in selector.select(timeout)}


class CancelToken:
    """Stop work from any thread or a signal handler. It is set once, and wakes every wait."""

    def __init__(self) -> None:
        self.cancelled = False
        self._children: list[weakref.ref[CancelToken]] = []
        self._reader, self._writer = os.pipe()
        for descriptor in (self._reader, self._writer):
            weakref.finalize(self, os.close, descriptor)

    def cancel(self) -> None:
        """Stop all work that was given this token."""
        if self.cancelled:
            return
        self.cancelled = True
        os.write(self._writer, b"!")
        for reference in self._children:
            child = reference()
            if child is not None:
                child.cancel()

    def child(self) -> "CancelToken":
        """Make a token that is cancelled with this one, and can be cancelled without it."""
        child = CancelToken()
        self._children.append(weakref.ref(child))
        if self.cancelled:
            child.cancel()
        return child

    def fileno(self) -> int:
        """Return a descriptor that becomes readable on cancellation."""
        return self._reader

    def wait(self, timeout: float) -> bool:
        """Block for up to `timeout` seconds, and return whether the token is cancelled."""
        ready([self._reader], timeout)
        return self.cancelled


class Limit(NamedTuple):
    """When a wait gives up: at a moment of the monotonic clock, or on cancellation."""

    deadline: float = math.inf
    cancel: CancelToken | None = None

    @property
    def left(self) -> float:
        """The seconds until the deadline. Negative once it has passed."""
        return self.deadline - time.monotonic()

    @property
    def wake(self) -> list[int]:
        """The descriptors that a wait must watch in order to notice cancellation."""
        if self.cancel is None:
            return []
        return [self.cancel.fileno()]

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.cancelled

    def within(self, seconds: float) -> "Limit":
        """Return a limit that ends in `seconds`, or when this one does if that is sooner."""
        return self._replace(deadline=min(self.deadline, time.monotonic() + seconds))


NO_LIMIT = Limit()


class ExitWatch:
    """A descriptor that becomes readable when a child ends. It needs no thread."""

    def __init__(self, pid: int) -> None:
        self._descriptors: list[int] = []
        # Where the kernel lacks the call, or the child is gone already, `wait` polls.
        with suppress(OSError, AttributeError):
            self._descriptors = [_exit_descriptor(pid)]
            weakref.finalize(self, os.close, self._descriptors[0])

    def wait(self, timeout: float, wake: Iterable[int] = ()) -> set[int]:
        """Block until the child may have ended. Return those of `wake` that are readable."""
        if not self._descriptors:
            timeout = min(timeout, _EXIT_POLL_SECONDS)
        return ready([*self._descriptors, *wake], timeout) - set(self._descriptors)


def _exit_descriptor(pid: int) -> int:
    """Open a descriptor that becomes readable when the process ends: a pidfd, or a kqueue."""
    if sys.platform == "linux":
        return os.pidfd_open(pid)
    with closing(select.kqueue()) as queue:
        ending = select.kevent(pid, select.KQ_FILTER_PROC, select.KQ_EV_ADD, select.KQ_NOTE_EXIT)
        queue.control([ending], 0)
        return os.dup(queue.fileno())


def poll(timeout: float, longest_pause: float = 0.02) -> Iterator[None]:
    """Yield at once, then less and less often until `timeout`, to pace a polling loop."""
    deadline = time.monotonic() + timeout
    pause = _FIRST_PAUSE_SECONDS
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 2, longest_pause)
        yield


def wait_until(
    condition: Callable[[], object], timeout: float, longest_pause: float = 0.02
) -> bool:
    """Poll a condition that raises no event. Return whether it came true in time."""
    return any(condition() for _ in poll(timeout, longest_pause))
