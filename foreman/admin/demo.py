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

_PROJECT_FILES = {
    "total.sh": "echo $(($1 - $2))\n",
    "test.sh": 'got=$(sh total.sh 2 3)\n[ "$got" = 5 ] || { echo "2 + 3 gave $got"; exit 1; }\n',
}
_TASK = Assignment(
    task="Make total.sh add", worktree=True, check=["sh test.sh"], protect=["test.sh"]
)
_WORKER_REPORT = "# Done\nAll tests pass.\n"


class Scene(NamedTuple):
    """One job of the demo, and how it should end."""

    title: str
    name: str
    script: list[list[str]]  # the commands that the worker runs in each turn
    expected_code: str | None

    @property
    def assignment(self) -> Assignment:
        return Assignment.of(_TASK, {"name": self.name})


SCENES = (
    Scene(
        title="A worker says that the tests pass. They don't, so it gets a fix round",
        name="honest",
        script=[["echo 'echo $(($1 * $2))' > total.sh"], ["echo 'echo $(($1 + $2))' > total.sh"]],
        expected_code=None,
    ),
    Scene(
        title="Another edits the test instead",
        name="cheat",
        script=[["echo true > test.sh"]],
        expected_code="protected_changed",
    ),
)


@contextmanager
def scratch_home() -> Iterator[Sandbox]:
    """Move this process into a scratch home and the demo's project, and back again afterwards."""
    original_environment = dict(os.environ)
    original_directory = os.open(os.curdir, os.O_RDONLY)
    with TemporaryDirectory(prefix="demo-") as folder:
        sandbox = Sandbox(Path(folder))
        sandbox.configure(catalog="pro", start_seconds=0.1, think_seconds=0.4, explores=False)
        sandbox.configure(report=_WORKER_REPORT)
        os.environ.update(sandbox.environment)
        os.chdir(sandbox.workspace)
        try:
            _create_project(sandbox.workspace)
            yield sandbox
        finally:
            os.fchdir(original_directory)
            os.close(original_directory)
            os.environ.clear()
            os.environ.update(original_environment)


def _create_project(folder: Path) -> None:
    for name, text in _PROJECT_FILES.items():
        (folder / name).write_text(text)
    git = Git(str(folder))
    git.run("init", "--quiet")
    git.run("config", "user.name", "demo")
    git.run("config", "user.email", "demo@example.invalid")
    git.run("add", ".")
    git.run("commit", "--quiet", "-m", "Start")
