"""The result of a job's checks on its base. It is worked out beside the worker's turn.

Jobs with the same commit and environment share one. The first runs it, and holds its folder's lock.
"""

import json
import os
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from foreman import files
from foreman.checks import diagnosis, failures, routes
from foreman.checks.confinement.policy import UNCONFINED
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.environment import Environment, Preparation, run_as_written
from foreman.checks.installs import Revision
from foreman.checks.project import short_digest
from foreman.checks.ready_folder import Purpose, open_command_context
from foreman.checks.run_summary import RunSummary
from foreman.checks.runner import Runner
from foreman.checks.verdict import BaselineResult
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome
from foreman.system import credentials, trees
from foreman.system.waiting import CancelToken
from foreman.version import VERSION

HOLD_SECONDS = 3.0
_UNCONFINED = "on your own commit, unconfined, to compare"
_PREPARING_SECONDS = 2.0
_KEPT_SECONDS = 24 * 3600
# These differ between two terminals of one environment.
_OF_A_TERMINAL = re.compile(
    r"_|(?:OLD)?PWD|SHLVL|COLUMNS|LINES|STY|WINDOW\w*|PYTEST_\w*(?:CURRENT|XDIST)\w*"
    r"|(?:TERM|TMUX|SSH|HERDR|AGY|ITERM|KITTY|VSCODE|GPG)\w*|\w*(?:SESSION|_PID)\w*"
)


class Baseline:
    def __init__(self, environment: Environment, base: Revision, mark: str) -> None:
        self._environment = environment
        self._base = base
        self._slot = environment.clean_checkout("baseline")
        self._prepared: Preparation | None = None
        self._result: BaselineResult | None = None
        self._began = time.monotonic()
        # Each is set once, and can be waited for together with the job's own cancellation.
        self._started = CancelToken()
        self._measured = CancelToken()
        self._finished = CancelToken()
        self._stop = CancelToken()
        self._untold: list[str] = []  # listeners are called only on the job's own thread
        seconds = environment.spec.seconds
        self._runner = Runner.stopped_by(self._stop, mark, seconds, self._untold.append)
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stop.cancel()
        if self._thread.is_alive():
            self._thread.join()
        trees.remove(self._slot.path)

    def early_result(self, runner: Runner) -> BaselineResult | None:
        """Wait a few seconds at most: a check that can't start usually shows that at once."""
        # In place, the copy must be whole before the worker can touch what it is made from.
        in_place = self._environment.project.in_place
        runner.wait_for(self._started, runner.seconds if in_place else _PREPARING_SECONDS)
        runner.wait_for(self._finished, self._began + HOLD_SECONDS - time.monotonic())
        return self._result

    def result_for(self, outcomes: Sequence[CheckOutcome], runner: Runner) -> BaselineResult | None:
        """Return as much as is needed to judge these outcomes of the job's own checks."""
        # A base that takes far longer than the job did, or hangs, does not explain the job.
        patience = 1.5 * sum(outcome["seconds"] for outcome in outcomes) + HOLD_SECONDS
        runner.wait_for(self._started, runner.seconds)
        runner.wait_for(self._measured, self._began + patience - time.monotonic())
        flawed = [one["command"] for one in outcomes if not RunSummary.parse(one).is_flawless]
        if self._result and flawed:
            runner.wait_for(self._finished, float("inf"))
            for text in self._untold:
                if text.endswith(_UNCONFINED):
                    runner.announce(text)
            self._untold.clear()
            self._diagnose(flawed, runner)
        return self._result

    def whole_result(self, runner: Runner) -> BaselineResult:
        """Work all of it out on this thread."""
        self._measure(runner)
        self._diagnose(self._environment.spec.commands, runner)
        assert self._result
        return self._result

    def _work(self) -> None:
        try:
            with suppress(ForemanError, OSError):  # the job is then judged without it
                self._measure(self._runner)
                self._measured.cancel()
                self._diagnose(self._suspects(), self._runner)
        finally:
            for event in (self._started, self._measured, self._finished):
                event.cancel()

    @cached_property
    def _environment_key(self) -> str:
        environment = self._environment
        variables = {
            name: "" if credentials.is_secret(name, value) else value
            for name, value in sorted(os.environ.items())
            if not _OF_A_TERMINAL.fullmatch(name)
        }
        spec = environment.spec
        return short_digest(
            (VERSION, environment.project, environment.mechanism.name),
            (spec.seconds, spec.allow, environment.stamp(), variables),
        )

    def _place_for(self, *facts: object) -> Path:
        name = short_digest(self._environment_key, *facts)
        return self._environment.project.shared_state / "baselines" / name

    @cached_property
    def _folder(self) -> Path:
        folder = self._place_for(self._base.commit)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _mark_of_own_skips(self, outcome: CheckOutcome) -> Path:
        """It exists once this many skips have proved to be the suite's own, on any commit."""
        return self._place_for(outcome["command"], RunSummary.parse(outcome).skipped)

    def _measure(self, runner: Runner) -> None:
        if self._environment.project.in_place and not self._is_settled(self._load()):
            self._prepare(runner)
        if files.is_locked(self._folder):  # another job is at it
            self._note_start()
        with runner.lock(self._folder):
            self._result = self._load() or self._run_checks(runner)
        self._note_start()

    def _note_start(self) -> None:
        if not self._started.cancelled:
            self._began = time.monotonic()
            self._started.cancel()

    def _prepare(self, runner: Runner) -> Preparation:
        if not self._prepared:
            self._prepared = self._environment.check_out(self._slot, self._base, runner)
        return self._prepared

    def _run_checks(self, runner: Runner) -> BaselineResult:
        environment = self._environment
        prepared = self._prepare(runner)
        ready = prepared.ready
        self._note_start()
        if prepared.failure:
            return BaselineResult([], failed_setup=prepared.failure)
        found = routes.find(ready, environment.spec, is_confined=environment.is_confined)
        if found and not environment.project.in_place:
            return BaselineResult([], route=found[0])
        outcomes = []
        for command in environment.spec.commands:
            outcome = environment.run(command, ready, Purpose.CHECK, runner)
            outcomes.append(outcome)
            start_failure = failures.find_start_failure(outcome, ready)
            if not start_failure or start_failure.cause is failures.StartCause.TARGET:
                continue
            # Neither is stored: the user may fix it at any moment.
            found = routes.settings_that_name_checkout(ready)
            if found and not environment.project.in_place:  # what it lacks is hidden there
                return BaselineResult(outcomes, route=found[0])
            return BaselineResult(outcomes, start_failure, prepared.failed_base_install)
        return self._store(BaselineResult(outcomes))

    def _suspects(self) -> list[str]:
        """List the checks that are worth a run without confinement before any job has failed."""
        if not (self._result and self._prepared):
            return []
        allowances = self._environment.spec.allowances
        return [
            outcome["command"]
            for outcome in self._undiagnosed(self._result)
            if self._has_unexplained_skips(outcome)
            or diagnosis.guess_allowances(outcome, self._prepared.ready, allowances)
        ]

    def _has_unexplained_skips(self, outcome: CheckOutcome) -> bool:
        return (
            RunSummary.parse(outcome).skipped > 0 and not self._mark_of_own_skips(outcome).exists()
        )

    def _undiagnosed(self, result: BaselineResult) -> list[CheckOutcome]:
        is_confined = self._environment.is_confined
        if result.start_failure or not (is_confined and self._base.is_users_code):
            return []
        flawed = [
            one for one in result.outcomes if one["exit"] != 0 or self._has_unexplained_skips(one)
        ]
        return [one for one in flawed if one["command"] not in result.diagnosed]

    def _is_settled(self, result: BaselineResult | None) -> bool:
        return result is not None and not self._undiagnosed(result)

    def _diagnose(self, commands: Sequence[str], runner: Runner) -> None:
        if not self._result or not commands or self._is_settled(self._result):
            return
        with runner.lock(self._folder):
            result = self._load() or self._result
            for outcome in self._undiagnosed(result):
                if outcome["command"] in commands:
                    need = self._need_of(outcome, runner)
                    if not need:
                        self._mark_of_own_skips(outcome).mkdir(exist_ok=True)
                    needs = [*result.needs, need] if need else result.needs
                    diagnosed = [*result.diagnosed, outcome["command"]]
                    result = self._store(result._replace(needs=needs, diagnosed=diagnosed))
            self._result = result

    def _need_of(self, outcome: CheckOutcome, runner: Runner) -> MissingAllowance | None:
        environment = self._environment
        runner.announce(f"{outcome['command']} {_UNCONFINED}")
        quiet = runner.quiet()

        def trial(command: str, allow: Sequence[str]) -> CheckOutcome:
            # What one run downloads must not serve the next. In place no new copy is safe.
            if not environment.project.in_place:
                self._prepared = None
            ready = self._prepare(quiet).ready
            allowances = environment.spec.allowing(allow).allowances
            mechanism = UNCONFINED if allowances.everything else environment.mechanism
            with open_command_context(ready, Purpose.CHECK, allowances, mechanism) as site:
                return run_as_written(command, ready, site, quiet)

        ready = self._prepare(quiet).ready
        allowances = environment.spec.allowances
        return diagnosis.diagnose(outcome, ready, allowances, self._slot.checkout.git, trial)

    def _store(self, result: BaselineResult) -> BaselineResult:
        stored = {
            "outcomes": result.outcomes,
            "diagnosed": result.diagnosed,
            "needs": [need._asdict() for need in result.needs],
        }
        files.replace(self._folder / "result.json", json.dumps(stored), durable=False)
        return result

    def _load(self) -> BaselineResult | None:
        path = self._folder / "result.json"
        try:
            age = time.time() - path.stat().st_mtime
            stored: dict[str, Any] = files.read_object(path)
        except (ForemanError, OSError):
            return None
        if not 0 <= age < _KEPT_SECONDS:
            return None
        needs = [MissingAllowance(**need) for need in stored["needs"]]
        return BaselineResult(stored["outcomes"], needs=needs, diagnosed=stored["diagnosed"])
