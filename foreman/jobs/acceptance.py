"""From a proven reply to an accepted one: the report's own word, the changes, and the checks."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foreman import files
from foreman.errors import ForemanError, cancellation
from foreman.jobs import checking, commit_messages
from foreman.jobs.checking import Checking
from foreman.model.details import Details, WorktreeFacts
from foreman.model.turn import TurnRecord
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.proof import writes
from foreman.proof.delivery import worker_block
from foreman.turns import outside
from foreman.turns.driver import Outcome
from foreman.turns.owner import Owner

if TYPE_CHECKING:
    from foreman.git.changes import Change

_MOST_LISTED = 1000


def has_demands(record: TurnRecord) -> bool:
    return bool(record.options.check or record.options.protect or record.oracle)


def judge(owner: Owner, outcome: Outcome, checks: Checking) -> Outcome:
    """List the job's changes, and if the turn is proven, accept or reject them."""
    record = owner.record
    if outcome.sent:
        outcome = _with_outside_writes(owner, outcome)
    if record.side:
        return outcome
    if not outcome.fault and record.report:
        outcome = outcome._replace(fault=worker_block(files.read_leniently(Path(record.report))))
    workspace = owner.ledger.job_of(record).workspace
    if not outcome.sent:
        checks.close()
        return _without_unused_worktree(owner, outcome, workspace)
    has_conflicts = isinstance(workspace, Worktree) and bool(workspace.conflicts)
    must_check = not outcome.fault and (has_demands(record) or has_conflicts)
    change = None
    try:
        change = _change_of(workspace, owner, outcome.details) if workspace else None
    except (ForemanError, OSError):
        if must_check:
            raise
    if workspace and change:
        changed = [os.path.join(workspace.top, path) for path in change.paths]
        outcome = outcome._replace(touched=[*outcome.touched, *changed])
    return _checked(owner, outcome, workspace, change, checks) if must_check else outcome


def _with_outside_writes(owner: Owner, outcome: Outcome) -> Outcome:
    """List what the job has written beyond its folder. Another repository's file rejects it."""
    record = owner.record
    turns = owner.ledger.turns.of_job(record.job)
    earlier = [turn for turn in turns if turn.id != record.id and turn.side == record.side]
    written: list[str] = []
    for conversation, step in outcome.calls_after.items():
        written += writes.writes_in(conversation, step, record.cwd, record.created)
    surroundings = outside.Surroundings(record, owner.ledger.job_of(record))
    new = surroundings.beyond(written)
    outcome = outcome._replace(touched=written)
    before = [path for turn in earlier for path in turn.details.get("outside", ())]
    if before or new:
        outcome.details["outside"] = list(dict.fromkeys([*before, *new]))[:_MOST_LISTED]
    if outcome.fault:
        return outcome
    return outcome._replace(
        fault=surroundings.objection_to([*outside.not_yet_judged(earlier), *new])
    )


def _change_of(workspace: Workspace, owner: Owner, details: Details) -> Change:
    from foreman.git import changes

    if isinstance(workspace, Worktree):
        details["worktree"] = _facts_of(workspace)
    change = changes.current_change(workspace)
    if isinstance(workspace, InPlace) and (patterns := owner.record.options.protect):
        from foreman.git import ignored

        change = change._replace(ignored=ignored.changed(workspace, patterns))
    details["changed"] = [*change.paths, *change.ignored, *change.snapshot.nested][:_MOST_LISTED]
    if isinstance(workspace, Worktree):
        details["worktree"]["diffstat"] = changes.diffstat(workspace, change)
    if change.tree != workspace.latest:
        owner.ledger.jobs.save_workspace(owner.record.job, workspace._replace(latest=change.tree))
    if isinstance(workspace, Worktree):
        _publish(workspace, change, owner, details)
    return change


def _publish(workspace: Worktree, change: Change, owner: Owner, details: Details) -> None:
    """Put the work on the job's branch. The job does not fail with that: its worktree has it."""
    from foreman.git import job_setup, publishing

    record = owner.record
    job = owner.ledger.job_of(record)
    task = commit_messages.first_task(job, owner.ledger)
    follow_up = "" if record.summary == job.summary else record.summary
    message = commit_messages.commit_message(task, body=follow_up, job=job.name, model=record.model)
    try:
        warning = publishing.publish(workspace, change, message)
        job_setup.keep_workers_commits(workspace)
    except ForemanError as error:
        warning = f"{workspace.branch} may be out of date: {error.detail}"
    if warning:
        details["warning"] = warning
        owner.emit("warning", warning)


def _facts_of(workspace: Worktree) -> WorktreeFacts:
    return WorktreeFacts(
        path=workspace.path,
        branch=workspace.branch,
        base=workspace.base,
        repository=workspace.repository,
        diffstat=None,
    )


def _checked(
    owner: Owner,
    outcome: Outcome,
    workspace: Workspace | None,
    change: Change | None,
    checks: Checking,
) -> Outcome:
    from foreman.checks import review

    if owner.is_cancelled_now():
        raise cancellation()
    owner.checking(outcome.conversation)
    run = checks.checker(owner, workspace).review(checking.runner_for(owner))
    if workspace and change:
        verdict = run.of_change(change, workspace)
        if verdict.fault and verdict.fault.code == "protected_changed":
            spec = owner.record.check_spec
            outcome.details["protected"] = review.protected_in(change, workspace, spec)
    else:
        verdict = run.in_place(None)
    outcome.details.update(checking.details_of(verdict))
    if verdict.outcomes:
        in_worktree = isinstance(workspace, Worktree)
        outcome.details["checked_in"] = "clean checkout" if in_worktree else "place"
    if verdict.warning:
        owner.emit("warning", verdict.warning)
    return outcome._replace(fault=verdict.fault)


def _without_unused_worktree(
    owner: Owner, outcome: Outcome, workspace: Workspace | None
) -> Outcome:
    """Remove a worktree that this turn made and no worker ever saw."""
    if not workspace or workspace.id != owner.record.id:
        return outcome
    from foreman.checks.checker import remove_workspace

    if isinstance(workspace, Worktree) and os.path.exists(workspace.path):
        outcome.details["worktree"] = _facts_of(workspace) | {"removed": True}
    with suppress(ForemanError):
        remove_workspace(workspace)
        owner.ledger.jobs.forget_workspace(owner.record.job)
    return outcome
