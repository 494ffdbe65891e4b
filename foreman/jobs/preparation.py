"""Getting a job's folder ready, before anything is sent."""

from contextlib import suppress

from foreman.antigravity_native import rules
from foreman.checks import environment, verdict
from foreman.checks.checker import Checker, WorkerAccess
from foreman.errors import ForemanError, usage_error
from foreman.git import (
    backups,
    bases,
    changes,
    conflicts,
    fast_forward,
    ignored,
    ignored_work,
    job_branch,
    job_setup,
    rebasing,
    setup_files,
    starting_points,
    workspaces,
)
from foreman.git.earlier_jobs import EarlierJob
from foreman.jobs import acceptance, checking, locks, worktrees
from foreman.jobs.checking import JobChecks
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns.lifecycle import TurnPreparation
from foreman.turns.owner import Owner
from foreman.turns.planning.plan import LaunchPlan


class FolderPreparation(TurnPreparation):
    """Makes or re-enters a turn's workspace, installs its dependencies and starts its baseline."""

    def __init__(self, owner: Owner, checks: JobChecks) -> None:
        self._owner = owner
        self._checks = checks

    def before_launch(self, plan: LaunchPlan) -> LaunchPlan:
        if plan.intent.command != "run":
            return plan
        if not plan.intent.is_fix_round:
            self._check_concurrent_jobs()
            if plan.workspace:
                fast_forward.repair(plan.workspace.repository)
        if isinstance(plan.workspace, Worktree):
            return self._prepare_worktree(plan, plan.workspace)
        if plan.options.check:
            return self._prepare_in_place(plan)
        return plan

    def before_sending(self, plan: LaunchPlan) -> None:
        """Refuse a turn that no check could judge."""
        if not plan.options.check:
            self._note_start(plan)  # nothing needed it earlier, so it is done while agy starts
            return
        if plan.intent.is_fix_round:
            return
        workspace = self._owner.ledger.job_of(self._owner.record).workspace
        checker = self._checks.checker(self._owner, workspace)
        refusal = checker.before_turn(checking.runner_for(self._owner))
        if refusal.fault:
            self._owner.note(**checking.details_of(refusal))
            raise refusal.fault

    def _check_concurrent_jobs(self) -> None:
        """Refuse a report that another turn is writing, and warn of others in the same folder."""
        ours = self._owner.record
        neighbours = 0
        for other in self._owner.ledger.turns.unsettled():
            if other.sequence >= ours.sequence:  # of two, the later one gives way
                continue
            if ours.report and other.report == ours.report:
                detail = f"{other.id} is writing {ours.report}."
                raise usage_error(detail, "Choose another --report.")
            if other.kind == "run" and paths.is_within(other.cwd, ours.cwd):
                neighbours += 1
        if not neighbours:
            return
        warning = f"{neighbours} other worker(s) may be editing {ours.cwd}"
        warning += "; --worktree keeps them apart"
        with suppress(ForemanError):
            self._owner.note(warning=warning)
        self._owner.emit("warning", warning)

    def _save(self, workspace: Workspace) -> None:
        self._owner.ledger.jobs.save_workspace(self._owner.record.job, workspace)

    def _start_checker(self, workspace: Workspace | None) -> Checker:
        checker = self._checks.checker(self._owner, workspace)
        checker.start_baseline(checking.baseline_mark(self._owner.record))
        return checker

    # In the user's own folder

    def _prepare_in_place(self, plan: LaunchPlan) -> LaunchPlan:
        workspace = self._note_start(plan)
        checker = self._start_checker(workspace)
        checker.prepare_in_place(checking.runner_for(self._owner))
        top = workspace.top if workspace else plan.cwd
        return _with_access(plan, checker.worker_access(top))

    def _note_start(self, plan: LaunchPlan) -> InPlace | None:
        """Note the user's own folder as it is, so that the worker's changes can be told apart."""
        if not isinstance(plan.workspace, InPlace):
            return None
        record = self._owner.record
        workspace = plan.workspace
        if plan.intent.earlier:
            stored = self._owner.ledger.job_of(record).workspace
            if isinstance(stored, InPlace):
                workspace = stored
        try:
            workspace = starting_points.begin_in_place(workspace)
            if plan.options.protect:
                ignored.record_start(workspace, plan.options.protect)
        except ForemanError:
            if acceptance.needs_verdict(record):
                raise
            self._owner.ledger.jobs.forget_workspace(record.job)  # only its list of changes is lost
            return None
        self._save(workspace)
        return workspace

    # In a worktree

    def _prepare_worktree(self, plan: LaunchPlan, planned: Worktree) -> LaunchPlan:
        if plan.intent.earlier:
            worktree = self._reenter(plan)
        else:
            worktree = self._create(plan, planned)
            worktree = self._install(plan, worktree)
        checker = self._start_checker(worktree)
        return _with_access(plan, checker.worker_access(worktree.top))

    def _create(self, plan: LaunchPlan, worktree: Worktree) -> Worktree:
        built_on = self._earlier_jobs(plan, worktree)
        installed = environment.installed_folders(worktree.repository)
        worktree, left_out = starting_points.choose_base(
            worktree, plan.options.base, built_on, installed
        )
        if left_out:
            warning = f"the worktree lacks {some_of(left_out)}: it is another repository"
            self._owner.emit("warning", warning)
        with job_setup.lock_branches():
            branch = job_branch.choose_name(worktree.repository, plan.intent.job.name, worktree.id)
            worktree = worktree._replace(branch=branch)
            self._save(worktree)  # first, so that whatever is made next can be found and removed
            job_branch.move(worktree, None, bases.start_of(worktree).commit)
        job_setup.create(worktree)
        workspaces.record_included(worktree, installed)
        return worktree

    def _earlier_jobs(self, plan: LaunchPlan, worktree: Worktree) -> list[EarlierJob]:
        """List the jobs of --after that have changed files of the same checkout."""
        earlier = []
        for planned in plan.intent.after:
            job = worktrees.ready_to_read(planned, self._owner.ledger)
            workspace = job.workspace
            if not workspace or workspace.repository != worktree.repository:
                continue
            if job.state != "discarded":
                earlier.append(EarlierJob(job.name, workspace, not job.open_worktree))
        return earlier

    def _install(self, plan: LaunchPlan, worktree: Worktree) -> Worktree:
        """Give a new worktree its dependencies, and run the set-up."""
        checker = self._start_checker(worktree)
        runner = checking.runner_for(self._owner)
        failed_install = checker.prepare_worktree(worktree, runner)
        if failed_install:
            self._owner.emit(
                "warning", f"the install {verdict.describe_with_output(failed_install)}"
            )
        if not plan.options.setup:
            return worktree
        outcome = checker.set_up(worktree, runner)
        if outcome["exit"] != 0:
            raise ForemanError(
                "setup_failed", f"The set-up {verdict.describe_with_output(outcome)}"
            )
        return setup_files.after_first_run(worktree, self._save)

    def _reenter(self, plan: LaunchPlan) -> Worktree:
        record = self._owner.record
        # A merge takes this lock and then looks for unsettled turns; we have ours, and look for it.
        lock = locks.try_lock(record.job)
        if not lock:
            raise ForemanError("conversation_busy", f"{plan.intent.job.name} is being merged.")
        with lock:
            job = worktrees.repair(self._owner.ledger.job_of(record), self._owner.ledger)
            worktree = job.open_worktree
            if not worktree:
                raise usage_error(f"{job.name} has been {job.state}.", "Start a new job.")
            if not plan.intent.is_fix_round:  # in a fix round, agy is still running there
                job_setup.reenter(worktree)
            if not plan.options.rebase:
                return worktree
            worktree = self._rebase(worktree)
            if plan.options.setup:
                worktree = self._set_up_again(worktree)
            saved = ignored_work.folder_for(worktree.id)
            if saved.exists():
                self._owner.emit("note", f"ignored files that were in the way are saved in {saved}")
            return worktree

    def _rebase(self, worktree: Worktree) -> Worktree:
        change = changes.current_change(worktree)
        backups.back_up(worktree, change, backups.ref_for_stage(worktree, change))
        installed = environment.installed_folders(worktree.repository)
        save = worktrees.saver_for(self._owner.record.job, self._owner.ledger)
        worktree = rebasing.rebase(worktree, change, installed, save)
        marked = [path for path in worktree.conflicts if conflicts.has_our_markers(worktree, path)]
        if marked:
            self._owner.emit("note", f"the worker has conflicts to settle in {some_of(marked)}")
        return worktree

    def _set_up_again(self, worktree: Worktree) -> Worktree:
        setup_files.before_running_again(worktree)
        checker = self._checks.checker(self._owner, worktree)
        outcome = checker.set_up(worktree, checking.runner_for(self._owner))
        if outcome["exit"] != 0:  # a conflict may be the cause, and the worker comes to fix it
            self._owner.emit("warning", f"the set-up {verdict.describe_exit(outcome)}")
        return setup_files.after_running_again(worktree, self._save)


def _with_access(plan: LaunchPlan, needed: WorkerAccess) -> LaunchPlan:
    """Add what the worker needs in order to run the tests in its own folder."""
    readable = [path for path in needed.readable if rules.can_be_in_rule(path)]
    grants = plan.grants.with_paths(readable=readable, writable=needed.writable)
    return plan._replace(grants=grants, variables=needed.variables)
