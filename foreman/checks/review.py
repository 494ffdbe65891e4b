"""Run a job's checks on its change. Only our own run of a check counts."""

import logging
from collections.abc import Sequence

from foreman.checks import diagnosis, failures, ignored_files, oracles, routes, staleness, verdict
from foreman.checks.baseline import Baseline
from foreman.checks.clean_checkout import Revision
from foreman.checks.ecosystems.python import builds
from foreman.checks.environment import Environment, Preparation
from foreman.checks.grants import Purpose
from foreman.checks.hook_guard import HookGuard
from foreman.checks.project import is_within_any
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.runner import Runner
from foreman.checks.verdict import BaselineResult, Verdict
from foreman.errors import ForemanError
from foreman.git import changes, conflicts, patterns, workspaces
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system.text import some_of

logger = logging.getLogger(__name__)

_SNAPSHOT_MESSAGE = "To check"


def changed_protected_paths(change: Change, workspace: Workspace, spec: CheckSpec) -> list[str]:
    """List the protected paths that a change touches."""
    touched = dict.fromkeys([*change.paths, *change.committed, *change.ignored])
    return patterns.protected_among(touched, spec.protected, workspace.inside)


def precheck(change: Change, workspace: Workspace, spec: CheckSpec) -> ForemanError | None:
    """Return what rejects a change before any check runs, if anything does."""
    protected = changed_protected_paths(change, workspace, spec)
    if protected:
        return ForemanError("protected_changed", f"The job changed {some_of(protected)}.")
    if spec.has_checks and not change.paths:
        return ForemanError("nothing_changed", "The job changed no file.")
    return None


class Review:
    """One run of a job's checks. It gathers the evidence, and `verdict` decides on it.

    In its methods, `changed` lists the paths of the change, and `earlier` holds the outcomes that
    are already known, such as an oracle's.
    """

    def __init__(self, environment: Environment, baseline: Baseline | None, runner: Runner) -> None:
        self._environment = environment
        self._spec = environment.spec
        self._baseline = baseline
        self._runner = runner

    def judge_change(self, change: Change, workspace: Workspace) -> Verdict:
        """Judge a job's change: in a clean checkout if it has a worktree, and else in place."""
        rejection = precheck(change, workspace, self._spec)
        if rejection:
            return Verdict(rejection)
        if isinstance(workspace, Worktree):
            conflicted = conflicts.unresolved(workspace, change)
            if conflicted:
                lines = [f"{path} still holds conflict markers" for path in conflicted]
                return verdict.from_outcomes([_failed_outcome("conflict check", lines)])

        oracle_outcomes = []
        if self._spec.oracle:
            outcome = oracles.compare(
                self._spec.oracle,
                git=workspaces.scratch_git(workspace),
                base=change.base,
                tree=change.tree,
                changed=change.paths,
            )
            oracle_outcomes.append(outcome)
        if not self._spec.commands:
            return verdict.from_outcomes(oracle_outcomes)

        revision = self._commit_change(change, workspace)
        if isinstance(workspace, InPlace):
            return self.in_place(revision, change.paths, oracle_outcomes)
        return self.judge_commit(revision, change.paths, oracle_outcomes)

    def judge_commit(
        self, revision: Revision, changed: Sequence[str], earlier: Sequence[CheckOutcome] = ()
    ) -> Verdict:
        """Run the checks on a clean checkout of a commit."""
        checkout = self._environment.clean_checkout("clean")
        prepared = self._environment.check_out(checkout, revision, self._runner)
        return self._judge(prepared, changed, earlier)

    def in_place(
        self,
        revision: Revision | None,
        changed: Sequence[str] = (),
        earlier: Sequence[CheckOutcome] = (),
    ) -> Verdict:
        """Run the checks in the user's own folder. `revision` is None outside a repository."""
        environment = self._environment
        top = environment.project.top
        prepared = environment.prepare_in_place(environment.state / "clean", revision, self._runner)
        guard = HookGuard(self._paths_to_guard(prepared.ready), environment.state)
        builds.remove_bytecode(top, changed)
        try:
            decision = self._judge(prepared, changed, earlier)
        finally:
            warning = guard.restore()
        builds.remove_bytecode(top, changed)

        all_dependencies = prepared.ready.dependencies
        stale = staleness.stale_in_place(all_dependencies, environment.users_source, changed)
        if stale and not decision.fault:
            logger.debug("the checks passed, but on a stale build")
            outcomes = [*decision.outcomes, _failed_outcome("build check", stale)]
            rejection = verdict.from_outcomes(outcomes)
            decision = decision._replace(fault=rejection.fault, outcomes=rejection.outcomes)
        return decision._replace(warning=warning)

    def _commit_change(self, change: Change, workspace: Workspace) -> Revision:
        """Make a commit of the change, on no branch, so that it can be checked out."""
        assert self._environment.base
        if isinstance(workspace, Worktree):
            parent, tree = changes.without_setup(workspace, change)
        else:
            parent = self._environment.base.commit
            tree = change.tree
        commit = Git(workspace.repository).snapshot_commit(tree, _SNAPSHOT_MESSAGE, parent)
        return Revision(commit, change.snapshot.submodules)

    def _paths_to_guard(self, ready: ReadyFolder) -> list[str]:
        """List the paths that a check must not change, where the mechanism can't prevent it."""
        environment = self._environment
        if environment.mechanism.enforces_protected or not environment.is_confined:
            return []
        opened = self._spec.allowances.writable
        return [path for path in ready.git.protected if not is_within_any(path, opened)]

    def _judge(
        self, prepared: Preparation, changed: Sequence[str], earlier: Sequence[CheckOutcome]
    ) -> Verdict:
        """Return the verdict on a prepared folder, with the confinement that it was reached in."""
        mechanism = self._environment.mechanism
        decision = self._find_obstacle(prepared, earlier)
        if decision is None:
            decision = self._run_checks(prepared, changed, earlier)
        if decision.fault:
            logger.debug("verdict of the checks: %s", decision.fault.code)
        else:
            logger.debug("verdict of the checks: passed")
        return decision._replace(confinement=mechanism.name, left_open=mechanism.leaves_open)

    def _find_obstacle(
        self, prepared: Preparation, earlier: Sequence[CheckOutcome]
    ) -> Verdict | None:
        """Return the verdict on a folder in which running the checks would prove nothing."""
        if prepared.failure:
            logger.debug("no check runs, because the set-up or an install failed")
            if prepared.is_caused_by_change:
                return verdict.from_outcomes([*earlier, prepared.failure])
            return Verdict(verdict.cannot_install(prepared.failure), earlier)
        is_confined = self._environment.is_confined
        found_routes = routes.find(prepared.ready, self._spec, is_confined=is_confined)
        if found_routes:
            logger.debug("no check runs, because one could reach the user's checkout")
            return Verdict(routes.as_error(found_routes[0]), earlier)
        return None

    def _run_checks(
        self, prepared: Preparation, changed: Sequence[str], earlier: Sequence[CheckOutcome]
    ) -> Verdict:
        ready = prepared.ready
        outcomes = []
        start_failures = []
        # All of them run, even after one fails, so that a fix round hears of every failure.
        for number, command in enumerate(self._spec.commands, start=1):
            outcome = self._environment.run(command, ready, Purpose.CHECK, self._runner)
            outcomes.append(outcome)
            start_failure = failures.find_start_failure(outcome, ready)
            if start_failure:
                logger.debug("check %d can't start (%s)", number, start_failure.cause.value)
                start_failures.append(start_failure)

        baseline = None
        if self._baseline:
            baseline = self._baseline.result_for(outcomes, self._runner)
        logger.debug("deciding (has a baseline: %s)", baseline is not None)
        decision = verdict.decide(
            outcomes=[*earlier, *outcomes],
            start_failures=start_failures,
            changed=changed,
            baseline=baseline,
            failed_install=prepared.failed_base_install,
        )
        return self._add_hint(decision, _undiagnosed(outcomes, baseline), ready)

    def _add_hint(
        self, decision: Verdict, undiagnosed: Sequence[CheckOutcome], ready: ReadyFolder
    ) -> Verdict:
        """Pass on what the output suggests, where that is too unsure to stop the job for."""
        fault = decision.fault
        if not fault or fault.code != "check_failed":
            return decision
        hint = _hint_at_ignored_file(decision.outcomes, ready)
        if not hint:
            hint = self._hint_at_allowance(undiagnosed, ready)
        if not hint:
            return decision
        hinted_fault = ForemanError(fault.code, fault.detail, f"{hint} {fault.next_step}")
        return decision._replace(fault=hinted_fault)

    def _hint_at_allowance(
        self, outcomes: Sequence[CheckOutcome], ready: ReadyFolder
    ) -> str | None:
        if not self._environment.is_confined:
            return None
        for outcome in outcomes:
            if outcome["exit"] == 0:
                continue
            guesses = diagnosis.guess_allowances(outcome, ready, self._spec.allowances)
            if guesses:
                guess = guesses[0]
                return f"Checks are confined; if yours need {guess}, add it with --check-allow."
        return None


def _hint_at_ignored_file(outcomes: Sequence[CheckOutcome], ready: ReadyFolder) -> str | None:
    output = "\n".join(outcome["tail"] for outcome in outcomes if outcome["exit"] != 0)
    missing = ignored_files.find_missing(output, ready)
    if not missing:
        missing = ignored_files.find_missing_dotenv(ready)
    if not missing:
        return None
    return f"A clean checkout lacks your {missing}, if that matters. {ignored_files.ADVICE}"


def _undiagnosed(
    outcomes: Sequence[CheckOutcome], baseline: BaselineResult | None
) -> Sequence[CheckOutcome]:
    """Leave out the checks that the baseline has compared with an unconfined run."""
    if baseline is None:
        return outcomes
    return [outcome for outcome in outcomes if outcome["command"] not in baseline.diagnosed]


def _failed_outcome(name: str, lines: Sequence[str]) -> CheckOutcome:
    """Report a problem that we found ourselves as a failed check, so that it earns a fix round."""
    return CheckOutcome(command=name, exit=1, seconds=0, tail="\n".join(lines))
