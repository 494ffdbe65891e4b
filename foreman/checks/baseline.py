"""The result of a job's checks on its base. It is worked out beside the worker's turn.

There are two steps. First the checks run confined, as the job's own will. Then a check that failed
or skipped tests may be diagnosed: run again unconfined, to see whether confinement is the cause.

Jobs with the same commit and environment share one baseline. The first runs it, and holds the lock
on its folder meanwhile.
"""

import contextvars
import logging
import math
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from foreman import files
from foreman.checks import diagnosis, failures, routes
from foreman.checks.baseline_cache import BaselineCache
from foreman.checks.clean_checkout import Revision
from foreman.checks.confinement.policy import UNCONFINED
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.environment import Environment, Preparation, run_as_written
from foreman.checks.failures import StartCause
from foreman.checks.grants import Purpose, open_command_context
from foreman.checks.run_summary import RunSummary
from foreman.checks.runner import Runner
from foreman.checks.verdict import BaselineResult
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome
from foreman.system import trees
from foreman.system.waiting import CancelToken

logger = logging.getLogger(__name__)

# A request waits this long for the baseline's checks to start, and then this long for their result.
_PREPARING_SECONDS = 2.0
HOLD_SECONDS = 3.0
# A verdict waits until the checks have taken this many times as long on the base as on the change.
_SLOWDOWN_LIMIT = 1.5


class _UnconfinedRun(NamedTuple):
    """A run of a check without confinement, which the user is told about."""

    command: str

    def announce(self, runner: Runner) -> None:
        runner.announce(f"{self.command} on your own commit, unconfined, to compare")


class Baseline:
    """Runs a job's checks on its base, on a thread of its own once `start` is called.

    Each method that waits takes the job's runner, so that cancelling the job ends the wait.
    """

    def __init__(self, environment: Environment, base: Revision, mark: str) -> None:
        self._environment = environment
        self._base = base
        self._cache = BaselineCache(environment, base.commit)
        self._checkout = environment.clean_checkout("baseline")
        self._prepared: Preparation | None = None
        self._result: BaselineResult | None = None
        self._started_at = time.monotonic()
        # These tokens serve as events: each is set once, by `cancel`. Unlike a threading.Event,
        # a token can be waited for together with the job's own cancellation.
        self._started = CancelToken()  # the checkout is ready, or another job is running the checks
        self._measured = CancelToken()  # the confined checks have ended
        self._finished = CancelToken()  # so has their diagnosis
        self._stop = CancelToken()
        self._unannounced: list[_UnconfinedRun] = []
        self._background_runner = Runner.stopped_by(self._stop, mark, environment.spec.seconds)
        # In a copy of the caller's context, the thread's log lines reach the turn's log.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run_in_background,), daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Stop the thread, and delete the baseline's checkout."""
        self._stop.cancel()
        if self._thread.is_alive():
            self._thread.join()
        trees.remove(self._checkout.path)

    def early_result(self, runner: Runner) -> BaselineResult | None:
        """Wait a few seconds for the result: a check that can't start usually shows it at once."""
        if self._environment.project.in_place:
            # The copy must be whole before the worker can touch what it is made from.
            runner.wait_for(self._started, runner.seconds)
        else:
            runner.wait_for(self._started, _PREPARING_SECONDS)
        runner.wait_for(self._finished, self._seconds_left_of(HOLD_SECONDS))
        return self._result

    def result_for(self, outcomes: Sequence[CheckOutcome], runner: Runner) -> BaselineResult | None:
        """Return as much as is needed to judge these outcomes of the job's own checks."""
        # A base that takes far longer than the job did, or hangs, does not explain the job.
        jobs_seconds = sum(outcome["seconds"] for outcome in outcomes)
        time_limit = _SLOWDOWN_LIMIT * jobs_seconds + HOLD_SECONDS
        runner.wait_for(self._started, runner.seconds)
        runner.wait_for(self._measured, self._seconds_left_of(time_limit))

        flawed_commands = []
        for outcome in outcomes:
            if not RunSummary.parse(outcome).is_flawless:
                flawed_commands.append(outcome["command"])
        if self._result and flawed_commands:
            runner.wait_for(self._finished, math.inf)
            for unconfined_run in self._unannounced:
                unconfined_run.announce(runner)
            self._unannounced.clear()
            self._diagnose(flawed_commands, runner)
        return self._result

    def run_all_now(self, runner: Runner) -> BaselineResult:
        """Run and diagnose all of the checks on this thread, in place of `start`."""
        self._measure(runner)
        self._diagnose(self._environment.spec.commands, runner)
        assert self._result
        return self._result

    def _seconds_left_of(self, seconds: float) -> float:
        return self._started_at + seconds - time.monotonic()

    def _run_in_background(self) -> None:
        try:
            self._measure(self._background_runner)
            self._measured.cancel()
            self._diagnose(self._suspect_commands(), self._background_runner)
        except ForemanError as error:  # the job is then judged without it
            logger.debug("baseline: ended early with %s", error.code)
        except OSError as error:
            logger.debug("baseline: ended early with %s", type(error).__name__)
        finally:
            self._started.cancel()
            self._measured.cancel()
            self._finished.cancel()

    def _measure(self, runner: Runner) -> None:
        """Load the result of the confined checks, or run them if no job has."""
        # In place, a copy that may be needed later must be made before the worker starts.
        if self._environment.project.in_place and not self._is_complete(self._cache.load()):
            self._prepare(runner)
        if files.is_locked(self._cache.folder):
            logger.debug("baseline: waiting for another job's run on %s", self._base.commit)
            self._mark_started()
        with runner.lock(self._cache.folder):
            result = self._cache.load()
            if result:
                logger.debug("baseline: reusing the stored result for %s", self._base.commit)
            else:
                logger.debug("baseline: running the checks on %s", self._base.commit)
                result = self._run_checks(runner)
            self._result = result
        self._mark_started()

    def _mark_started(self) -> None:
        if not self._started.cancelled:
            self._started_at = time.monotonic()
            self._started.cancel()

    def _prepare(self, runner: Runner) -> Preparation:
        if not self._prepared:
            self._prepared = self._environment.check_out(self._checkout, self._base, runner)
        return self._prepared

    def _run_checks(self, runner: Runner) -> BaselineResult:
        """Run the checks, confined. The result is stored only if they could run."""
        environment = self._environment
        in_place = environment.project.in_place
        prepared = self._prepare(runner)
        ready = prepared.ready
        self._mark_started()
        if prepared.failure:
            return BaselineResult([], failed_setup=prepared.failure)
        found_routes = routes.find(ready, environment.spec, is_confined=environment.is_confined)
        if found_routes and not in_place:
            return BaselineResult([], route=found_routes[0])

        outcomes = []
        for command in environment.spec.commands:
            outcome = environment.run(command, ready, Purpose.CHECK, runner)
            outcomes.append(outcome)
            start_failure = failures.find_start_failure(outcome, ready)
            if not start_failure or start_failure.cause is StartCause.TARGET:
                continue
            logger.debug("baseline: a check can't start (%s)", start_failure.cause.value)
            # Neither result is stored: the user may fix the cause at any moment.
            found_routes = routes.settings_that_name_checkout(ready)
            if found_routes and not in_place:  # what it lacks is in the hidden checkout
                return BaselineResult(outcomes, route=found_routes[0])
            return BaselineResult(
                outcomes, start_failure=start_failure, failed_install=prepared.failed_base_install
            )
        result = BaselineResult(outcomes)
        self._cache.store(result)
        return result

    def _suspect_commands(self) -> list[str]:
        """List the checks that are worth a run without confinement before any job has failed."""
        if not self._result or not self._prepared:
            return []
        ready = self._prepared.ready
        allowances = self._environment.spec.allowances
        suspects = []
        for outcome in self._outcomes_to_diagnose(self._result):
            has_skips = self._has_unexplained_skips(outcome)
            if has_skips or diagnosis.guess_allowances(outcome, ready, allowances):
                suspects.append(outcome["command"])
        return suspects

    def _has_unexplained_skips(self, outcome: CheckOutcome) -> bool:
        if RunSummary.parse(outcome).skipped == 0:
            return False
        return not self._cache.has_explained_skips(outcome)

    def _outcomes_to_diagnose(self, result: BaselineResult) -> list[CheckOutcome]:
        """List the failures and skips that have not been compared with an unconfined run."""
        if not self._environment.is_confined or result.start_failure:
            return []
        if not self._base.is_users_code:  # a worker's code never runs unconfined
            return []
        outcomes = []
        for outcome in result.outcomes:
            is_flawed = outcome["exit"] != 0 or self._has_unexplained_skips(outcome)
            if is_flawed and outcome["command"] not in result.diagnosed:
                outcomes.append(outcome)
        return outcomes

    def _is_complete(self, result: BaselineResult | None) -> bool:
        """Return whether there is a result, and nothing in it is left to diagnose."""
        if result is None:
            return False
        return not self._outcomes_to_diagnose(result)

    def _diagnose(self, commands: Sequence[str], runner: Runner) -> None:
        """Find out what these checks need, unless that is known, and store it."""
        if not self._result or not commands:
            return
        if self._is_complete(self._result):
            return
        with runner.lock(self._cache.folder):
            result = self._cache.load() or self._result  # another job may have got further
            for outcome in self._outcomes_to_diagnose(result):
                if outcome["command"] not in commands:
                    continue
                need = self._find_missing_allowance(outcome, runner)
                if need:
                    result = result._replace(needs=[*result.needs, need])
                else:
                    self._cache.note_explained_skips(outcome)
                result = result._replace(diagnosed=[*result.diagnosed, outcome["command"]])
                self._cache.store(result)
            self._result = result

    def _find_missing_allowance(
        self, outcome: CheckOutcome, runner: Runner
    ) -> MissingAllowance | None:
        unconfined_run = _UnconfinedRun(outcome["command"])
        if runner is self._background_runner:
            # Listeners are called only on the job's own thread.
            self._unannounced.append(unconfined_run)
        else:
            unconfined_run.announce(runner)
        quiet_runner = runner.quiet()

        def trial(command: str, allow: Sequence[str]) -> CheckOutcome:
            return self._run_trial(command, allow, quiet_runner)

        return diagnosis.diagnose(
            outcome,
            ready=self._prepare(quiet_runner).ready,
            allowances=self._environment.spec.allowances,
            git=self._checkout.checkout.git,
            trial=trial,
        )

    def _run_trial(self, command: str, allow: Sequence[str], runner: Runner) -> CheckOutcome:
        """Run a check on the base, with these values of --check-allow added."""
        environment = self._environment
        # What one run downloads must not serve the next. In place no new copy is safe.
        if not environment.project.in_place:
            self._prepared = None
        ready = self._prepare(runner).ready
        allowances = environment.spec.allowing(allow).allowances
        mechanism = UNCONFINED if allowances.everything else environment.mechanism
        with open_command_context(ready, Purpose.CHECK, allowances, mechanism) as context:
            return run_as_written(command, ready, context, runner)
