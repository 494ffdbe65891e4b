"""The life of a job's work: prepare → turn → verdict → (fix turn → verdict)*."""

from dataclasses import replace
from typing import NamedTuple

from foreman.jobs import acceptance, fixes
from foreman.jobs.checking import JobChecks
from foreman.jobs.preparation import FolderPreparation
from foreman.ledger.store import Ledger
from foreman.model.events import Controls
from foreman.model.result import TurnResult
from foreman.system import logs
from foreman.turns import quota
from foreman.turns.driver import Closable, Driver, SentTurn
from foreman.turns.lifecycle import Lifecycle
from foreman.turns.owner import Owner
from foreman.turns.planning import trust
from foreman.turns.planning.plan import LaunchPlan


class _Round(NamedTuple):
    """A turn that is reserved, and has not begun."""

    plan: LaunchPlan
    owner: Owner
    fixes_before: int = 0


def run_job(
    plan: LaunchPlan, driver: Driver, ledger: Ledger, controls: Controls, *, keep_open: bool = False
) -> TurnResult:
    """Take a turn, and the fix rounds that it earns, to a settled result.

    With `keep_open`, an agy whose work was delivered stays for the caller's next turn.
    """
    current = _reserve(plan, ledger, controls)
    rejected = None  # the turn that the current one is to fix
    with JobChecks() as checks:
        while True:
            with current.owner as owner:
                lifecycle = Lifecycle(owner, driver)
                lifecycle.run(current.plan, driver, FolderPreparation(owner, checks))
                acceptance.judge(lifecycle, checks)
                fix_round = _reserve_fix_round(lifecycle, current)
                if fix_round is None:
                    if lifecycle.outcome.fault or not keep_open:
                        lifecycle.close_agy()
                    return _result_of_job(_finish(lifecycle, checks), rejected)
                rejected = lifecycle.settle()
            current = fix_round


def finish_orphan(owner: Owner, agy: Closable, sent_turn: SentTurn) -> TurnResult:
    """Take a turn that a dead owner left to its verdict. Nothing is sent, not even a fix round."""
    with JobChecks() as checks:
        lifecycle = Lifecycle(owner, agy)
        owner.note(interrupted=True)
        lifecycle.watch(sent_turn)
        acceptance.judge(lifecycle, checks)
        lifecycle.close_agy()
        return _finish(lifecycle, checks)


def _reserve(plan: LaunchPlan, ledger: Ledger, controls: Controls) -> _Round:
    return _Round(plan, Owner.reserve(ledger, plan.to_record(), plan.intent.job, controls))


def _finish(lifecycle: Lifecycle, checks: JobChecks) -> TurnResult:
    with lifecycle.ignoring_errors():
        checks.close()  # before settling, so that a settled job has no process left
    return lifecycle.finish()


def _result_of_job(last: TurnResult, rejected: TurnResult | None) -> TurnResult:
    """Choose the result to return. A fix round that was not sent does not speak for its job.

    Its result would say that nothing was sent, and so that the task can safely be sent again.
    """
    if rejected is None or last.sent or last.status == "cancelled":
        return last
    if "resets_at" in last.details:
        rejected = rejected.with_details(resets_at=last.details["resets_at"])
    message = f"{rejected.message}\nIts fix round was not sent: {last.message}"
    return replace(rejected, message=message)


def _reserve_fix_round(lifecycle: Lifecycle, current: _Round) -> _Round | None:
    """Reserve the next turn before this one settles, so that nobody sees the job as ended."""
    owner = current.owner
    if not fixes.is_due(lifecycle.outcome, current.plan, current.fixes_before):
        return None
    if owner.is_cancelled_now():
        return None
    lifecycle.note_agent_files()
    try:
        plan = fixes.plan_fix_round(current.plan, lifecycle.outcome)
        trust.refuse_workers_files(plan.intent, plan.cwd)
        quota.refuse_if_spent(plan, owner.ledger, owner.controls.cancel)
        fix_round = _reserve(plan, owner.ledger, owner.controls)
    except Exception as exception:
        lifecycle.explain_fault("No fix round was started.", logs.to_error(exception))
        return None
    with lifecycle.ignoring_errors():
        owner.note_report_moved(fixes.set_report_aside(current.plan))
    return fix_round._replace(fixes_before=current.fixes_before + 1)
