"""The whole story on the simulated agy, in a scratch home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from foreman.testing import Sandbox
from foreman.work.assignment import Assignment


class Scene(NamedTuple):
    title: str
    assignment: Assignment
    expected_code: str | None
    sandbox: Sandbox


_TASK = Assignment(task="Fix the failing test in parser.py", model="claude-sonnet-4-6")
_REPORT = "# Fixed\nThe parser skipped the last line. All 12 tests pass.\n"
_STORY = (
    ("agy does the work", "", None),
    ("agy silently swaps the model", "fallback", "model_substituted"),
    ("agy stops halfway and goes idle", "no_marker", "marker_missing"),
)


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def scenes() -> Iterator[Scene]:
    """Each scene's sandbox is this process's home until the next is asked for."""
    for title, fault, code in _STORY:
        with TemporaryDirectory(prefix="demo-") as folder:
            sandbox = Sandbox(Path(folder))
            reply = "I found the bug, and next I will" if fault else "Fixed."
            report = "" if fault else _REPORT
            sandbox.configure(
                fault=fault, start_seconds=0.2, think_seconds=0.6, reply=reply, report=report
            )
            with _environment(sandbox.environment):
                yield Scene(
                    title, Assignment(**_TASK.options, cwd=sandbox.workspace), code, sandbox
                )
