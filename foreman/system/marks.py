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


class Census(NamedTuple):
    """The processes that ran before a launch. None is its own, so none needs a closer look."""

    pids: frozenset[int]
    taken: float

    @classmethod
    def now(cls) -> "Census":
        names = os.listdir("/proc") if sys.platform == "linux" else []
        return cls(frozenset(map(int, filter(str.isdigit, names))), time.monotonic())
