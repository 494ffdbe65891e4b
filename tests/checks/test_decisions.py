"""The verdict as a function of what the checks and the baseline showed."""

import pytest

from foreman.checks import verdict
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.failures import StartCause, StartFailure
from foreman.checks.verdict import BaselineResult
from foreman.model.details import CheckOutcome

CHECK = "./check.sh"
ROUTE = "the path of your checkout in pytest.ini"
FAILS_CONFINED = MissingAllowance(CHECK, only_skips=False, allow=["network"])
SKIPS_CONFINED = MissingAllowance(CHECK, only_skips=True, allow=["env:API_KEY"])


def ran(status, tail="", command=CHECK):
    return CheckOutcome(command=command, exit=status, seconds=1, tail=tail)


def not_started(cause, command=CHECK):
    return StartFailure(command, cause, reason="tool was not found.", next_step="Install it.")


def decide(*outcomes, start_failures=(), changed=("calc.py",), **on_base):
    return verdict.decide(outcomes, start_failures, changed, BaselineResult([], **on_base))


def code_of(decision):
    if decision.fault is None:
        return None
    return decision.fault.code


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (None, "ran out of time"),
        (1, "exited 1"),
        (-9, "exited -9"),
        (143, "exited 143 (SIGTERM, which its own `kill 0` may have sent)"),
    ],
)
def test_a_check_that_did_not_exit_with_zero_rejects_the_change(status, words):
    fault = decide(ran(0, command="lint"), ran(status, "12 passed")).fault
    assert (fault.code, fault.detail) == ("check_failed", f"`{CHECK}` {words}.")


def test_a_route_on_the_base_refuses_the_job_before_its_turn():
    fault = verdict.before_turn(BaselineResult([], route=ROUTE)).fault
    assert fault.code == "check_unrunnable"
    assert ROUTE in fault.detail


def test_a_route_on_the_base_explains_a_check_that_cannot_start():
    failure = not_started(StartCause.INNER_PROGRAM)
    fault = decide(ran(127), start_failures=[failure], route=ROUTE).fault
    assert fault.code == "check_unrunnable"
    assert ROUTE in fault.detail


@pytest.mark.parametrize(("status", "code"), [(0, None), (1, "check_failed")])
def test_a_route_on_the_base_does_not_count_against_a_change_whose_checks_start(status, code):
    assert code_of(decide(ran(status), route=ROUTE)) == code


@pytest.mark.parametrize(
    ("cause", "changed", "stuck_on_base", "code"),
    [
        (StartCause.TARGET, "check.sh", None, "check_failed"),
        (StartCause.TARGET, "calc.py", None, "check_unrunnable"),
        (StartCause.INNER_PROGRAM, "calc.py", None, "check_failed"),
        (StartCause.INNER_PROGRAM, "calc.py", "lint", "check_failed"),
        (StartCause.INNER_PROGRAM, "calc.py", CHECK, "check_unrunnable"),
    ],
)
def test_a_check_that_cannot_start_earns_a_fix_round_only_if_the_change_is_to_blame(
    cause, changed, stuck_on_base, code
):
    on_base = None
    if stuck_on_base:
        on_base = not_started(cause, stuck_on_base)
    decision = decide(
        ran(127), start_failures=[not_started(cause)], changed=[changed], start_failure=on_base
    )
    assert code_of(decision) == code


@pytest.mark.parametrize(
    ("need", "outcomes", "code"),
    [
        (FAILS_CONFINED, [ran(1)], "check_unrunnable"),
        (FAILS_CONFINED, [ran(0, "3 passed")], None),
        (FAILS_CONFINED, [ran(1, command="lint"), ran(0)], "check_failed"),
        (FAILS_CONFINED, [ran(0, command="lint")], None),
        (SKIPS_CONFINED, [ran(0, "3 passed, 1 skipped")], "check_unrunnable"),
        (SKIPS_CONFINED, [ran(0, "4 passed")], None),
        (SKIPS_CONFINED, [ran(1, "1 failed")], "check_failed"),
    ],
)
def test_an_allowance_is_asked_for_only_if_the_change_shows_the_bases_symptom(need, outcomes, code):
    assert code_of(decide(*outcomes, needs=[need])) == code


@pytest.mark.parametrize(
    ("need", "symptom"), [(FAILS_CONFINED, "fails"), (SKIPS_CONFINED, "skips tests")]
)
def test_a_refusal_names_the_symptom_and_the_allowance(need, symptom):
    refusal = verdict.before_turn(BaselineResult([], needs=[need]))
    assert f"`{CHECK}` {symptom} only under confinement" in refusal.fault.detail
    assert refusal.check_allow == need.allow


def test_an_allowance_that_would_open_the_users_sources_is_never_advised():
    need = FAILS_CONFINED._replace(allow=["read:/code/calc"], route=ROUTE)
    refusal = verdict.before_turn(BaselineResult([], needs=[need]))
    assert ROUTE in refusal.fault.detail
    assert not refusal.check_allow


def test_a_failed_install_explains_a_check_that_cannot_start():
    baseline = BaselineResult(
        [],
        start_failure=not_started(StartCause.PROGRAM),
        failed_install=ran(1, "no such package", command="npm install"),
    )
    detail = verdict.before_turn(baseline).fault.detail
    assert "The install `npm install` exited 1:\nno such package" in detail
