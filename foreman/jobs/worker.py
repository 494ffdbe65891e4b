"""A worker that keeps its pane: several turns in one conversation, with one start of agy."""

from dataclasses import replace
from typing import Self, Unpack

from foreman.agy.machine import Machine
from foreman.errors import usage_error
from foreman.jobs.orphans import settle_orphans
from foreman.jobs.planning.folder import plan_job_turn
from foreman.jobs.planning.history import refuse_different_work, repeated_turn
from foreman.jobs.planning.resolve import resolve_intent
from foreman.jobs.runner import run_job
from foreman.ledger.store import Ledger, NameTaken
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls, Listener
from foreman.model.options import AssignOptions, WorkerOptions
from foreman.model.result import Result, TurnResult, unless_discarded
from foreman.system import logs
from foreman.system.waiting import CancelToken, Limit
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.planning import request, trust
from foreman.turns.planning.intent import new_job
from foreman.turns.planning.plan import LaunchPlan


class Worker:
    """Keep one agy for several tasks. It blocks, and is for one thread.

    Make one with `Worker.launch(...)`, and use it as a context manager.
    """

    def __init__(self, requested: Assignment, controls: Controls) -> None:
        self._requested = requested
        self._controls = controls
        self._driver = PaneDriver()
        self._plan: LaunchPlan | None = None  # with no task; None once the worker is closed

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
        requested = Assignment.of(None, options).checked("run")
        misplaced = requested.only("turn", "first").names_in_use()
        if misplaced:
            raise usage_error(f"Worker.launch takes no {', '.join(misplaced)}.")
        worker = cls(replace(requested, worktree=False), Controls(progress, cancel))
        worker._open()
        return worker

    @logs.collecting()
    def assign(self, task: str | None = None, **options: Unpack[AssignOptions]) -> Result:
        """Prove the pane again and send one task. After the first, each is a follow-up.

        Args:
            task: What to do.
            options: `brief`, `report`, `name`, `timeout` and `grace`, as for `run`.
        """
        launch_plan = self._require_open()
        misplaced = sorted(options.keys() - AssignOptions.__annotations__.keys())
        if misplaced:
            raise usage_error(f"Set {', '.join(misplaced)} in Worker.launch.")
        own = Assignment.of(task, options).checked("run").with_task()
        plan = self._plan_turn(launch_plan, own)
        try:
            result = self._run(plan)
        finally:
            self._driver.idle()
        return result

    def clear(self) -> None:
        """Start a new conversation. agy is restarted, so no command is typed and no id is stale."""
        plan = self._require_open()
        self._requested = replace(
            plan.options,
            resume=None,
            cwd=plan.cwd,
            model=plan.model.tier.slug,
            effort=None,
            worktree=False,
            setup=None,
        )
        self.close()
        self._open()

    def close(self) -> None:
        """End agy and all that it started."""
        self._plan = None
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> LaunchPlan:
        if self._plan is None:
            raise usage_error("This worker is closed.", "Launch another.")
        return self._plan

    def _open(self) -> None:
        with Ledger() as ledger:
            settle_orphans(ledger)
            intent = resolve_intent("run", self._requested, ledger)
            unsettled = ledger.turns.unsettled()
        limit = Limit(cancel=self._controls.cancel).within(intent.timeout)
        plan = plan_job_turn(intent, Machine(limit))
        trust.admit(intent, plan.cwd, unsettled)
        # --trust has covered what is there now, and must not cover what the next turns write.
        plan = plan._replace(intent=plan.intent._replace(renews_trust=False))
        try:
            self._driver.open(plan)
            self._driver.prove(limit)
        except BaseException:
            self._driver.close()
            raise
        self._plan = plan
        self._driver.idle()

    def _plan_turn(self, launch_plan: LaunchPlan, own: Assignment) -> LaunchPlan:
        """Give the launch's plan one turn's task and options."""
        id = new_id()
        requested = own.over(self._requested)
        options = replace(launch_plan.options, **own.to_dict())
        options = replace(options, report=request.report_for(options))
        intent = launch_plan.intent._replace(id=id, requested=requested, options=options)
        has_job = intent.earlier and intent.job.summary  # one that no task began has no summary
        if not has_job:
            intent = intent._replace(job=new_job(requested, id))
        return launch_plan._replace(intent=intent)

    def _run(self, plan: LaunchPlan) -> Result:
        with Ledger() as ledger:
            settle_orphans(ledger)
            repeated = repeated_turn(plan.intent.requested, "run", ledger)
            if repeated:
                return unless_discarded(TurnResult.of(repeated))
            try:
                result = run_job(plan, self._driver, ledger, self._controls, keep_open=True)
            except NameTaken as taken:
                refuse_different_work(taken.holder, plan.intent.requested, "run")
                return TurnResult.of(taken.holder)
        if self._plan and result.sent and result.conversation_id:
            continued = self._plan.continued_in(result.conversation_id)
            self._plan = continued._replace(intent=continued.intent._replace(job=plan.intent.job))
        return result
