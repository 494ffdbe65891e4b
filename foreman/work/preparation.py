"""Getting a job's folder ready, before anything is sent."""

from contextlib import suppress

from foreman import paths
from foreman.errors import ForemanError, usage_error
from foreman.ledger.records import InPlace, Worktree
from foreman.text import some_of
from foreman.work import acceptance, leases
from foreman.work.owner import Owner
from foreman.work.plan import LaunchPlan


def prepare(plan: LaunchPlan, owner: Owner) -> None:
    """Make the job's worktree, or make sure that it is still there to follow up in."""
    _mind_the_neighbours(plan, owner)
    if not isinstance(plan.workspace, Worktree):
        return
    if plan.intent.earlier:
        _reenter(plan, owner)
    else:
        _create(plan, plan.workspace, owner)


def note_start(plan: LaunchPlan, owner: Owner) -> None:
    """Note the user's own folder as it is, so that the worker's changes can be told apart."""
    if not isinstance(plan.workspace, InPlace):
        return
    from foreman.git import workspaces

    stored = owner.ledger.job_of(owner.record).workspace if plan.intent.earlier else None
    start = stored if isinstance(stored, InPlace) else plan.workspace
    workspace: InPlace | None
    try:
        workspace = workspaces.begin_in_place(start)
        if plan.options.protect:
            from foreman.git import ignored

            ignored.note_start(workspace, plan.options.protect)
    except ForemanError:
        if plan.options.check or plan.options.protect or plan.intent.oracle:
            raise
        workspace = None  # only the list of changed files is lost
    owner.ledger.jobs.change(owner.record.job, workspace=workspace)


def _create(plan: LaunchPlan, workspace: Worktree, owner: Owner) -> None:
    from foreman.checks import review
    from foreman.git import workspaces, worktrees

    unmerged = [job.open_worktree for job in plan.intent.after if job.open_worktree]
    earlier = [one for one in unmerged if one.repository == workspace.repository]
    workspace, left_out = workspaces.choose_base(workspace, plan.options.base, earlier)
    if left_out:
        owner.tell("warning", f"the worktree lacks {some_of(left_out)}: it is another repository")
    with worktrees.one_at_a_time():
        branch = worktrees.free_branch(workspace.repository, plan.intent.job.name, workspace.id)
        workspace = workspace._replace(branch=branch)
        owner.ledger.jobs.change(owner.record.job, workspace=workspace)
        workspaces.check_out(workspace)
    workspaces.furnish(workspace)
    if setup := plan.options.setup:
        outcome = acceptance.runner_for(owner).run(setup, plan.cwd)
        if outcome["exit"] != 0:
            detail = (
                f"The set-up {review.how_it_ended(outcome)}:\n{outcome['tail'].strip()[-2000:]}"
            )
            raise ForemanError("setup_failed", detail)
        owner.ledger.jobs.change(owner.record.job, workspace=workspaces.absorb_setup(workspace))


def _reenter(plan: LaunchPlan, owner: Owner) -> None:
    # A merge takes this lock and then looks for unsettled turns; we have ours, and look for it.
    if not (lock := leases.lock_named("jobs", owner.record.job)):
        raise ForemanError("conversation_busy", f"{plan.intent.job.name} is being merged.")
    with lock:
        job = owner.ledger.job_of(owner.record)
        if not job.open_worktree:
            raise usage_error(f"{job.name} has been {job.fate}.", "Start a new job.")
        if plan.options.rebase:
            _rebase(plan, job.open_worktree, owner)


def _rebase(plan: LaunchPlan, workspace: Worktree, owner: Owner) -> None:
    from foreman.checks import review
    from foreman.git import landing, rebasing, workspaces

    change = workspaces.current_change(workspace)
    landing.back_up(workspace, change, f"{landing.backup_ref(workspace)}-{change.tree[:8]}")
    workspace = rebasing.carry_out(rebasing.plan(workspace, change))
    owner.ledger.jobs.change(owner.record.job, workspace=workspace)
    if conflicts := rebasing.unresolved(workspace):
        owner.tell("note", f"the worker has conflicts to settle in {some_of(conflicts)}")
    if setup := plan.options.setup:
        before = workspaces.current_change(workspace)
        outcome = acceptance.runner_for(owner).run(setup, plan.cwd)
        if outcome["exit"] != 0:  # a conflict may be the cause, and the worker comes to mend it
            owner.tell("warning", f"the set-up {review.how_it_ended(outcome)}")
        workspace = workspaces.absorb_setup(workspace, before)
        owner.ledger.jobs.change(owner.record.job, workspace=workspace)


def _mind_the_neighbours(plan: LaunchPlan, owner: Owner) -> None:
    if plan.intent.command == "ask" or plan.intent.started_by:
        return
    ours = owner.record
    others = [other for other in owner.ledger.turns.unsettled() if other.created < ours.created]
    for other in others:
        if ours.report and other.report == ours.report:
            raise usage_error(f"{other.id} is writing {ours.report}.", "Choose another --report.")
    beside = [one for one in others if one.kind == "run" and paths.is_within(one.cwd, ours.cwd)]
    if beside:
        count = len(beside)
        warning = f"{count} other worker(s) may be editing {ours.cwd}; --worktree keeps them apart"
        with suppress(ForemanError):
            owner.note(warning=warning)
        owner.tell("warning", warning)
