"""How a batch runs, and which of its lines have more to do."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from foreman.errors import usage_error
from foreman.model.assignment import Assignment
from foreman.model.turn import TurnRecord
from foreman.turns import endings

DEFAULT_JOBS = 4
_GRANTS = ("allow", "yolo", "mode")
_GIVEN_AGAIN = (
    *_GRANTS,
    *("timeout", "grace", "pane", "use_credits", "ignore_quota", "pass_env"),
    *("fixes", "protect", "check_timeout", "check_allow"),
)


class Settings(NamedTuple):
    """Its fields are stored by name."""

    jobs: int = DEFAULT_JOBS
    wait_for_quota: bool = False
    shared_folder: bool = False
    reserve: float | None = None
    notify: str | None = None
    # These hold for one run only.
    follow_up: bool = False
    resuming: bool = False

    def checked(self) -> "Settings":
        if type(self.jobs) is not int or self.jobs < 1:
            raise usage_error("--jobs must be a whole number, at least 1.")
        reserve = self.reserve
        if reserve is not None and not (isinstance(reserve, int | float) and 0 <= reserve <= 100):
            raise usage_error("--reserve is a percentage.", "Give a number from 0 to 100.")
        if not all(
            type(one) is bool for one in (self.wait_for_quota, self.shared_folder, self.follow_up)
        ):
            raise usage_error("A batch's switches take true or false, without quotes.")
        return self

    def continues(self, latest: TurnRecord, line: Mapping[str, Any]) -> bool:
        """Whether this run follows up a line whose last turn ended in an earlier one."""
        if latest.code == "check_unrunnable":
            is_new = _has_new_checks(line, latest) or _adds_to("check_allow", line, latest)
            return (self.follow_up or self.resuming) and is_new
        if "resume" not in latest.details or latest.code in endings.NEEDS_AN_ANSWER:
            return False
        if latest.code == "permission_required":  # with the same grants it would block again
            return (self.follow_up or self.resuming) and _has_new_grants(line, latest)
        if latest.code == "quota_exhausted" and (self.wait_for_quota or self.resuming):
            return True
        if latest.code == "not_signed_in" and self.resuming:
            return True
        ended_with_batch = latest.state == "cancelled" and not latest.cancel_asked
        was_cut_short = bool(latest.details.get("interrupted")) or ended_with_batch
        return self.follow_up or (self.resuming and was_cut_short)


def _adds_to(option: str, line: Mapping[str, Any], latest: TurnRecord) -> bool:
    return bool(set(line.get(option, ())) - set(latest.options.get(option, ())))


def _has_new_grants(line: Mapping[str, Any], latest: TurnRecord) -> bool:
    if _adds_to("allow", line, latest):
        return True
    return any(
        line.get(name) not in (None, False, latest.options.get(name)) for name in _GRANTS[1:]
    )


def _has_new_checks(line: Mapping[str, Any], latest: TurnRecord) -> bool:
    """`auto` was settled at dispatch: to detect it again would let the worker choose."""
    checks = line.get("check")
    return checks is not None and "auto" not in checks and checks != latest.options.get("check")


def follow_up_to(latest: TurnRecord, line: Mapping[str, Any]) -> Assignment:
    given = {name: line[name] for name in _GIVEN_AGAIN if name in line}
    if _has_new_checks(line, latest):
        given["check"] = line["check"]
    task, report = endings.follow_up_for(latest.code), endings.unwritten_report(latest)
    return Assignment(task=task, resume=latest.id, report=report, **given)
