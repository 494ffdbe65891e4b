"""Connecting a job to `checks/`: its runner, its checker, and the verdict in its details."""

from typing import Self

from foreman.checks import checker
from foreman.checks.checker import Checker
from foreman.checks.runner import Runner
from foreman.checks.verdict import Verdict
from foreman.jobs.users_code import is_users_code
from foreman.model.details import Details
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Workspace
from foreman.turns.owner import Owner


def command_mark(record: TurnRecord) -> str:
    """Return the mark of the processes that a turn's set-up and checks start."""
    return f"{record.id}-commands"


def baseline_mark(record: TurnRecord) -> str:
    """Return the mark of the baseline's processes. They outlast a turn, so it is the job's."""
    return f"{record.job}-baseline"


def runner_for(owner: Owner) -> Runner:
    """Make a runner whose commands show as the turn's progress, and end when it is cancelled."""

    def announce(command: str) -> None:
        owner.note_own_action(command)
        owner.emit("checking", command)

    return Runner(
        mark=command_mark(owner.record),
        seconds=owner.record.check_spec.seconds,
        wake=owner.wake,
        is_cancelled=owner.is_cancelled_now,
        announce=announce,
    )


def details_of(verdict: Verdict) -> Details:
    details = Details()
    if verdict.outcomes:
        details["checks"] = list(verdict.outcomes)
    if verdict.confinement:
        details["confinement"] = verdict.confinement
        details["left_open"] = list(verdict.left_open)
    if verdict.check_allow:
        details["check_allow"] = list(verdict.check_allow)
    if verdict.warning:
        details["warning"] = verdict.warning
    return details


class JobChecks:
    """Holds one checker for a turn and its fix rounds. It is made when it is first needed."""

    def __init__(self) -> None:
        self._checker: Checker | None = None

    def checker(self, owner: Owner, workspace: Workspace | None) -> Checker:
        if self._checker:
            return self._checker
        record = owner.record
        if workspace:
            is_users = is_users_code(workspace, owner.ledger, record)
            environment = checker.environment_of(workspace, record.check_spec, is_users)
        else:
            environment = checker.environment_outside_git(record.id, record.cwd, record.check_spec)
        self._checker = Checker(environment)
        return self._checker

    def close(self) -> None:
        current = self._checker
        self._checker = None
        if current:
            current.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
