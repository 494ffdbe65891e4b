"""Deciding on a change from what its checks and the baseline showed. Nothing here does I/O."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from foreman.checks import commands, routes
from foreman.checks.diagnosis import MissingAllowance
from foreman.checks.failures import StartCause, StartFailure
from foreman.checks.run_summary import RunSummary
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome, Confinement

_SHOWN_CHARACTERS = 2000


class BaselineResult(NamedTuple):
    """What the checks did on the base."""

    outcomes: Sequence[CheckOutcome]
    start_failure: StartFailure | None = None
    failed_install: CheckOutcome | None = None
    failed_setup: CheckOutcome | None = None
    route: str | None = None
    needs: Sequence[MissingAllowance] = ()
    diagnosed: Sequence[str] = ()  # the checks that were compared with an unconfined run


class Verdict(NamedTuple):
    fault: ForemanError | None
    outcomes: Sequence[CheckOutcome] = ()
    confinement: Confinement | None = None  # None if no command ran
    left_open: Sequence[str] = ()
    check_allow: Sequence[str] = ()  # what the checks turned out to need
    warning: str | None = None


def how_it_ended(outcome: CheckOutcome) -> str:
    if outcome["exit"] is None:
        return f"`{outcome['command']}` ran out of time"
    return f"`{outcome['command']}` exited {outcome['exit']}"


def with_output(outcome: CheckOutcome) -> str:
    return f"{how_it_ended(outcome)}:\n{outcome['tail'].strip()[-_SHOWN_CHARACTERS:]}"


def from_outcomes(outcomes: Sequence[CheckOutcome]) -> Verdict:
    """Reject a change if any of these failed. That earns a fix round."""
    failures = [outcome for outcome in outcomes if outcome["exit"] != 0]
    if not failures:
        return Verdict(None, outcomes)
    detail = f"{'; '.join(map(how_it_ended, failures))}."
    return Verdict(ForemanError("check_failed", detail), outcomes)


def before_turn(base: BaselineResult) -> Verdict:
    """Refuse a job that no change could get past its checks."""
    if base.route:
        return Verdict(routes.as_error(base.route))
    if base.start_failure:
        return Verdict(cannot_start(base.start_failure, base.failed_install))
    if base.needs:
        return _lacking(base.needs, ())
    return Verdict(None)


def decide(
    outcomes: Sequence[CheckOutcome],
    start_failure: Sequence[StartFailure],
    changed: Sequence[str],
    base: BaselineResult | None,
    failed_install: CheckOutcome | None = None,
) -> Verdict:
    """Accept a change, blame it, or say why the checks could not judge it."""
    if start_failure and base and base.route:
        return Verdict(routes.as_error(base.route), outcomes)
    for one in start_failure:
        if not _is_the_jobs_doing(one, changed, base):
            return Verdict(cannot_start(one, failed_install), outcomes)
    needs = [need for need in (base.needs if base else ()) if _shows_in(need, outcomes)]
    if needs:
        return _lacking(needs, outcomes)
    return from_outcomes(outcomes)


def _is_the_jobs_doing(
    start_failure: StartFailure, changed: Sequence[str], base: BaselineResult | None
) -> bool:
    if commands.runs_script_among(start_failure.command, changed):
        return True
    if start_failure.cause not in (StartCause.INNER_PROGRAM, StartCause.IGNORED_FILE):
        return False
    return not (base and base.start_failure and base.start_failure.command == start_failure.command)


def _shows_in(need: MissingAllowance, outcomes: Sequence[CheckOutcome]) -> bool:
    for outcome in outcomes:
        if outcome["command"] != need.command:
            continue
        tally = RunSummary.parse(outcome)
        return tally.skipped > 0 if need.only_skips else not tally.succeeded
    return False


def cannot_start(start_failure: StartFailure, failed_install: CheckOutcome | None) -> ForemanError:
    error = start_failure.as_error()
    if not failed_install:
        return error
    detail = f"{error.detail}\nThe install {with_output(failed_install)}"
    return ForemanError(error.code, detail, "Install the dependencies yourself, or give --setup.")


def cannot_install(outcome: CheckOutcome) -> ForemanError:
    detail = f"The change needs an install, which can't work here. {with_output(outcome)}"
    advice = (
        "It runs the worker's code, so it gets no registry token. "
        "If it needs one, add --check-allow read:PATH or env:NAME."
    )
    return ForemanError("check_unrunnable", detail, advice)


def _lacking(needs: Sequence[MissingAllowance], outcomes: Sequence[CheckOutcome]) -> Verdict:
    for need in needs:
        if need.route:
            return Verdict(routes.as_error(need.route), outcomes)
    allow = list(dict.fromkeys(value for need in needs for value in need.allow))
    flags = shlex.join(word for value in allow for word in ("--check-allow", value))
    symptoms = [
        f"`{need.command}` {'skips tests' if need.only_skips else 'fails'}" for need in needs
    ]
    detail = f"On your own commit, {' and '.join(symptoms)} only under confinement."
    advice = f"Add {flags}, or leave those tests out of the check."
    return Verdict(ForemanError("check_unrunnable", detail, advice), outcomes, check_allow=allow)
