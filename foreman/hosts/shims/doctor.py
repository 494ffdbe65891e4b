"""`agy-doctor`: whether agy is ready for headless use."""

from typing import get_args

from foreman.admin.doctor import Finding, doctor
from foreman.agy.machine import Machine
from foreman.errors import ForemanError, usage_error
from foreman.hosts.shims import Signals, plugin_options
from foreman.model.assignment import AskTier, Assignment
from foreman.system.text import show
from foreman.turns.planning.models import choose_model
from foreman.turns.planning.question_intent import new_question


def main(arguments: list[str], signals: Signals) -> int:
    """Print the doctor's findings, and the model that each tier stands for."""
    if arguments:
        raise usage_error(f"This drop-in has no option {arguments[0]}.", "Run it without any.")
    findings = doctor(cancel=signals(), panes=False)  # headless use needs no profile or pane
    has_failed = any(finding.exit_status for finding in findings)
    if not has_failed:
        for tier in get_args(AskTier):
            findings.append(_check_tier(tier))
    show("\n".join(str(finding) for finding in findings))
    if has_failed:
        return 1
    return 0


def _check_tier(tier: AskTier) -> Finding:
    assignment = Assignment(task="-", **plugin_options.model_options(tier=tier))
    try:
        intent = new_question(assignment)
        model = choose_model(intent, Machine())
    except ForemanError as error:
        return Finding("warn", tier, error.detail, error.next_step)
    return Finding("ok", tier, model.label)
