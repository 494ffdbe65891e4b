"""How the processes of one launch or check are marked, and what ending them reports."""

import os
import sys
import time
from typing import NamedTuple

# Every descendant inherits this, so one that was re-parented can still be found.
MARK_VARIABLE = "AGY_FOREMAN_LAUNCH"


class Leftovers(NamedTuple):
    """The daemons that were stopped with the work, and what was left running on purpose."""

    stopped: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


class PidSnapshot(NamedTuple):
    """The processes that ran before a launch. None belongs to it, so a scan can skip them all."""

    pids: frozenset[int]
    taken_at: float  # on the monotonic clock

    @classmethod
    def take(cls) -> "PidSnapshot":
        """List the running processes without loading psutil. Only Linux can; elsewhere, none."""
        if sys.platform != "linux":
            return cls(frozenset(), time.monotonic())
        pids = frozenset(int(name) for name in os.listdir("/proc") if name.isdigit())
        return cls(pids, time.monotonic())
