"""Settling work whose supervisor died. Nothing here sends anything."""

from collections.abc import Sequence

from foreman.agy.probes import end_abandoned_probes
from foreman.errors import ForemanError, cancellation
from foreman.jobs import acceptance, checking, detach, lifecycle
from foreman.ledger.store import Ledger
from foreman.model.details import Details
from foreman.model.events import Controls
from foreman.model.result import Result, result_of
from foreman.model.turn import ending_for
from foreman.proof.evidence import Evidence, check_delivery
from foreman.system import logs
from foreman.system.marks import Leftovers
from foreman.system.processes import Tree
from foreman.turns.driver import Outcome, outcome_from
from foreman.turns.headless.reply import evidence_for, judge_reply
from foreman.turns.interactive.driver import InteractiveDriver
from foreman.turns.launch import Launch, live_launches
from foreman.turns.owner import Owner


def recover(id: str | None = None) -> list[Result]:
    """Settle work whose supervisor died, and end what it left running. Nothing is sent again.

    Args:
        id: One job or turn. Default: all whose supervisors died.
    """
    with Ledger() as ledger:
        ids = [ledger.find(id).id] if id else [turn.id for turn in ledger.turns.unsettled()]
        orphans = [one for one in ids if settle_orphan(ledger, one) or id]
        _close_abandoned_launches(ledger)
        end_abandoned_probes()
        return [result_of(ledger.turns.get(one) or ledger.find(one)) for one in orphans]


def settle_all(ids: Sequence[str]) -> None:
    with Ledger() as ledger:
        for id in ids:
            settle_orphan(ledger, id)


@logs.collecting()
def settle_orphan(ledger: Ledger, id: str) -> bool:
    """Settle a turn, or hand it to a new supervisor. False if it has an owner or is settled."""
    if not (owner := Owner.take_over(ledger, id, Controls())):
        return False
    with owner:
        launch = _launch_of(owner)
        may_be_checked = owner.record.sent and acceptance.has_demands(owner.record)
        if owner.cancelled or not (may_be_checked or _has_live_pane(owner, launch)):
            lifecycle.finish(owner, _Remains(launch))
            return True
        launch.release()
    # The new supervisor reports once it has settled the work, or found it still going.
    detach.start(detach.SupervisorTask("adopt", ids=[id]))
    return True


@logs.collecting()
def adopt(id: str, controls: Controls) -> None:
    """Be the new supervisor: watch a pane that survived, and run the checks that are owed."""
    with Ledger() as ledger:
        if not (owner := Owner.take_over(ledger, id, controls)):
            return
        with owner:
            launch = _launch_of(owner)
            owner.lease.listen()
            if _has_live_pane(owner, launch):
                lifecycle.finish(owner, InteractiveDriver.adopting(owner, launch))
            else:
                lifecycle.finish(owner, _Remains(launch))


def _launch_of(owner: Owner) -> Launch:
    Tree(checking.command_mark(owner.record)).end()
    Tree(checking.baseline_mark(owner.record)).end()
    launch = Launch.abandoned(owner.record.launch.get("id", owner.record.id), wait=True)
    assert launch
    return launch


def _has_live_pane(owner: Owner, launch: Launch) -> bool:
    watched = owner.record.state in ("sending", "accepted", "waiting")
    if not (launch.pane and watched) or owner.cancelled:
        return False
    launch.pane.screen()
    return launch.pane.gone is None


class _Remains:
    """Stands in for the driver of a launch that can't be watched: only its files can speak."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._leftovers = Leftovers()

    def watch(self, owner: Owner) -> None:
        """End what is left first, so that the transcript can't change under the proof."""
        evidence = Evidence(self._launch.log, owner.record.conversation)
        evidence.refresh()
        self._launch.conversation = evidence.conversation or self._launch.conversation
        self._leftovers = self._launch.close()
        end_abandoned_probes()

    def outcome(self, owner: Owner, stop: ForemanError | None) -> Outcome:
        record = owner.record
        cancelled = cancellation() if owner.cancelled else None
        if not record.sent:
            fault = cancelled or ForemanError("never_sent", "The supervisor died before sending.")
            return Outcome(fault, False, Details(), record.conversation)
        expected = record.expectation
        evidence = evidence_for(self._launch, record.conversation, expected)
        evidence.refresh()
        if record.kind == "ask":
            outcome = judge_reply(record, self._launch, evidence, stop, None)
        else:
            verdict = check_delivery(evidence.transcript, expected)
            outcome = outcome_from(evidence, verdict, stop or verdict.fault)
            outcome = outcome._replace(stopped=verdict.turn.tasks.open if verdict.turn else ())
        return outcome._replace(fault=outcome.fault and (cancelled or _after_death(outcome.fault)))

    def close(self) -> Leftovers:
        return self._leftovers


def _after_death(fault: ForemanError) -> ForemanError:
    """Make unconfirmed whatever is not proven once the supervisor has died."""
    code = fault.code if ending_for(fault, sent=True) == "unconfirmed" else "reply_missing"
    return ForemanError(code, f"The supervisor died. {fault.detail}", resets_in=fault.resets_in)


def _close_abandoned_launches(ledger: Ledger) -> None:
    """End a Worker that died between turns. It has processes, but no unsettled row."""
    for id in live_launches():
        if launch := Launch.abandoned(id):
            if any(turn.launch.get("id") == id for turn in ledger.turns.unsettled()):
                launch.release()
            else:
                launch.close()
