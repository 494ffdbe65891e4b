"""Starting a process so that all that it starts can be found, and waiting for it to end."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from foreman.system.marks import MARK_VARIABLE, Leftovers, PidSnapshot
from foreman.system.processes import ProcessTree
from foreman.system.waiting import ExitWatch

# With any of these, git works on the caller's repository wherever it is started.
GIT_LOCATION = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
)
_PR_SET_CHILD_SUBREAPER = 36

Stream = IO[bytes] | int


def environment_without(names: Iterable[str]) -> dict[str, str]:
    """Return a copy of our environment that lacks these variables."""
    removed = set(names)
    return {name: value for name, value in os.environ.items() if name not in removed}


@cache
def orphan_adopter() -> Callable[[], None] | None:
    """Return a function for a child to call before exec, so that its orphans stay its descendants.

    A daemon that overwrites or hides its environment can be found no other way. Only Linux has it.
    """
    if sys.platform != "linux":
        return None
    import ctypes  # slow to import, and needed only to start a child

    prctl = ctypes.CDLL(None).prctl

    def adopt_orphans() -> None:
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    return adopt_orphans


class Child:
    """A process in a session of its own, with a mark by which its whole tree is ended."""

    def __init__(
        self,
        argv: Sequence[str],
        mark: str,
        *,
        cwd: str | Path,
        variables: Mapping[str, str],
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream,
        stderr: Stream,
        before_exec: Callable[[], None] | None = None,
    ) -> None:
        adopt_orphans = orphan_adopter()

        def prepare() -> None:
            if adopt_orphans:
                adopt_orphans()
            if before_exec:
                before_exec()

        already_running = PidSnapshot.take()
        self.process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**variables, MARK_VARIABLE: mark},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=prepare,
        )
        self.pid = self.process.pid
        self._exit = ExitWatch(self.pid)
        self._tree = ProcessTree(mark, session=self.pid, before=already_running)

    @property
    def has_exited(self) -> bool:
        return self.process.poll() is not None

    def track_descendants(self) -> None:
        """Record the child's descendants while it runs. That also makes ending it quick."""
        self._tree.members()

    def wait(self, timeout: float, wake: Iterable[int] = ()) -> set[int]:
        """Block until the child may have exited. Return those of `wake` that are readable."""
        return self._exit.wait(timeout, wake)

    def end(self, hang_up: Callable[[], object] | None = None) -> Leftovers:
        """End the child and whatever it started. `hang_up` is called once they are signalled."""
        leftovers = self._tree.end(hang_up=hang_up)
        self.process.poll()
        return leftovers
