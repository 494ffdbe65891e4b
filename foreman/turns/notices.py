"""Running the user's --notify command."""

import json
import os
import subprocess

from foreman.errors import as_error
from foreman.model.assignment import new_id
from foreman.model.events import Controls
from foreman.model.result import Result, TurnResult
from foreman.model.turn import TurnRecord
from foreman.system.spawning import GIT_LOCATION, Child, environment_without
from foreman.system.waiting import NO_LIMIT

_SECONDS = 30


def announce(record: TurnRecord, controls: Controls) -> None:
    """Tell the user that a job has ended or needs them, if they asked to be told."""
    if record.options.notify:
        notify(record.options.notify, TurnResult.of(record), controls)


def notify(command: str, result: Result, controls: Controls) -> None:
    """Run a command with the result on its stdin, so that no word of the result can be run.

    The command is the user's own, and is not confined. Its failure is only a warning.
    """
    try:
        status = _run(command, json.dumps(result.to_json()) + "\n")
    except OSError as error:
        failure = as_error(error).detail
    else:
        if status == 0:
            return
        ending = "ran out of time" if status is None else f"exited {status}"
        failure = f"`{command}` {ending}"
    controls.emit(str(result.id), "warning", f"--notify failed: {failure}")


def _run(command: str, stdin_text: str) -> int | None:
    """Return a command's exit status, or None if its time runs out. Its children are ended."""
    from tempfile import TemporaryFile  # slow to import, and few turns notify

    limit = NO_LIMIT.within(_SECONDS)
    with TemporaryFile() as stdin:  # a pipe would block us if the command read nothing
        stdin.write(stdin_text.encode())
        stdin.seek(0)
        child = Child(
            ["/bin/sh", "-c", command],
            new_id(),
            cwd=os.curdir,
            variables=environment_without([*GIT_LOCATION, "PWD"]),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        while not child.has_exited and limit.left > 0:
            child.wait(limit.left)
        return child.process.poll()
    finally:
        child.end()
