"""Which turns earn a fix round, and what the worker is told."""

from types import SimpleNamespace

import pytest
from support.helpers import UUID

from foreman.errors import ForemanError
from foreman.jobs import fixes
from foreman.model.assignment import Assignment
from foreman.model.details import CheckOutcome
from foreman.turns.outcome import Outcome


@pytest.mark.parametrize(
    ("code", "conversation", "allowed", "before", "is_due"),
    [
        ("check_failed", UUID, None, 1, True),
        ("check_failed", UUID, None, 2, False),
        ("check_failed", UUID, 0, 0, False),
        ("check_failed", UUID, 3, 2, True),
        ("check_failed", None, None, 0, False),
        ("protected_changed", UUID, None, 0, False),
        (None, UUID, None, 0, False),
    ],
)
def test_only_a_failed_check_in_a_known_conversation_earns_one_of_the_allowed_rounds(
    code, conversation, allowed, before, is_due
):
    fault = ForemanError(code, "It failed.") if code else None
    outcome = Outcome(fault, sent=True, conversation=conversation)
    plan = SimpleNamespace(options=Assignment(fixes=allowed))
    assert fixes.is_due(outcome, plan, before) == is_due


def test_the_worker_hears_of_each_failed_check_and_of_none_that_passed():
    text = fixes.failure_text(
        [
            CheckOutcome(command="lint", exit=0, seconds=1, tail="all clean"),
            CheckOutcome(command="unit", exit=3, seconds=1, tail="one\ntwo"),
        ]
    )
    assert text.split("\n\n")[1:] == ["`unit` exited 3. Its output ends:", "    one\n    two"]


def test_a_report_that_is_gone_is_not_set_aside(tmp_path):
    report = str(tmp_path / "gone.md")
    plan = SimpleNamespace(
        options=Assignment(report=report), report=report, default_report=tmp_path / "default.md"
    )
    assert fixes.set_report_aside(plan) == report
