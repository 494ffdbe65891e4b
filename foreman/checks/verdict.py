"""Decide on a change from what its checks and the baseline showed. Nothing here does I/O."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from foreman.checks import commands, routes
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.failures import StartCause, StartFailure
from foreman.checks.run_summary import RunSummary
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome, Confinement

_ENDED_BY_SIGTERM = 143  # as a shell reports it
_SHOWN_CHARACTERS = 2000
# A change can bring these about, by editing a script that a check calls or a file that it builds.
_CAUSES_OPEN_TO_A_CHANGE = (StartCause.INNER_PROGRAM, StartCause.IGNORED_FILE)


class BaselineResult(NamedTuple):
    """What the checks did on the base."""

    outcomes: Sequence[CheckOutcome]
    start_failure: StartFailure | None = None
    failed_install: CheckOutcome | None = None
    failed_setup: CheckOutcome | None = None
    route: str | None = None  # how a check would reach the user's code; see `routes`
    needs: Sequence[MissingAllowance] = ()
    diagnosed: Sequence[str] = ()  # the checks that were compared with an unconfined run


class Verdict(NamedTuple):
    """Our decision on a job's change, with its evidence."""

    fault: ForemanError | None  # None if nothing speaks against the change
    outcomes: Sequence[CheckOutcome] = ()
    confinement: Confinement | None = None  # None if no command ran
    left_open: Sequence[str] = ()  # what that confinement could not close
    check_allow: Sequence[str] = ()  # what the checks turned out to need
    warning: str | None = None


def describe_exit(outcome: CheckOutcome) -> str:
    """Describe a command's end, as in "`make test` exited 2"."""
    if outcome["exit"] is None:
        return f"`{outcome['command']}` ran out of time"
    description = f"`{outcome['command']}` exited {outcome['exit']}"
    if outcome["exit"] == _ENDED_BY_SIGTERM:
        description += " (SIGTERM, which its own `kill 0` may have sent)"
    return description


def describe_with_output(outcome: CheckOutcome) -> str:
    """Describe a command's end, followed by the last of its output."""
    excerpt = outcome["tail"].strip()[-_SHOWN_CHARACTERS:]
    return f"{describe_exit(outcome)}:\n{excerpt}"


def from_outcomes(outcomes: Sequence[CheckOutcome]) -> Verdict:
    """Accept a change if all of these passed. Otherwise reject it, which earns a fix round."""
    failures = [describe_exit(outcome) for outcome in outcomes if outcome["exit"] != 0]
    if not failures:
        return Verdict(None, outcomes)
    detail = "; ".join(failures) + "."
    return Verdict(ForemanError("check_failed", detail), outcomes)


def before_turn(baseline: BaselineResult) -> Verdict:
    """Refuse a job that no change could get past its checks."""
    if baseline.route:
        return Verdict(routes.as_error(baseline.route))
    if baseline.start_failure:
        return Verdict(cannot_start(baseline.start_failure, baseline.failed_install))
    if baseline.needs:
        return _ask_for_allowances(baseline.needs, outcomes=())
    return Verdict(None)


def decide(
    outcomes: Sequence[CheckOutcome],
    start_failures: Sequence[StartFailure],
    changed: Sequence[str],
    baseline: BaselineResult | None,
    failed_install: CheckOutcome | None = None,
) -> Verdict:
    """Accept a change, reject it, or say why the checks could not judge it."""
    if baseline is None:
        baseline = BaselineResult(outcomes=())
    if start_failures and baseline.route:
        return Verdict(routes.as_error(baseline.route), outcomes)
    for failure in start_failures:
        if not _is_caused_by_change(failure, changed, baseline):
            return Verdict(cannot_start(failure, failed_install), outcomes)
    needs = [need for need in baseline.needs if _has_symptom_in(need, outcomes)]
    if needs:
        return _ask_for_allowances(needs, outcomes)
    return from_outcomes(outcomes)


def _is_caused_by_change(
    failure: StartFailure, changed: Sequence[str], baseline: BaselineResult
) -> bool:
    """Return whether the worker kept a check from starting. If so, it counts as a failed check."""
    if commands.runs_script_among(failure.command, changed):
        return True
    if failure.cause not in _CAUSES_OPEN_TO_A_CHANGE:
        return False
    failure_on_base = baseline.start_failure
    if not failure_on_base:
        return True
    return failure_on_base.command != failure.command


def _has_symptom_in(need: MissingAllowance, outcomes: Sequence[CheckOutcome]) -> bool:
    """Return whether the job's run of a check failed, or skipped tests, as the base's did."""
    for outcome in outcomes:
        if outcome["command"] != need.command:
            continue
        summary = RunSummary.parse(outcome)
        if need.only_skips:
            return summary.skipped > 0
        return not summary.succeeded
    return False


def cannot_start(failure: StartFailure, failed_install: CheckOutcome | None) -> ForemanError:
    """Return the error for a check that can't start, with any failed install that explains it."""
    error = failure.as_error()
    if not failed_install:
        return error
    detail = f"{error.detail}\nThe install {describe_with_output(failed_install)}"
    return ForemanError(error.code, detail, "Install the dependencies yourself, or give --setup.")


def cannot_install(outcome: CheckOutcome) -> ForemanError:
    """Return the error for an install that no change could have made pass."""
    detail = f"The change needs an install, which can't work here. {describe_with_output(outcome)}"
    advice = (
        "It runs the worker's code, so it gets no registry token. "
        "If it needs one, add --check-allow read:PATH or env:NAME."
    )
    return ForemanError("check_unrunnable", detail, advice)


def _ask_for_allowances(
    needs: Sequence[MissingAllowance], outcomes: Sequence[CheckOutcome]
) -> Verdict:
    """Refuse to judge, and name the values of `--check-allow` that the checks need."""
    allow: list[str] = []
    for need in needs:
        if need.route:
            return Verdict(routes.as_error(need.route), outcomes)
        allow += need.allow
    allow = list(dict.fromkeys(allow))

    flags = []
    for value in allow:
        flags += ["--check-allow", value]
    symptoms = " and ".join(_describe_symptom(need) for need in needs)
    detail = f"On your own commit, {symptoms} only under confinement."
    advice = f"Add {shlex.join(flags)}, or leave those tests out of the check."
    return Verdict(ForemanError("check_unrunnable", detail, advice), outcomes, check_allow=allow)


def _describe_symptom(need: MissingAllowance) -> str:
    if need.only_skips:
        return f"`{need.command}` skips tests"
    return f"`{need.command}` fails"
