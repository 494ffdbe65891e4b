"""The library's `run` and `dry_run`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from foreman.agy.machine import Machine
from foreman.jobs.dispatch import dispatch
from foreman.jobs.planning.folder import plan_job_turn
from foreman.jobs.planning.history import History
from foreman.jobs.planning.resolve import intent_of, resolve_intent
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, Command
from foreman.model.events import Controls, Listener
from foreman.model.options import RunOptions
from foreman.model.result import DryRun, Result
from foreman.system.waiting import CancelToken

_AFTER_HANDOVER = "Finish the task."
_AFTER_REBASE = (
    "Your work now sits on the project's current tip. Settle each conflict that "
    "`git grep --untracked -l '^<<<<<<<'` lists, keeping the intent of both sides, and make the "
    "checks pass."
)


def run(
    task: str | Assignment | None = None,
    *,
    progress: Listener | None = None,
    cancel: CancelToken | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Run one task in a pane, prove its delivery, and accept it only on its checks.

    Wrong options, config or state raise ForemanError; every other outcome is a Result.

    Args:
        task: What to do, as text or as an Assignment.
        progress: Called with each Event.
        cancel: Stops the work.
        options: The flags of `agy-foreman run`, by name.
    """
    return dispatch("run", read_arguments("run", task, options), Controls(progress, cancel))


def dry_run(command: Command, assignment: Assignment) -> DryRun:
    """Say what `run` or `ask` would start, without starting agy or changing anything.

    It goes by what is remembered of agy, and assumes a current one with Auto where nothing is.

    Args:
        command: "run" or "ask".
        assignment: The work, with its options.
    """
    requested = read_arguments(command, assignment, {})
    if requested.resume or requested.after:
        with Ledger() as ledger:
            intent = resolve_intent(command, requested, ledger, remember=False)
    else:  # opening the ledger would create it
        intent = intent_of(command, requested, History(), remember=False)
    plan = plan_job_turn(intent, Machine(asking=False))
    brief = plan.compose_request().brief
    if brief:
        route = f"in {brief}"
    elif command == "run":
        route = "pasted"
    else:
        route = "on stdin"
    return DryRun(
        argv=plan.argv,
        cwd=plan.cwd,
        level=plan.access.level,
        settings=plan.access.to_settings(),
        prompt=route,
    )


def read_arguments(
    command: Command, task: str | Assignment | None, options: Mapping[str, Any]
) -> Assignment:
    """Check a library call's arguments, and read its brief."""
    requested = Assignment.of(task, options).checked(command)
    has_task = requested.task is not None or requested.brief
    if not has_task and requested.rebase:
        requested = replace(requested, task=_AFTER_REBASE)
    elif not has_task and requested.handover:
        requested = replace(requested, task=_AFTER_HANDOVER)
    return requested.with_task()
