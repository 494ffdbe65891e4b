"""Fix rounds: sending a failure back to the worker that caused it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace

from foreman import rounds
from foreman.errors import ForemanError
from foreman.model.assignment import Assignment, new_id
from foreman.model.details import CheckOutcome
from foreman.system.text import printable
from foreman.turns.driver import Outcome
from foreman.turns.plan import Earlier, LaunchPlan

DEFAULT_FIXES = 2
_TAIL_CHARACTERS = 6000


def is_fixable(outcome: Outcome) -> bool:
    """Whether a check failed. Tampering and idleness earn no second try."""
    return outcome.fault is not None and outcome.fault.code == "check_failed"


def failure_text(outcomes: Sequence[CheckOutcome]) -> str:
    """Tell the worker what failed. The output is indented, so no line of it reads as ours."""
    from foreman.checks.verdict import how_it_ended

    failed = [outcome for outcome in outcomes if outcome["exit"] != 0]
    parts = ["The foreman's checks failed. Fix the cause in the work, and not in the checks."]
    for outcome in failed:
        tail = printable(outcome["tail"][-_TAIL_CHARACTERS // len(failed) :].replace("\t", "    "))
        quoted = "\n".join(f"    {line}" for line in tail.strip().splitlines())
        parts.append(f"{how_it_ended(outcome)}. Its output ends:\n\n{quoted}")
    return "\n\n".join(parts)


def next_round(plan: LaunchPlan, outcome: Outcome, done: int) -> LaunchPlan | None:
    """Plan the fix round that follows `done` others, if one is due. Raises what bars it."""
    intent, options = plan.intent, plan.options
    allowed = DEFAULT_FIXES if options.fixes is None else options.fixes
    if not outcome.fault or done >= allowed or not outcome.conversation:
        return None
    earlier = intent.earlier or Earlier("", "")
    number = max(options.fix_round or 0, earlier.fix_rounds) + 1
    if intent.seat:
        from foreman.capacity import host

        host.refuse_seat(rounds.choose_seat(intent.seat.role, None, number, rounds.Risk()))
    task = failure_text(outcome.details["checks"])
    lasting = replace(options, brief=None, name=None, handover=None, rebase=None)
    return plan._replace(
        intent=intent._replace(
            id=new_id(),
            asked=Assignment(
                task=f"Fix round {number}: {outcome.fault.detail}", cwd=intent.job.folder
            ),
            options=replace(lasting, task=task, fix_round=number),
            earlier=earlier._replace(conversation=outcome.conversation, label=plan.model.label),
            started_by=intent.started_by or intent.id,
            notes=(),
            renews_trust=False,
        )
    )


def set_report_aside(plan: LaunchPlan) -> str | None:
    """Free a --report path for the fix round; gives where the turn's own report now is."""
    if not (plan.options.report and plan.report and os.path.exists(plan.report)):
        return plan.report
    return str(shutil.move(plan.report, plan.files / f"{plan.intent.id}.report.md"))


def barred(outcome: Outcome, reason: ForemanError) -> Outcome:
    """Say in a rejection why no fix round follows."""
    assert outcome.fault
    detail = f"{outcome.fault.detail} No fix round was started. {reason.detail}"
    return outcome._replace(fault=ForemanError(outcome.fault.code, detail, reason.next_step))
