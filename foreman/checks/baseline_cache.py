"""Store baselines, so that jobs with the same commit and environment can share one."""

import json
import os
import re
import time
from functools import cached_property
from pathlib import Path

from foreman import files
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.environment import Environment
from foreman.checks.project import short_digest
from foreman.checks.run_summary import RunSummary
from foreman.checks.verdict import BaselineResult
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome
from foreman.system import credentials
from foreman.version import VERSION

_KEPT_SECONDS = 24 * 3600
_RESULT_FILE = "result.json"
# These differ between two terminals of one environment.
_TERMINAL_VARIABLE = (
    r"_|(?:OLD)?PWD|SHLVL|COLUMNS|LINES|STY|WINDOW\w*|PYTEST_\w*(?:CURRENT|XDIST)\w*"
    r"|(?:TERM|TMUX|SSH|HERDR|AGY|ITERM|KITTY|VSCODE|GPG)\w*|\w*(?:SESSION|_PID)\w*"
)


class BaselineCache:
    """The stored baseline of one commit in one environment."""

    def __init__(self, environment: Environment, commit: str) -> None:
        self._environment = environment
        self._commit = commit

    @cached_property
    def folder(self) -> Path:
        """The folder of the result. A job holds the lock on it while it works the result out."""
        folder = self._path_for(self._commit)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def load(self) -> BaselineResult | None:
        """Return the stored result, unless there is none or it has expired."""
        path = self.folder / _RESULT_FILE
        try:
            age = time.time() - path.stat().st_mtime
            stored = files.read_object(path)
        except (ForemanError, OSError):
            return None
        if not 0 <= age < _KEPT_SECONDS:
            return None
        needs = [MissingAllowance(**need) for need in stored["needs"]]
        return BaselineResult(stored["outcomes"], needs=needs, diagnosed=stored["diagnosed"])

    def store(self, result: BaselineResult) -> None:
        stored = {
            "outcomes": result.outcomes,
            "diagnosed": result.diagnosed,
            "needs": [need._asdict() for need in result.needs],
        }
        files.replace(self.folder / _RESULT_FILE, json.dumps(stored), durable=False)

    def has_explained_skips(self, outcome: CheckOutcome) -> bool:
        """Return whether this many skips have proved to be the suite's own, on any commit."""
        return self._skips_marker(outcome).exists()

    def note_explained_skips(self, outcome: CheckOutcome) -> None:
        """Record that this check skips as many tests without confinement."""
        self._skips_marker(outcome).mkdir(exist_ok=True)

    def _skips_marker(self, outcome: CheckOutcome) -> Path:
        return self._path_for(outcome["command"], RunSummary.parse(outcome).skipped)

    def _path_for(self, *key: object) -> Path:
        name = short_digest(self._environment_digest, *key)
        return self._environment.project.shared_state / "baselines" / name

    @cached_property
    def _environment_digest(self) -> str:
        """A digest of everything but the commit that could change what the checks do."""
        environment = self._environment
        spec = environment.spec
        variables = _relevant_variables()
        return short_digest(
            (VERSION, environment.project, environment.mechanism.name),
            (spec.seconds, spec.allow, environment.stamp(), variables),
        )


def _relevant_variables() -> dict[str, str]:
    """Return the variables that could affect a check. A secret counts by its name alone."""
    variables = {}
    for name, value in sorted(os.environ.items()):
        if re.fullmatch(_TERMINAL_VARIABLE, name):
            continue
        if credentials.is_secret(name, value):
            variables[name] = ""
        else:
            variables[name] = value
    return variables
