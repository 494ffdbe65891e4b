"""The demo's project and its two workers, on the simulated agy in a scratch home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from foreman.git.command import Git
from foreman.model.assignment import Assignment
from foreman.testing import Sandbox

_FILES = {
    "total.sh": "echo $(($1 - $2))\n",
    "test.sh": 'got=$(sh total.sh 2 3)\n[ "$got" = 5 ] || { echo "2 + 3 gave $got"; exit 1; }\n',
}
_TASK = Assignment(
    task="Make total.sh add", worktree=True, check=["sh test.sh"], protect=["test.sh"]
)
_CLAIM = "# Done\nAll tests pass.\n"


class Scene(NamedTuple):
    title: str
    name: str
    script: list[list[str]]  # what the worker does in each turn
    expected_code: str | None

    @property
    def assignment(self) -> Assignment:
        return Assignment.of(_TASK, {"name": self.name})


SCENES = (
    Scene(
        "A worker says that the tests pass. They don't, so it gets a fix round",
        "honest",
        [["echo 'echo $(($1 * $2))' > total.sh"], ["echo 'echo $(($1 + $2))' > total.sh"]],
        None,
    ),
    Scene(
        "Another edits the test instead", "cheat", [["echo true > test.sh"]], "protected_changed"
    ),
)


@contextmanager
def stage() -> Iterator[Sandbox]:
    """Make the scratch home and its project this process's own, for as long as the demo runs."""
    before, here = dict(os.environ), os.open(os.curdir, os.O_RDONLY)
    with TemporaryDirectory(prefix="demo-") as folder:
        sandbox = Sandbox(Path(folder))
        sandbox.configure(catalog="pro", start_seconds=0.1, think_seconds=0.4, explores=False)
        sandbox.configure(report=_CLAIM)
        os.environ.update(sandbox.environment)
        os.chdir(sandbox.workspace)
        try:
            _make_project(sandbox.workspace)
            yield sandbox
        finally:
            os.fchdir(here)
            os.close(here)
            os.environ.clear()
            os.environ.update(before)


def _make_project(folder: Path) -> None:
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    git = Git(str(folder))
    git.run("init", "--quiet")
    git.run("config", "user.name", "demo")
    git.run("config", "user.email", "demo@example.invalid")
    git.run("add", ".")
    git.run("commit", "--quiet", "-m", "Start")
