"""`run`: one assignment, supervised here or by a process of its own."""

from typing import Any

from foreman import tiers
from foreman.ledger import Ledger
from foreman.panes import kinds
from foreman.waiting import CancelToken
from foreman.work.assignment import Assignment, Controls, Event, Progress
from foreman.work.custody import NameTaken, same_work
from foreman.work.result import Result


def run(
    task: str | Assignment | None = None,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
    **options: Any,
) -> Result:
    """Run one task in a pane and prove its delivery. Options are those of `Assignment`.

    Wrong options, config or state raise ForemanError; every other outcome is a Result.
    """
    assignment = Assignment.of(task, options)
    return dispatch(assignment.checked("run").with_task(), Controls(progress, cancel))


def dispatch(assignment: Assignment, controls: Controls) -> Result:
    if assignment.role:
        tiers.base_role(assignment.role)
    # Where a person can answer, the supervisor must outlast a caller that returns "blocked".
    if assignment.detach or kinds.outlives_us(assignment.pane or kinds.default_kind()):
        from foreman.work import detach

        return detach.hand_over("run", assignment, controls)
    return supervise(assignment, controls)


def supervise(assignment: Assignment, controls: Controls) -> Result:
    from foreman.work.order import resolve
    from foreman.work.worker import Worker

    with Ledger() as ledger:
        try:
            if earlier := repeated(assignment, "run", ledger, controls):
                return earlier
            return Worker(controls).carry_out(resolve(assignment, ledger), assignment, ledger)
        except NameTaken as taken:
            return collect(taken.record.id, assignment, controls)


def repeated(
    assignment: Assignment, kind: str, ledger: Ledger, controls: Controls
) -> Result | None:
    """The result of the same named dispatch, if it was made before."""
    if not assignment.name:
        return None
    from foreman.work.recover import settle_orphans

    settle_orphans(ledger)
    existing = ledger.named(assignment.name)
    return (
        collect(same_work(existing, assignment, kind).id, assignment, controls)
        if existing
        else None
    )


def collect(id: str, assignment: Assignment, controls: Controls) -> Result:
    from foreman.work import follow

    controls.progress(Event(id, "repeated", f"this name was dispatched before, as {id}"))
    return follow.status(id) if assignment.detach else follow.wait(id, cancel=controls.cancel)[0]
