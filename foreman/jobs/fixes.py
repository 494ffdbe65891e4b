"""Fix rounds: sending a failure back to the worker that caused it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace

from foreman import rounds
from foreman.capacity import host
from foreman.checks.verdict import describe_exit
from foreman.model.assignment import Assignment, new_id
from foreman.model.details import CheckOutcome
from foreman.system.text import printable
from foreman.turns.outcome import Outcome
from foreman.turns.planning.plan import LaunchPlan

DEFAULT_FIXES = 2
_TAIL_CHARACTERS = 6000  # of all the failed checks together
_INDENT = "    "


def is_due(outcome: Outcome, plan: LaunchPlan, fixes_before: int) -> bool:
    """Whether a turn earns a fix round. Only a failed check does: tampering and idleness don't."""
    if not outcome.fault or outcome.fault.code != "check_failed":
        return False
    allowed = plan.options.fixes
    if allowed is None:
        allowed = DEFAULT_FIXES
    return fixes_before < allowed and outcome.conversation is not None


def plan_fix_round(plan: LaunchPlan, outcome: Outcome) -> LaunchPlan:
    """Plan the fix round that follows a turn, in the same launch. Raises what bars it."""
    assert outcome.fault
    assert outcome.conversation
    intent = plan.continued_in(outcome.conversation).intent
    assert intent.earlier
    number = max(intent.options.fix_round or 0, intent.earlier.fix_rounds) + 1
    if intent.seat:
        host.check_seat(rounds.choose_seat(intent.seat.role, None, number, rounds.Risk()))
    options = replace(
        intent.options,
        task=failure_text(outcome.details["checks"]),
        fix_round=number,
        brief=None,
        name=None,
        handover=None,
        rebase=None,
    )
    summary = f"Fix round {number}: {outcome.fault.detail}"
    intent = intent._replace(
        id=new_id(),
        requested=Assignment(task=summary, cwd=intent.job.folder),
        options=options,
        started_by=intent.started_by or intent.id,
    )
    return plan._replace(intent=intent)


def failure_text(outcomes: Sequence[CheckOutcome]) -> str:
    """Tell the worker what failed."""
    failed = [outcome for outcome in outcomes if outcome["exit"] != 0]
    paragraphs = ["The foreman's checks failed. Fix the cause in the work, and not in the checks."]
    for outcome in failed:
        share = _TAIL_CHARACTERS // len(failed)
        paragraphs.append(f"{describe_exit(outcome)}. Its output ends:")
        paragraphs.append(_quote(outcome["tail"][-share:]))
    return "\n\n".join(paragraphs)


def _quote(output: str) -> str:
    """Indent a check's output, so that no line of it reads as ours."""
    lines = printable(output.replace("\t", _INDENT)).strip().splitlines()
    return "\n".join(_INDENT + line for line in lines)


def set_report_aside(plan: LaunchPlan) -> str | None:
    """Free a --report path for the fix round. Returns where the turn's own report now is."""
    report = plan.options.report
    if not report or not os.path.exists(report):
        return plan.report
    return str(shutil.move(report, plan.default_report))
