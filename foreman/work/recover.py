"""Settling work whose supervisor died. Nothing here sends anything."""

from foreman.errors import ForemanError, cancellation
from foreman.ledger import Ledger
from foreman.work.assignment import Controls
from foreman.work.custody import Custody
from foreman.work.launch import Launch, live_launches
from foreman.work.proof import Expectation
from foreman.work.result import Result
from foreman.work.witness import Witness, verdict_on


def recover(id: str | None = None) -> list[Result]:
    """Settle one assignment, or all whose supervisors died, and end what they left running."""
    from foreman.agy.probes import end_abandoned_probes

    with Ledger() as ledger:
        ids = [ledger.find(id).id] if id else [record.id for record in ledger.unsettled()]
        orphans = [one for one in ids if settle_orphan(ledger, one) or id]
        _close_abandoned_launches(ledger)
        end_abandoned_probes()
        return [Result.of(ledger.find(one)) for one in orphans]


def settle_orphans(ledger: Ledger) -> None:
    for record in ledger.unsettled():
        settle_orphan(ledger, record.id)


def settle_orphan(ledger: Ledger, id: str) -> bool:
    """False if the assignment has a live owner or is settled already."""
    if not (custody := Custody.take_over(ledger, id)):
        return False
    with custody:
        launch = _launch_of(custody)
        if not _can_be_adopted(custody, launch):
            _settle(custody, launch)
            return True
        launch.release()
    from foreman.work import detach

    # The new supervisor reports once it has settled the work, or found it still going.
    next(detach.spawn({"job": "adopt", "id": id}, Controls()), None)
    return True


def adopt(id: str, controls: Controls) -> None:
    from foreman.work.worker import Worker

    with Ledger() as ledger:
        if custody := Custody.take_over(ledger, id, controls):
            with custody:
                launch = _launch_of(custody)
                if _can_be_adopted(custody, launch):
                    custody.listen()
                    Worker(controls).adopt(custody, launch)
                else:
                    _settle(custody, launch)


def _launch_of(custody: Custody) -> Launch:
    launch = Launch.abandoned(custody.record.launch.get("id", custody.record.id), wait=True)
    assert launch
    return launch


def _can_be_adopted(custody: Custody, launch: Launch) -> bool:
    if not launch.pane or not custody.record.sent or custody.cancelled:
        return False
    launch.pane.screen()
    return launch.pane.gone is None


def _settle(custody: Custody, launch: Launch) -> None:
    from foreman.agy.probes import end_abandoned_probes

    record = custody.record
    witness = Witness(launch.log, record.conversation)
    witness.refresh()
    launch.conversation = witness.conversation or launch.conversation
    launch.close()  # first, so that the transcript can't change under the proof
    end_abandoned_probes()
    cancelled = cancellation() if custody.cancelled else None
    if not record.sent:
        custody.settle(
            cancelled or ForemanError("never_sent", "The supervisor died before sending.")
        )
    elif record.kind == "ask":
        from foreman.work import answer

        answer.settle_abandoned(custody, launch, cancelled)
    else:
        witness.refresh()
        verdict = verdict_on(witness.transcript, Expectation(**record.expected))
        fault = verdict.fault and (cancelled or after_death(verdict.fault))
        stopped = verdict.turn.open_tasks if verdict.turn else ()
        custody.settle(fault, verdict, stopped, conversation=witness.conversation)


def after_death(fault: ForemanError) -> ForemanError:
    """Whatever is not proven once the supervisor has died is unconfirmed."""
    from foreman.work.result import status_for

    code = fault.code if status_for(fault, sent=True) == "unconfirmed" else "reply_missing"
    return ForemanError(code, f"The supervisor died. {fault.detail}")


def _close_abandoned_launches(ledger: Ledger) -> None:
    """A Worker that died between assignments has processes, but no unsettled row."""
    for id in live_launches():
        if launch := Launch.abandoned(id):
            if any(record.launch.get("id") == id for record in ledger.unsettled()):
                launch.release()
            else:
                launch.close()
