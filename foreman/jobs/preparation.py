"""Getting a job's folder ready, before anything is sent."""

from contextlib import suppress

from foreman.errors import ForemanError, usage_error
from foreman.jobs import checking, locks
from foreman.jobs.checking import Checking
from foreman.model.workspace import InPlace, Worktree
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns.owner import Owner
from foreman.turns.plan import LaunchPlan


def prepare(plan: LaunchPlan, owner: Owner, checks: Checking) -> LaunchPlan:
    """Make the job's folder ready. Returns the plan with what the worker needs to test there."""
    _mind_the_neighbours(plan, owner)
    if plan.intent.command != "run":
        return plan
    workspace = plan.workspace
    if isinstance(workspace, Worktree) and plan.intent.earlier:
        workspace = _reenter(plan, owner, checks)
    elif isinstance(workspace, Worktree):
        workspace = _create(plan, workspace, owner, checks)
    elif plan.options.check:
        workspace = _note_start(plan, owner)
    else:
        return plan
    checker = checks.checker(owner, workspace)
    checker.start_baseline(checking.baseline_mark(owner.record))
    if not isinstance(workspace, Worktree):
        checker.prepare_in_place(checking.runner_for(owner))
    return plan.with_access(checker.worker_access(workspace.top if workspace else plan.cwd))


def before_sending(plan: LaunchPlan, owner: Owner, checks: Checking) -> None:
    """Do what can be done while agy starts, and refuse a turn that no check could judge."""
    if not plan.options.check:
        _note_start(plan, owner)
        return
    if plan.intent.started_by:
        return
    workspace = owner.ledger.job_of(owner.record).workspace
    refusal = checks.checker(owner, workspace).before_turn(checking.runner_for(owner))
    if refusal.fault:
        owner.note(**checking.details_of(refusal))
        raise refusal.fault


def _note_start(plan: LaunchPlan, owner: Owner) -> InPlace | None:
    """Note the user's own folder as it is, so that the worker's changes can be told apart."""
    if not isinstance(plan.workspace, InPlace):
        return None
    from foreman.git import starting_points

    stored = owner.ledger.job_of(owner.record).workspace if plan.intent.earlier else None
    start = stored if isinstance(stored, InPlace) else plan.workspace
    workspace: InPlace | None
    try:
        workspace = starting_points.begin_in_place(start)
        if plan.options.protect:
            from foreman.git import ignored

            ignored.note_start(workspace, plan.options.protect)
    except ForemanError:
        if plan.options.check or plan.options.protect or plan.intent.oracle:
            raise
        owner.ledger.jobs.forget_workspace(owner.record.job)  # only the list of changes is lost
        return None
    owner.ledger.jobs.save_workspace(owner.record.job, workspace)
    return workspace


def _create(plan: LaunchPlan, workspace: Worktree, owner: Owner, checks: Checking) -> Worktree:
    from foreman.checks import environment, verdict
    from foreman.git import bases, job_branch, job_setup, starting_points, workspaces

    unmerged = [job.open_worktree for job in plan.intent.after if job.open_worktree]
    earlier = [one for one in unmerged if one.repository == workspace.repository]
    installed = environment.installed_folders(workspace.repository)
    workspace, left_out = starting_points.choose_base(
        workspace, plan.options.base, earlier, installed
    )
    if left_out:
        owner.emit("warning", f"the worktree lacks {some_of(left_out)}: it is another repository")
    with job_setup.one_at_a_time():
        branch = job_branch.free_name(workspace.repository, plan.intent.job.name, workspace.id)
        workspace = workspace._replace(branch=branch)
        owner.ledger.jobs.save_workspace(owner.record.job, workspace)
        job_branch.move(workspace, None, bases.start_of(workspace).commit)
    job_setup.create(workspace)
    workspaces.note_included(workspace, installed)
    checker = checks.checker(owner, workspace)
    checker.start_baseline(checking.baseline_mark(owner.record))
    runner = checking.runner_for(owner)
    failed_install = checker.prepare_worktree(workspace, runner)
    if failed_install:
        owner.emit("warning", f"the install {verdict.with_output(failed_install)}")
    if not plan.options.setup:
        return workspace
    outcome = checker.set_up(workspace, runner)
    if outcome["exit"] != 0:
        raise ForemanError("setup_failed", f"The set-up {verdict.with_output(outcome)}")
    workspace = starting_points.absorb_setup(workspace)
    job_setup.keep_base(workspace)
    owner.ledger.jobs.save_workspace(owner.record.job, workspace)
    return workspace


def _reenter(plan: LaunchPlan, owner: Owner, checks: Checking) -> Worktree:
    from foreman.git import job_setup

    # A merge takes this lock and then looks for unsettled turns; we have ours, and look for it.
    if not (lock := locks.try_lock(owner.record.job)):
        raise ForemanError("conversation_busy", f"{plan.intent.job.name} is being merged.")
    with lock:
        job = owner.ledger.job_of(owner.record)
        if not job.open_worktree:
            raise usage_error(f"{job.name} has been {job.state}.", "Start a new job.")
        if not plan.intent.started_by:  # in a fix round, agy is still running there
            job_setup.reenter(job.open_worktree)
        if plan.options.rebase:
            return _rebase(plan, job.open_worktree, owner, checks)
        return job.open_worktree


def _rebase(plan: LaunchPlan, workspace: Worktree, owner: Owner, checks: Checking) -> Worktree:
    from foreman.checks import environment, verdict
    from foreman.git import changes, job_setup, landing, publishing, rebasing, starting_points

    change = changes.current_change(workspace)
    landing.back_up(workspace, change, f"{landing.backup_ref(workspace)}-{change.tree[:8]}")
    installed = environment.installed_folders(workspace.repository)
    workspace = rebasing.carry_out(rebasing.plan(workspace, change, installed))
    owner.ledger.jobs.save_workspace(owner.record.job, workspace)
    job_setup.keep_base(workspace)
    publishing.restart(workspace)
    if conflicts := rebasing.unresolved(workspace):
        owner.emit("note", f"the worker has conflicts to settle in {some_of(conflicts)}")
    if not plan.options.setup:
        return workspace
    before = changes.current_change(workspace)
    outcome = checks.checker(owner, workspace).set_up(workspace, checking.runner_for(owner))
    if outcome["exit"] != 0:  # a conflict may be the cause, and the worker comes to fix it
        owner.emit("warning", f"the set-up {verdict.how_it_ended(outcome)}")
    workspace = starting_points.absorb_setup(workspace, before)
    job_setup.keep_base(workspace)
    owner.ledger.jobs.save_workspace(owner.record.job, workspace)
    return workspace


def _mind_the_neighbours(plan: LaunchPlan, owner: Owner) -> None:
    if plan.intent.command == "ask" or plan.intent.started_by:
        return
    ours = owner.record
    others = [other for other in owner.ledger.turns.unsettled() if other.sequence < ours.sequence]
    for other in others:
        if ours.report and other.report == ours.report:
            raise usage_error(f"{other.id} is writing {ours.report}.", "Choose another --report.")
    beside = [one for one in others if one.kind == "run" and paths.is_within(one.cwd, ours.cwd)]
    if beside:
        count = len(beside)
        warning = f"{count} other worker(s) may be editing {ours.cwd}; --worktree keeps them apart"
        with suppress(ForemanError):
            owner.note(warning=warning)
        owner.emit("warning", warning)
