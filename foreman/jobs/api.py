"""The library's calls that start one piece of work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from foreman.agy.machine import Machine
from foreman.jobs.dispatch import dispatch, resolve_intent
from foreman.jobs.planning.history import History
from foreman.jobs.planning.intent import intent_of
from foreman.jobs.planning.launch import plan_launch
from foreman.model.assignment import Assignment, Command
from foreman.model.events import Controls, Listener
from foreman.model.result import DryRun
from foreman.system.waiting import CancelToken

if TYPE_CHECKING:
    from foreman.model.options import AskOptions, RunOptions
    from foreman.model.result import Result

_AFTER_HANDOVER = "Finish the task."
_AFTER_REBASE = (
    "Your work now sits on the project's current tip. Settle each conflict that "
    "`git grep --untracked -l '^<<<<<<< '` lists, keeping the intent of both sides, and make the "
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
    return dispatch("run", prepared("run", task, options), Controls(progress, cancel))


def ask(
    prompt: str | Assignment | None = None,
    *,
    progress: Listener | None = None,
    cancel: CancelToken | None = None,
    **options: Unpack[AskOptions],
) -> Result:
    """Ask one headless question. The result's `response` is the proven reply.

    Wrong options or state raise ForemanError; every other outcome is a Result.

    Args:
        prompt: The question, as text or as an Assignment.
        progress: Called with each Event.
        cancel: Stops the work.
        options: The flags of `agy-foreman ask`, by name; `dirs` and `files` for --dir and --file.
    """
    return dispatch("ask", prepared("ask", prompt, options), Controls(progress, cancel))


def prepared(
    command: Command, task: str | Assignment | None, options: Mapping[str, Any]
) -> Assignment:
    """Check a library call's arguments, and read its brief."""
    asked = Assignment.of(task, options).checked(command)
    if asked.task is None and not asked.brief:
        if asked.rebase:
            asked = replace(asked, task=_AFTER_REBASE)
        elif asked.handover:
            asked = replace(asked, task=_AFTER_HANDOVER)
    return asked.with_task()


def dry_run(command: Command, assignment: Assignment) -> DryRun:
    """Say what `run` or `ask` would start, without starting agy or changing anything.

    It goes by what is remembered of agy, and assumes a current one with Auto where nothing is.

    Args:
        command: "run" or "ask".
        assignment: The work, with its options.
    """
    asked = prepared(command, assignment, {})
    if asked.resume or asked.after:
        from foreman.ledger.store import Ledger

        with Ledger() as ledger:
            intent = resolve_intent(command, asked, ledger, remember=False)
    else:
        intent = intent_of(command, asked, History(), remember=False)
    plan = plan_launch(intent, Machine(asking=False))
    route = "pasted" if command == "run" else "on stdin"
    return DryRun(
        argv=plan.argv,
        cwd=plan.cwd,
        level=plan.access.level,
        settings=plan.access.overrides,
        prompt=f"in {plan.request.brief}" if plan.request.brief else route,
    )
