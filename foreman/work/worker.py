"""A worker in a pane: one assignment, or several in one conversation."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from foreman.agy import labels
from foreman.agy.binary import Agy, unlisted
from foreman.antigravity_native.labels import Labels
from foreman.errors import ForemanError, usage_error
from foreman.ledger import Ledger
from foreman.tiers import Tier
from foreman.waiting import CancelToken
from foreman.work import request
from foreman.work.assignment import Assignment, Controls, Progress, new_id
from foreman.work.custody import Custody, NameTaken, as_fault, same_work
from foreman.work.launch import Launch
from foreman.work.order import Order, earlier_folders, resolve
from foreman.work.proof import Expectation
from foreman.work.result import Result
from foreman.work.session import Session, needs_grant
from foreman.work.supervision import Supervision, prove_pane
from foreman.work.turn import Finish, Terms

_PER_ASSIGNMENT = {"task", "brief", "report", "timeout", "grace", "name"}


def explain(fault: ForemanError, tier: Tier) -> ForemanError:
    """Where a model was refused because the account lacks it, say that."""
    if fault.code in ("model_uncaptured", "model_substituted"):
        with suppress(ForemanError):
            if tier.slug not in (models := Agy.find().models(fresh=True)):
                return unlisted(tier.slug, models)
    return fault


class Worker:
    """Blocking, and for one thread. Use `Worker.launch(...)` as a context manager."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._launch: Launch | None = None
        self._session: Session | None = None
        self._order: Order | None = None  # set while the worker takes follow-ups
        self._drain: tuple[CancelToken, threading.Thread] | None = None

    @classmethod
    def launch(
        cls, *, progress: Progress | None = None, cancel: CancelToken | None = None, **options: Any
    ) -> "Worker":
        """Start agy and prove its pane. Takes `run`'s options; raises ForemanError on a refusal."""
        assignment = Assignment.of(None, options).checked("run")
        if (
            wrong := {"task", "brief", "report", "name", "detach", "worktree"}
            & assignment.options.keys()
        ):
            raise usage_error(f"Worker.launch takes no {', '.join(sorted(wrong))}.")
        with Ledger() as ledger:
            order = resolve(assignment, ledger)
        worker = cls(Controls(progress, cancel))
        worker._open(order)
        return worker

    def assign(self, task: str | None = None, **options: Any) -> Result:
        """Prove the pane again and send one task. After the first, each is a follow-up."""
        if self._order is None:
            raise usage_error("This worker is closed.", "Launch another.")
        if wrong := options.keys() - _PER_ASSIGNMENT:
            raise usage_error(f"Set {', '.join(sorted(wrong))} in Worker.launch.")
        asked = replace(self._order.assignment, task=task, **options).checked("run").with_task()
        order = self._order._replace(assignment=request.with_report(asked))
        with Ledger() as ledger:
            if asked.name and (existing := ledger.named(asked.name)):
                return Result.of(same_work(existing, asked, "run"))
            self._stop_draining()
            if needs_grant(order) or (self._session and self._session.pane.gone):
                self._end()  # grants are fixed at launch
            try:
                result = self.carry_out(order, asked, ledger, keep_open=True)
            except NameTaken as taken:
                result = Result.of(taken.record)
            conversation = result.conversation_id or order.conversation
            folders = earlier_folders(ledger.in_conversation(conversation or ""))
        self._order = self._order._replace(conversation=conversation, earlier_folders=folders)
        self._start_draining()
        return result

    def clear(self) -> None:
        """Start a new conversation. agy is restarted, so no command is typed and no id is stale."""
        if self._order is None:
            raise usage_error("This worker is closed.", "Launch another.")
        self._end()
        self._open(self._order._replace(conversation=None, earlier=None, earlier_folders=()))

    def close(self) -> None:
        self._order = None
        self._end()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, order: Order) -> None:
        try:
            agy, footer = Agy.find(), labels.labels_for(order.tier).footer
            self._launch = Launch(new_id())
            self._session = Session.start(self._launch, order, agy)
            follow_up = order.conversation is not None
            prove_pane(self._session, [footer], order.timeout, self._controls.cancel, follow_up)
        except BaseException as error:
            self._end()
            if isinstance(error, ForemanError):
                raise explain(error, order.tier) from None
            raise
        self._order = order
        self._start_draining()

    def carry_out(
        self, order: Order, asked: Assignment, ledger: Ledger, *, keep_open: bool = False
    ) -> Result:
        """Take one assignment from reservation to its result."""
        with Custody.reserve(
            ledger, order.record(new_id(), "run"), asked, self._controls
        ) as custody:
            return self._supervise(custody, order, keep_open)

    def adopt(self, custody: Custody, launch: Launch) -> Result:
        """Watch a request that a dead supervisor sent. Nothing is typed."""
        self._launch, self._session = launch, Session.adopt(launch, custody.record)
        return self._supervise(custody, None, keep_open=False)

    def _supervise(self, custody: Custody, order: Order | None, keep_open: bool) -> Result:
        supervision, interruption = None, None
        try:
            supervision = self._prepare(custody, order) if order else self._resume_watch(custody)
            finish = supervision.drive()
        except BaseException as error:
            finish = Finish(as_fault(error))
            interruption = None if isinstance(error, ForemanError | OSError) else error
        fault, sent = finish.fault, supervision.sent if supervision else bool(custody.record.sent)
        footer = custody.record.footer
        if session := self._session:
            custody.save_screen(session.shown)
            footer = footer or (
                session.reading.label if session.reading.draft is not None else None
            )
        # Processes end before the row is settled, so a settled row has nothing left running.
        if (
            session
            and keep_open
            and not (fault or finish.stopped or (order and needs_grant(order)))
        ):
            session.launch.mark()
            session.pane.show("idle")
        else:
            self._end()
        if fault and order and not sent:
            fault = explain(fault, order.tier)
        verdict = supervision.verdict if supervision else None
        result = custody.settle(fault, verdict, finish.stopped, sent=sent, footer=footer)
        if interruption:
            raise interruption
        return result

    def _prepare(self, custody: Custody, order: Order) -> Supervision:
        id, asked = custody.record.id, order.assignment
        deadline = time.monotonic() + order.timeout
        agy, captured = Agy.find(), labels.labels_for(order.tier)
        self._launch = launch = self._launch or Launch(id)
        if asked.worktree:
            from foreman.work import worktree

            order = order._replace(cwd=worktree.create(custody, order.cwd))
        _mind_the_neighbours(custody)
        report = str(asked.report or launch.files / f"{id}.report.md")
        request.check_report(report)
        brief = launch.files / f"{id}.brief.md"
        words = request.compose(
            asked.task or "", request.protocol_for(report), brief, inline=not asked.brief
        )
        custody.update(state="launched", report=report, launch={"id": launch.id})
        self._session = self._session or Session.start(launch, order, agy)
        custody.update(launch=self._session.facts | {"pane": self._session.pane.record})
        custody.tell("launched", f"agy {self._session.facts['agy']} in {order.cwd}")
        expected = _expectation(words, order.tier, captured, report, agy)
        terms = Terms(
            [captured.footer], deadline, order.timeout, words.text, order.conversation is not None
        )
        terms = terms._replace(attended=self._session.pane.attended, grace=float(asked.grace))
        return Supervision(custody, self._session, expected, terms)

    def _resume_watch(self, custody: Custody) -> Supervision:
        assert self._session
        record = custody.record
        order = Order(Assignment(**record.options), Tier(record.model or ""), record.cwd)
        deadline = time.monotonic() + record.created + order.timeout - time.time()
        terms = Terms([record.footer or ""], deadline, order.timeout, follow_up=True)
        terms = terms._replace(
            attended=self._session.pane.attended, grace=float(order.assignment.grace)
        )
        return Supervision(custody, self._session, Expectation(**record.expected), terms)

    def _start_draining(self) -> None:
        """agy would stall on a full pty if nobody read it between assignments."""
        if not (session := self._session):
            return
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

    def _end(self) -> None:
        self._stop_draining()
        launch, self._launch, self._session = self._launch, None, None
        if launch:
            launch.close()


def _expectation(
    words: request.Request, tier: Tier, captured: Labels, report: str, agy: Agy
) -> Expectation:
    return Expectation(
        request=words.text,
        slug=tier.slug,
        label=captured.transcript,
        report=report,
        brief=words.brief,
        brief_sha256=words.brief_sha256,
        known_models=sorted(agy.remembered_models()),
    )


def _mind_the_neighbours(custody: Custody) -> None:
    ours = custody.record
    others = [other for other in custody.ledger.unsettled() if other.created < ours.created]
    for other in others:
        if ours.report and other.report == ours.report:
            raise usage_error(f"{other.id} is writing {ours.report}.", "Choose another --report.")
    beside = [
        other.id
        for other in others
        if other.kind == "run"
        and Path(other.cwd) == Path(ours.cwd)
        and not other.options.get("worktree")
    ]
    if beside:
        warning = (
            f"{len(beside)} other worker(s) may be editing {ours.cwd}; --worktree keeps them apart"
        )
        custody.note(warning=warning)
        custody.tell("warning", warning)
