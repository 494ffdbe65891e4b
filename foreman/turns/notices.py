"""Running the user's --notify command."""

import json
import os
from collections.abc import Mapping
from typing import Any

from foreman.errors import as_error
from foreman.model.assignment import new_id
from foreman.model.events import Controls
from foreman.model.result import TurnResult
from foreman.model.turn import TurnRecord
from foreman.system.spawning import GIT_LOCATION, environment_without

_SECONDS = 30


def announce(record: TurnRecord, controls: Controls) -> None:
    """Tell the user that a job has ended or needs them, if they asked to be told."""
    if command := record.options.notify:
        notify(command, TurnResult.of(record).to_json(), controls)


def notify(command: str, facts: Mapping[str, Any], controls: Controls) -> None:
    """Run a command with the facts on its stdin, so that no word of them can be run.

    It is the user's own, and is not confined.
    """
    from tempfile import TemporaryFile

    from foreman.checks.runner import Runner, Site
    from foreman.checks.verdict import how_it_ended

    runner = Runner(new_id(), _SECONDS, [], lambda: False)
    site = Site(os.curdir, environment_without([*GIT_LOCATION, "PWD"]))
    try:
        with TemporaryFile() as stdin:
            stdin.write(json.dumps(facts).encode() + b"\n")
            stdin.seek(0)
            outcome = runner.run(command, site, stdin)
        trouble = how_it_ended(outcome) if outcome["exit"] != 0 else None
    except OSError as error:
        trouble = as_error(error).detail
    if trouble:
        controls.emit(str(facts.get("id")), "warning", f"--notify failed: {trouble}")
