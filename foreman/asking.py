"""The library's `ask`. A plain question is one turn, and loads nothing of jobs, checks or git."""

import os
from typing import Unpack

from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls, Listener
from foreman.model.options import AskOptions
from foreman.model.result import Result
from foreman.system import logs, paths
from foreman.system.waiting import CancelToken
from foreman.turns import lifecycle
from foreman.turns.headless.driver import PrintDriver
from foreman.turns.lifecycle import Lifecycle, TurnPreparation
from foreman.turns.owner import Owner
from foreman.turns.planning import planner, questions
from foreman.turns.planning.question_intent import new_question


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
    requested = Assignment.of(prompt, options).checked("ask").with_task()
    controls = Controls(progress, cancel)
    if not _needs_job(requested):
        return _ask_plainly(requested, controls)
    from foreman.jobs.dispatch import dispatch  # loaded like a command: it is what `run` loads

    return dispatch("ask", requested, controls)


def _needs_job(requested: Assignment) -> bool:
    """Whether it has to do with earlier work, with another process or with git."""
    if requested.name or requested.resume or requested.detach:
        return True
    if questions.edits(requested):
        return True
    worktrees = paths.state_path("worktrees")
    folders = [requested.directory(), *map(os.path.realpath, requested.dirs)]
    return any(paths.is_within(folder, worktrees) for folder in folders)


@logs.collecting()
def _ask_plainly(requested: Assignment, controls: Controls) -> Result:
    intent = new_question(requested)
    with Ledger() as ledger:
        try:
            plan = planner.plan_launch(intent, planner.machine_for(intent, controls.cancel))
        except ForemanError as error:
            return lifecycle.refuse(intent, error, ledger, controls)
        with Owner.reserve(ledger, plan.to_record(), intent.job, controls) as owner:
            driver = PrintDriver()
            turn = Lifecycle(owner, driver)
            turn.run(plan, driver, TurnPreparation())
            turn.close_agy()
            return turn.finish()
