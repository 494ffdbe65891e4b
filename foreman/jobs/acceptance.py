"""From a proven reply to an accepted one: the report's own word, the change, and the checks."""

import os
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.checks import checker, review
from foreman.errors import ForemanError, cancellation
from foreman.git import changes, conflicts, gc_protection, ignored, publishing
from foreman.git.changes import Change
from foreman.jobs import checking, commit_messages
from foreman.jobs.checking import JobChecks
from foreman.model.details import MOST_LISTED_PATHS, WorktreeFacts
from foreman.model.turn import TurnRecord
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.proof.delivery import worker_blocked_error
from foreman.turns.lifecycle import Lifecycle


def needs_verdict(record: TurnRecord) -> bool:
    """Whether a turn's change has anything to meet."""
    return bool(record.options.check or record.options.protect or record.oracle)


def judge(turn: Lifecycle, checks: JobChecks) -> None:
    """List the job's change, and if the turn is proven, accept or reject that."""
    if turn.owner.record.side:
        return
    with turn.failing_on_error():
        _Acceptance(turn, checks).decide()


class _Acceptance:
    """Adds to a turn's outcome step by step, so that an interruption loses nothing found so far."""

    def __init__(self, turn: Lifecycle, checks: JobChecks) -> None:
        self._turn = turn
        self._owner = turn.owner
        self._checks = checks

    def decide(self) -> None:
        turn = self._turn
        record = self._owner.record
        if not turn.outcome.fault and record.report:
            turn.fail(worker_blocked_error(files.read_leniently(Path(record.report))))
        workspace = self._owner.ledger.job_of(record).workspace
        if not turn.outcome.sent:
            self._checks.close()
            self._remove_if_unused(workspace)
            return
        has_conflicts = isinstance(workspace, Worktree) and bool(workspace.conflicts)
        must_check = not turn.outcome.fault and (needs_verdict(record) or has_conflicts)
        change = None
        if workspace:
            try:
                change = self._record_change(workspace)
            except (ForemanError, OSError):
                if must_check:
                    raise
        if turn.outcome.fault:
            return
        if must_check or _has_workers_markers(workspace, change):
            self._check(workspace, change)

    def _record_change(self, workspace: Workspace) -> Change:
        """Take the job's change, list it, and keep it as the job's latest."""
        record = self._owner.record
        if isinstance(workspace, Worktree):
            self._turn.add_details(worktree=_facts_of(workspace))
        change = changes.current_change(workspace)
        if isinstance(workspace, InPlace) and record.options.protect:
            change = change._replace(ignored=ignored.changed(workspace, record.options.protect))
        listed = [*change.paths, *change.ignored, *change.snapshot.nested]
        touched = [os.path.join(workspace.top, path) for path in change.paths]
        self._turn.add_details(changed=listed[:MOST_LISTED_PATHS])
        self._turn.add_touched(touched)
        if change.tree != workspace.latest:
            latest = workspace._replace(latest=change.tree)
            self._owner.ledger.jobs.save_workspace(record.job, latest)
        if isinstance(workspace, Worktree):
            facts = _facts_of(workspace, diffstat=changes.diffstat(workspace, change))
            self._turn.add_details(worktree=facts)
            self._publish(workspace, change)
        return change

    def _publish(self, worktree: Worktree, change: Change) -> None:
        """Put the work on the job's branch. The job does not fail with that: its folder has it."""
        record = self._owner.record
        job = self._owner.ledger.job_of(record)
        follow_up = "" if record.summary == job.summary else record.summary
        task = commit_messages.first_task(job, self._owner.ledger)
        message = commit_messages.commit_message(
            task, body=follow_up, job=job.name, model=record.model
        )
        try:
            warning = publishing.publish(worktree, change, message)
            gc_protection.keep_workers_commits(worktree)
        except ForemanError as error:
            warning = f"{worktree.branch} may be out of date: {error.detail}"
        if warning:
            self._turn.add_details(warning=warning)
            self._owner.emit("warning", warning)

    def _check(self, workspace: Workspace | None, change: Change | None) -> None:
        owner = self._owner
        if owner.is_cancelled_now():
            raise cancellation()
        owner.checking(self._turn.outcome.conversation)
        reviewer = self._checks.checker(owner, workspace).review(checking.runner_for(owner))
        if workspace and change:
            verdict = reviewer.judge_change(change, workspace)
            if verdict.fault and verdict.fault.code == "protected_changed":
                protected = review.changed_protected_paths(
                    change, workspace, owner.record.check_spec
                )
                self._turn.add_details(protected=protected)
        else:
            verdict = reviewer.in_place(None)
        details = checking.details_of(verdict)
        if verdict.outcomes:
            in_worktree = isinstance(workspace, Worktree)
            details["checked_in"] = "clean checkout" if in_worktree else "place"
        self._turn.add_details(**details)
        self._turn.fail(verdict.fault)
        if verdict.warning:
            owner.emit("warning", verdict.warning)

    def _remove_if_unused(self, workspace: Workspace | None) -> None:
        """Remove a workspace that this very turn made, and that no worker ever saw."""
        record = self._owner.record
        if not workspace or workspace.id != record.id:
            return
        if isinstance(workspace, Worktree) and os.path.exists(workspace.path):
            facts = _facts_of(workspace) | {"removed": True}
            self._turn.add_details(worktree=facts)
        with suppress(ForemanError):
            checker.remove_workspace(workspace)
            self._owner.ledger.jobs.forget_workspace(record.job)


def _has_workers_markers(workspace: Workspace | None, change: Change | None) -> bool:
    if not change or not isinstance(workspace, Worktree):
        return False
    return bool(conflicts.left_by_worker(workspace, change))


def _facts_of(worktree: Worktree, diffstat: str | None = None) -> WorktreeFacts:
    return WorktreeFacts(
        path=worktree.path,
        branch=worktree.branch,
        base=worktree.base,
        repository=worktree.repository,
        diffstat=diffstat,
    )
