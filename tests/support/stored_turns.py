"""Put jobs and turns in the ledger without starting agy."""

import threading
from contextlib import contextmanager

from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.turns import leases


def add_job(id, **fields):
    job = Job(id, **{"name": f"job-{id}", **fields})
    with Ledger() as ledger:
        ledger.jobs.add(job)
    return job


def add_turn(id, state="delivered", **fields):
    """Add a turn, and a job with the same id unless `job` names one."""
    if "job" not in fields:
        add_job(id, key=fields.get("name"))
    sent = state not in ("reserved", "launched", "refused")
    turn = TurnRecord(id, state=state, **{"kind": "run", "job": id, "sent": sent, **fields})
    with Ledger() as ledger:
        ledger.turns.add(turn)
    return turn


def stored_turn(id):
    with Ledger() as ledger:
        return ledger.turns.get(id)


@contextmanager
def held(folder):
    """Hold a folder as a living owner does, and answer nothing."""
    lease = leases.Lease(folder)
    lease.listen()
    try:
        yield lease
    finally:
        lease.release()


@contextmanager
def running(id, **fields):
    """Add a turn whose owner works until it is asked to cancel."""
    test_is_over = threading.Event()

    def own(lease):
        with Ledger() as ledger:
            while not test_is_over.wait(0.005):
                turn = ledger.turns.get(id)
                if turn.cancel_asked:
                    ledger.turns.save(turn._replace(state="cancelled", code="cancelled"))
                    lease.release()
                    return

    with held(leases.turn_folder(id)) as lease:
        add_turn(id, "accepted", **fields)
        owner = threading.Thread(target=own, args=[lease])
        owner.start()
        try:
            yield
        finally:
            test_is_over.set()
            owner.join()
