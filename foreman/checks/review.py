"""Running a job's checks on its change. Only our own run of a check counts."""

from collections.abc import Sequence

from foreman.checks import diagnosis, failures, ignored_files, oracles, routes, staleness, verdict
from foreman.checks.baseline import Baseline
from foreman.checks.ecosystems.python import builds
from foreman.checks.environment import Environment, Preparation
from foreman.checks.hook_guard import HookGuard
from foreman.checks.installs import Revision
from foreman.checks.ready_folder import Purpose, ReadyFolder
from foreman.checks.runner import Runner
from foreman.checks.verdict import Verdict
from foreman.errors import ForemanError
from foreman.git import changes, patterns, rebasing, workspaces
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of

_CHANGE_MESSAGE = "To check"


def protected_in(change: Change, workspace: Workspace, spec: CheckSpec) -> list[str]:
    touched = dict.fromkeys([*change.paths, *change.committed, *change.ignored])
    return patterns.protected_among(touched, spec.protected, workspace.inside)


def precheck(change: Change, workspace: Workspace, spec: CheckSpec) -> ForemanError | None:
    """Find what rejects a change before any check runs."""
    protected = protected_in(change, workspace, spec)
    if protected:
        return ForemanError("protected_changed", f"The job changed {some_of(protected)}.")
    if spec.has_checks and not change.paths:
        return ForemanError("nothing_changed", "The job changed no file.")
    return None


class Review:
    """One run of a job's checks."""

    def __init__(self, environment: Environment, baseline: Baseline | None, runner: Runner) -> None:
        self._environment = environment
        self._spec = environment.spec
        self._baseline = baseline
        self._runner = runner

    def of_change(self, change: Change, workspace: Workspace) -> Verdict:
        """Judge a job's change: in a clean checkout if it has a worktree, and else in place."""
        objection = precheck(change, workspace, self._spec)
        if objection:
            return Verdict(objection)
        marked = rebasing.unresolved(workspace) if isinstance(workspace, Worktree) else []
        if marked:
            lines = [f"{path} still holds conflict markers" for path in marked]
            return verdict.from_outcomes([_own_failure("conflict check", lines)])
        compared = []
        if self._spec.oracle:
            git = workspaces.scratch_git(workspace)
            oracle = self._spec.oracle
            compared.append(oracles.compare(oracle, git, workspace.base, change.tree, change.paths))
        if not self._spec.commands:
            return verdict.from_outcomes(compared)
        revision = self._revision_of(change, workspace)
        if isinstance(workspace, InPlace):
            return self.in_place(revision, change.paths, compared)
        return self.judge_commit(revision, change.paths, compared)

    def _revision_of(self, change: Change, workspace: Workspace) -> Revision:
        assert self._environment.base
        parent = self._environment.base.commit
        tree = change.tree
        if isinstance(workspace, Worktree):
            parent, tree = changes.without_setup(workspace, change)
        commit = Git(workspace.repository).snapshot_commit(tree, _CHANGE_MESSAGE, parent)
        return Revision(commit, change.snapshot.submodules)

    def judge_commit(
        self, revision: Revision, changed: Sequence[str], earlier: Sequence[CheckOutcome] = ()
    ) -> Verdict:
        """Run the checks on a clean checkout of a commit."""
        environment = self._environment
        prepared = environment.check_out(
            environment.clean_checkout("clean"), revision, self._runner
        )
        return self._run_checks(prepared, changed, earlier)

    def in_place(
        self,
        revision: Revision | None,
        changed: Sequence[str] = (),
        earlier: Sequence[CheckOutcome] = (),
    ) -> Verdict:
        environment = self._environment
        prepared = environment.prepare_in_place(environment.state / "clean", revision, self._runner)
        mechanism = environment.mechanism
        guarded = prepared.ready.git.protected
        if mechanism.enforces_protected or not environment.is_confined:
            guarded = ()
        opened = self._spec.allowances.writable
        closed = [one for one in guarded if not any(paths.is_within(one, path) for path in opened)]
        guard = HookGuard(closed, environment.state)
        builds.remove_bytecode(environment.project.top, changed)
        try:
            decided = self._run_checks(prepared, changed, earlier)
        finally:
            warning = guard.restore()
        builds.remove_bytecode(environment.project.top, changed)
        stale = staleness.stale_in_place(prepared.ready.dependencies, environment.users, changed)
        if stale and not decided.fault:
            rejection = verdict.from_outcomes(
                [*decided.outcomes, _own_failure("build check", stale)]
            )
            decided = decided._replace(fault=rejection.fault, outcomes=rejection.outcomes)
        return decided._replace(warning=warning)

    def _run_checks(
        self, prepared: Preparation, changed: Sequence[str], earlier: Sequence[CheckOutcome]
    ) -> Verdict:
        mechanism = self._environment.mechanism
        decided = self._decide(prepared, changed, earlier)
        return decided._replace(confinement=mechanism.name, left_open=mechanism.leaves_open)

    def _decide(
        self, prepared: Preparation, changed: Sequence[str], earlier: Sequence[CheckOutcome]
    ) -> Verdict:
        environment = self._environment
        ready = prepared.ready
        if prepared.failure and not prepared.is_failure_the_jobs:
            return Verdict(verdict.cannot_install(prepared.failure), earlier)
        if prepared.failure:
            return verdict.from_outcomes([*earlier, prepared.failure])
        found = routes.find(ready, self._spec, is_confined=environment.is_confined)
        if found:
            return Verdict(routes.as_error(found[0]), earlier)
        # All of them run, even after one fails, so that a fix round hears of every failure.
        outcomes = []
        start_failure = []
        for command in self._spec.commands:
            outcome = environment.run(command, ready, Purpose.CHECK, self._runner)
            outcomes.append(outcome)
            reason = failures.find_start_failure(outcome, ready)
            if reason:
                start_failure.append(reason)
        base = self._baseline.result_for(outcomes, self._runner) if self._baseline else None
        everything = [*earlier, *outcomes]
        decided = verdict.decide(
            everything, start_failure, changed, base, prepared.failed_base_install
        )
        undiagnosed = [one for one in outcomes if not (base and one["command"] in base.diagnosed)]
        return self._with_hints(decided, undiagnosed, ready)

    def _with_hints(
        self, decided: Verdict, undiagnosed: Sequence[CheckOutcome], ready: ReadyFolder
    ) -> Verdict:
        """Pass on what the output suggests, where that is too unsure to stop the job for."""
        fault = decided.fault
        if not fault or fault.code != "check_failed":
            return decided
        advice = self._advice(decided.outcomes, undiagnosed, ready)
        if not advice:
            return decided
        hinted = ForemanError(fault.code, fault.detail, f"{advice} {fault.next_step}")
        return decided._replace(fault=hinted)

    def _advice(
        self,
        outcomes: Sequence[CheckOutcome],
        undiagnosed: Sequence[CheckOutcome],
        ready: ReadyFolder,
    ) -> str | None:
        output = "\n".join(outcome["tail"] for outcome in outcomes if outcome["exit"] != 0)
        lacked = ignored_files.find_missing(output, ready) or ignored_files.find_missing_dotenv(
            ready
        )
        if lacked:
            return f"A clean checkout lacks your {lacked}, if that matters. {ignored_files.ADVICE}"
        for outcome in undiagnosed:
            hints = diagnosis.guess_allowances(outcome, ready, self._spec.allowances)
            if hints and outcome["exit"] != 0 and self._environment.is_confined:
                return f"Checks are confined; if yours need {hints[0]}, add it with --check-allow."
        return None


def _own_failure(name: str, lines: Sequence[str]) -> CheckOutcome:
    return CheckOutcome(command=name, exit=1, seconds=0, tail="\n".join(lines))
