"""The life of a job's work: prepare → turn → verdict → (fix turn → verdict)*."""

from functools import partial
from typing import NamedTuple

from foreman.jobs import acceptance, fixes
from foreman.jobs.checking import JobChecks
from foreman.jobs.preparation import FolderPreparation
from foreman.ledger.store import Ledger
from foreman.model.events import Controls
from foreman.model.result import TurnResult
from foreman.system import logs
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
    with JobChecks() as checks:
        while True:
            with current.owner as owner:
                turn = Lifecycle(owner, driver)
                turn.run(current.plan, driver, FolderPreparation(owner, checks))
                turn.judge(partial(acceptance.judge, owner, checks))
                fix_round = _reserve_fix_round(turn, current)
                if fix_round is None:
                    if turn.outcome.fault or not keep_open:
                        turn.close_agy()
                    return _finish(turn, checks)
                turn.settle()
            current = fix_round


def finish_orphan(owner: Owner, agy: Closable, sent_turn: SentTurn) -> TurnResult:
    """Take a turn that a dead owner left to its verdict. Nothing is sent, not even a fix round."""
    with JobChecks() as checks:
        turn = Lifecycle(owner, agy)
        owner.note(interrupted=True)
        turn.watch(sent_turn)
        turn.judge(partial(acceptance.judge, owner, checks))
        turn.close_agy()
        return _finish(turn, checks)


def _reserve(plan: LaunchPlan, ledger: Ledger, controls: Controls) -> _Round:
    return _Round(plan, Owner.reserve(ledger, plan.to_record(), plan.intent.job, controls))


def _finish(turn: Lifecycle, checks: JobChecks) -> TurnResult:
    with turn.ignoring_errors():
        checks.close()  # before settling, so that a settled job has no process left
    return turn.finish()


def _reserve_fix_round(turn: Lifecycle, current: _Round) -> _Round | None:
    """Reserve the next turn before this one settles, so that nobody sees the job as ended."""
    owner = current.owner
    if not fixes.is_due(turn.outcome, current.plan, current.fixes_before):
        return None
    if owner.is_cancelled_now():
        return None
    turn.note_agent_files()
    try:
        plan = fixes.plan_fix_round(current.plan, turn.outcome)
        trust.refuse_workers_files(plan.intent, plan.cwd)
        fix_round = _reserve(plan, owner.ledger, owner.controls)
    except Exception as exception:
        turn.outcome = fixes.without_fix_round(turn.outcome, logs.to_error(exception))
        return None
    with turn.ignoring_errors():
        owner.note_report_moved(fixes.set_report_aside(current.plan))
    return fix_round._replace(fixes_before=current.fixes_before + 1)
