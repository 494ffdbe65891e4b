"""From a proven reply to an accepted one: the report's own word, the changes, and the checks."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foreman import files
from foreman.errors import ForemanError, cancellation
from foreman.ledger.records import Details, InPlace, Record, Workspace, Worktree, WorktreeFacts
from foreman.proof.delivery import worker_block
from foreman.work.driver import Outcome
from foreman.work.owner import Owner

if TYPE_CHECKING:
    from foreman.checks.runner import Runner
    from foreman.git.workspaces import Change

_DEMANDS = ("check", "protect", "oracle")
_MOST_LISTED = 1000


def has_demands(record: Record) -> bool:
    return any(map(record.options.get, _DEMANDS))


def command_mark(record: Record) -> str:
    """The mark of the processes that a turn's set-up and checks start."""
    return f"{record.id}-commands"


def runner_for(owner: Owner) -> Runner:
    from foreman.checks.review import Demands
    from foreman.checks.runner import Runner

    def announce(command: str) -> None:
        owner.note_action(command)
        owner.tell("checking", command)

    seconds = Demands.stored_in(owner.record.options).seconds
    return Runner(command_mark(owner.record), seconds, owner.wake, owner.is_cancelled_now, announce)


def judge(owner: Owner, outcome: Outcome) -> Outcome:
    """List the job's changes, and if the turn is proven, accept or reject them."""
    record = owner.record
    if record.side:
        return outcome
    if not outcome.fault and record.report:
        outcome = outcome._replace(fault=worker_block(files.read_leniently(Path(record.report))))
    workspace = owner.ledger.job_of(record).workspace
    if not outcome.sent:
        return _without_unused_worktree(owner, outcome, workspace)
    has_conflicts = isinstance(workspace, Worktree) and bool(workspace.conflicts)
    must_check = not outcome.fault and (has_demands(record) or has_conflicts)
    change = None
    try:
        change = _change_of(workspace, owner, outcome.details) if workspace else None
    except (ForemanError, OSError):
        if must_check:
            raise
    return _checked(owner, outcome, workspace, change) if must_check else outcome


def _change_of(workspace: Workspace, owner: Owner, details: Details) -> Change:
    from foreman.git import workspaces

    if isinstance(workspace, Worktree):
        details["worktree"] = _facts_of(workspace)
    change = workspaces.current_change(workspace)
    if isinstance(workspace, InPlace) and (patterns := owner.record.options.get("protect")):
        from foreman.git import ignored

        change = change._replace(ignored=ignored.changed(workspace, patterns))
    details["changed"] = [*change.paths, *change.ignored, *change.snapshot.nested][:_MOST_LISTED]
    if isinstance(workspace, Worktree):
        details["worktree"]["diffstat"] = workspaces.diffstat(workspace, change)
    if change.tree != workspace.latest:
        owner.ledger.jobs.change(owner.record.job, workspace=workspace._replace(latest=change.tree))
    return change


def _facts_of(workspace: Worktree) -> WorktreeFacts:
    return WorktreeFacts(
        path=workspace.path,
        branch=workspace.branch,
        base=workspace.base,
        repository=workspace.repository,
        diffstat=None,
    )


def _checked(
    owner: Owner, outcome: Outcome, workspace: Workspace | None, change: Change | None
) -> Outcome:
    from foreman.checks import review

    if owner.is_cancelled_now():
        raise cancellation()
    owner.checking(outcome.conversation)
    demands, runner = review.Demands.stored_in(owner.record.options), runner_for(owner)
    if workspace and change:
        verdict = review.review(change, workspace, demands, runner)
        if verdict.fault and verdict.fault.code == "protected_changed":
            outcome.details["protected"] = review.protected_in(change, workspace, demands)
    else:
        verdict = review.run_checks(demands.commands, owner.record.cwd, runner)
    if verdict.outcomes:
        outcome.details["checks"] = list(verdict.outcomes)
        outcome.details["checked_in"] = (
            "clean checkout" if isinstance(workspace, Worktree) else "place"
        )
    return outcome._replace(fault=verdict.fault)


def _without_unused_worktree(
    owner: Owner, outcome: Outcome, workspace: Workspace | None
) -> Outcome:
    """Remove a worktree that this turn made and no worker ever saw."""
    if not workspace or workspace.id != owner.record.id:
        return outcome
    from foreman.git import landing

    if isinstance(workspace, Worktree) and os.path.exists(workspace.path):
        outcome.details["worktree"] = _facts_of(workspace) | {"removed": True}
    with suppress(ForemanError):
        landing.remove(workspace)
        owner.ledger.jobs.change(owner.record.job, workspace=None)
    return outcome
