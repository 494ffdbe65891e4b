"""How the processes of one launch or check are marked, and what ending them reports."""

from typing import NamedTuple

# Every descendant inherits this, so one that was re-parented can still be found.
MARK_VARIABLE = "AGY_FOREMAN_LAUNCH"


class Leftovers(NamedTuple):
    """The daemons that were stopped with the work, and what was left running on purpose."""

    stopped: tuple[str, ...] = ()
    left: tuple[str, ...] = ()
