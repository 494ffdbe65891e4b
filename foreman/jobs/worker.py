"""A worker that keeps its pane: several turns in one conversation, with one start of agy."""

import threading
import time
from dataclasses import replace
from typing import Self, Unpack

from foreman.agy.machine import Machine
from foreman.errors import usage_error
from foreman.jobs import lifecycle
from foreman.jobs.dispatch import resolve_intent
from foreman.jobs.orphans import settle_orphans
from foreman.jobs.planning.history import same_work
from foreman.jobs.planning.intent import new_job
from foreman.jobs.planning.launch import plan_launch
from foreman.ledger.store import Ledger, NameTaken
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls, Listener
from foreman.model.options import AssignOptions, WorkerOptions
from foreman.model.result import Result, TurnResult
from foreman.system import logs
from foreman.system.waiting import CancelToken, Limit
from foreman.turns import request, trust
from foreman.turns.interactive.driver import InteractiveDriver
from foreman.turns.plan import Earlier, LaunchPlan


class Worker:
    """Keep one agy for several tasks. It blocks, and is for one thread.

    Make one with `Worker.launch(...)`, and use it as a context manager.
    """

    def __init__(self, asked: Assignment, controls: Controls) -> None:
        self._asked = asked
        self._controls = controls
        self._driver = InteractiveDriver()
        self._plan: LaunchPlan | None = None  # None once it is closed
        self._drain: tuple[CancelToken, threading.Thread] | None = None

    @classmethod
    def launch(
        cls,
        *,
        progress: Listener | None = None,
        cancel: CancelToken | None = None,
        **options: Unpack[WorkerOptions],
    ) -> "Worker":
        """Start agy and prove its pane. Raises ForemanError on a refusal.

        Args:
            progress: Called with each Event.
            cancel: Stops the launch, and any task.
            options: Those of `run` that are not about one request or a worktree.
        """
        asked = Assignment.of(None, options).checked("run")
        if wrong := asked.only("turn", "first").names_in_use():
            raise usage_error(f"Worker.launch takes no {', '.join(sorted(wrong))}.")
        worker = cls(replace(asked, worktree=False), Controls(progress, cancel))
        worker._open()
        return worker

    @logs.collecting()
    def assign(self, task: str | None = None, **options: Unpack[AssignOptions]) -> Result:
        """Prove the pane again and send one task. After the first, each is a follow-up.

        Args:
            task: What to do.
            options: `brief`, `report`, `name`, `timeout` and `grace`, as for `run`.
        """
        plan = self._open_plan()
        if wrong := options.keys() - AssignOptions.__annotations__.keys():
            raise usage_error(f"Set {', '.join(sorted(wrong))} in Worker.launch.")
        own = Assignment.of(task, options).checked("run").with_task()
        plan = _for_turn(plan, own.over(self._asked), own)
        with Ledger() as ledger:
            settle_orphans(ledger)
            self._stop_draining()
            try:
                result = lifecycle.carry_out(
                    plan, self._driver, ledger, self._controls, keep_open=True
                )
            except NameTaken as taken:
                result = TurnResult.of(same_work(taken.holder, plan.intent.asked, "run"))
            else:
                self._go_on_from(plan, result)
        self._rest()
        return result

    def clear(self) -> None:
        """Start a new conversation. agy is restarted, so no command is typed and no id is stale."""
        plan = self._open_plan()
        anew = {"resume": None, "cwd": plan.cwd, "model": plan.model.tier.slug, "effort": None}
        self._asked = Assignment.of(plan.options, anew | {"worktree": False, "setup": None})
        self.close()
        self._open()

    def close(self) -> None:
        """End agy and all that it started."""
        self._plan = None
        self._stop_draining()
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_plan(self) -> LaunchPlan:
        if self._plan is None:
            raise usage_error("This worker is closed.", "Launch another.")
        return self._plan

    def _open(self) -> None:
        with Ledger() as ledger:
            settle_orphans(ledger)
            intent = resolve_intent("run", self._asked, ledger)
            unsettled = ledger.turns.unsettled()
        limit = Limit(time.monotonic() + intent.timeout, self._controls.cancel)
        plan = plan_launch(intent, Machine(limit))
        trust.admit(intent, plan.cwd, unsettled)
        plan = plan._replace(intent=plan.intent._replace(renews_trust=False))
        try:
            self._driver.pane.open(plan)
            self._driver.pane.prove(limit.deadline, self._controls.cancel)
        except BaseException:
            self._driver.close()
            raise
        self._plan = plan
        self._rest()

    def _go_on_from(self, plan: LaunchPlan, result: Result) -> None:
        if not (self._plan and result.sent and result.conversation_id):
            return
        earlier = plan.intent.earlier or Earlier("", plan.model.label)
        earlier = earlier._replace(conversation=result.conversation_id)
        intent = self._plan.intent._replace(job=plan.intent.job, earlier=earlier, notes=())
        self._plan = self._plan._replace(intent=intent)

    def _rest(self) -> None:
        """Keep reading the pane: agy would stall on a full pty between tasks."""
        if not (session := self._driver.pane.session):
            return
        self._driver.rest()
        stop = CancelToken()

        def drain() -> None:
            while not stop.cancelled and not session.pane.gone:
                session.pane.wait(60, [stop.fileno()])
                session.pane.screen()

        self._drain = stop, threading.Thread(target=drain, daemon=True)
        self._drain[1].start()

    def _stop_draining(self) -> None:
        if self._drain:
            self._drain[0].cancel()
            self._drain[1].join()
            self._drain = None


def _for_turn(plan: LaunchPlan, asked: Assignment, own: Assignment) -> LaunchPlan:
    """Give the launch's plan one turn's task."""
    intent, id = plan.intent, new_id()
    options = replace(plan.options, **own.to_dict())
    options = replace(options, report=request.report_for(options))
    job = intent.job if intent.earlier and intent.job.summary else new_job(asked, id)
    return plan._replace(intent=intent._replace(id=id, asked=asked, options=options, job=job))
