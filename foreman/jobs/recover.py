"""Settling work whose supervisor died. Nothing here sends anything."""

from collections.abc import Sequence

from foreman.agy.probes import end_abandoned_probes
from foreman.errors import ForemanError, cancellation
from foreman.git import fast_forward
from foreman.jobs import acceptance, checking, detach
from foreman.jobs.detach import SupervisorTask
from foreman.jobs.runner import finish_orphan
from foreman.ledger.store import Ledger
from foreman.model.events import Controls
from foreman.model.result import Result, result_of
from foreman.model.turn import ending_for
from foreman.panes import opening
from foreman.proof.evidence import Evidence, check_delivery
from foreman.system import logs
from foreman.system.marks import Leftovers
from foreman.system.processes import ProcessTree
from foreman.turns.headless.reply import evidence_for, judge_reply
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.interactive.session import Session
from foreman.turns.interactive.turn import PaneTurn
from foreman.turns.launch import Launch, live_launches
from foreman.turns.outcome import Outcome, outcome_from
from foreman.turns.owner import Owner


def recover(id: str | None = None) -> list[Result]:
    """Settle work whose supervisor died, and end what it left running. Nothing is sent again.

    It also puts back the files of a merge that was killed halfway.

    Args:
        id: One job or turn. Default: all whose supervisors died.
    """
    with Ledger() as ledger:
        if id:
            reported = [ledger.find(id).id]
            if ledger.turns.get(reported[0]):  # a queued line has no turn to settle
                _settle(reported[0], ledger)
        else:
            reported = [turn.id for turn in ledger.turns.unsettled() if _settle(turn.id, ledger)]
        _close_abandoned_launches(ledger)
        fast_forward.repair_all()
        end_abandoned_probes()
        return [result_of(ledger.turns.get(id) or ledger.find(id)) for id in reported]


def settle_all(ids: Sequence[str]) -> None:
    """Settle the turns that another command has found without an owner."""
    with Ledger() as ledger:
        for id in ids:
            _settle(id, ledger)


@logs.collecting()
def _settle(id: str, ledger: Ledger) -> bool:
    """Settle a turn, or hand it to a new supervisor. False if it has an owner or is settled."""
    owner = Owner.take_over(ledger, id, Controls())
    if not owner:
        return False
    with owner:
        owner.lease.listen()  # so that others wait, and don't try to settle it too
        launch = _take_launch(owner)
        if not _may_take_long(owner, launch):
            _finish_from_files(owner, launch)
            return True
        launch.release()
    # The new supervisor returns once it has settled the work, or found it still going.
    detach.start(SupervisorTask("adopt", ids=[id]))
    return True


@logs.collecting()
def adopt(id: str, controls: Controls) -> None:
    """Be the new supervisor: watch a pane that survived, and run the checks that are owed."""
    with Ledger() as ledger:
        owner = Owner.take_over(ledger, id, controls)
        if not owner:
            return
        with owner:
            owner.lease.listen()
            launch = _take_launch(owner)
            if not _has_live_pane(owner, launch):
                _finish_from_files(owner, launch)
                return
            session = Session.adopt(launch, owner.record)
            finish_orphan(owner, PaneDriver(session), PaneTurn.adopt(owner, session))


def _take_launch(owner: Owner) -> Launch:
    """Take a dead owner's launch, after ending the checks that it left running."""
    record = owner.record
    ProcessTree(checking.command_mark(record)).end()
    ProcessTree(checking.baseline_mark(record)).end()
    launch = Launch(record.launch.get("id", record.id), wait=True)
    launch.read_marker(opening.find_again)
    return launch


def _may_take_long(owner: Owner, launch: Launch) -> bool:
    """Whether the turn has a worker to watch, or checks to run."""
    if owner.cancelled:
        return False
    if owner.record.sent and acceptance.needs_verdict(owner.record):
        return True
    return _has_live_pane(owner, launch)


def _has_live_pane(owner: Owner, launch: Launch) -> bool:
    if not launch.pane or owner.cancelled:
        return False
    if owner.record.state not in ("sending", "accepted", "waiting"):
        return False
    launch.pane.screen()  # reading it is what shows that it has gone
    return launch.pane.gone is None


def _finish_from_files(owner: Owner, launch: Launch) -> None:
    dead = _DeadTurn(owner, launch)
    finish_orphan(owner, dead, dead)


class _DeadTurn:
    """A turn whose agy can't be watched any more, so that only its files can speak for it."""

    def __init__(self, owner: Owner, launch: Launch) -> None:
        self._owner = owner
        self._launch = launch
        self._leftovers = Leftovers()

    def watch(self) -> None:
        """End what is left first, so that the transcript can't change under the proof."""
        evidence = Evidence(self._launch.log, self._owner.record.conversation)
        evidence.refresh()
        self._launch.conversation = evidence.conversation or self._launch.conversation
        self._leftovers = self._launch.close()
        end_abandoned_probes()

    def outcome(self, stop: ForemanError | None) -> Outcome:
        record = self._owner.record
        if record.sent:
            outcome = self._judge_files(stop)
        else:
            never_sent = ForemanError("never_sent", "The supervisor died before sending.")
            outcome = Outcome(never_sent, sent=False, conversation=record.conversation)
        if not outcome.fault:
            return outcome
        if self._owner.cancelled:
            return outcome._replace(fault=cancellation())
        if record.sent:
            return outcome._replace(fault=_as_unconfirmed(outcome.fault))
        return outcome

    def _judge_files(self, stop: ForemanError | None) -> Outcome:
        record = self._owner.record
        evidence = evidence_for(self._launch, record.conversation, record.expectation)
        evidence.refresh()
        if record.kind == "ask":
            return judge_reply(record, self._launch, evidence, stop, exit_status=None)
        delivery = check_delivery(evidence.transcript, record.expectation)
        outcome = outcome_from(evidence, delivery, stop or delivery.fault)
        if delivery.turn:
            return outcome._replace(stopped=delivery.turn.tasks.open)
        return outcome

    def close(self) -> Leftovers:
        return self._leftovers


def _as_unconfirmed(fault: ForemanError) -> ForemanError:
    """Make unconfirmed whatever is not proven once the supervisor has died."""
    code = fault.code
    if ending_for(fault, sent=True) != "unconfirmed":
        code = "reply_missing"
    return ForemanError(code, f"The supervisor died. {fault.detail}", resets_in=fault.resets_in)


def _close_abandoned_launches(ledger: Ledger) -> None:
    """End a Worker that died between turns. It has processes, but no unsettled turn."""
    for id in live_launches():
        try:
            launch = Launch(id, wait=False)
        except BlockingIOError:  # its owner lives
            continue
        if any(turn.launch.get("id") == id for turn in ledger.turns.unsettled()):
            launch.release()
            continue
        launch.read_marker(opening.find_again)
        launch.close()
