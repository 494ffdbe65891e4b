"""Write batch files, store batches without running them, and read a batch's output."""

import json
from dataclasses import replace

from foreman.batches import api
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from support.helpers import as_lines, write


def batch_file(*lines):
    rows = [json.dumps({"task": line} if isinstance(line, str) else line) for line in lines]
    return write("../tasks.jsonl", "\ufeff" + "\r\n\r\n".join(rows) + "\r\n")


def by_line(ran):
    results = map(json.loads, ran.out.splitlines())
    return sorted(results, key=lambda one: one["details"]["line"])


def backlog(*tasks, name="../tasks.jsonl"):
    return write(name, as_lines({"task": one} if isinstance(one, str) else one for one in tasks))


def enqueue(work, **options):
    leased = api.enqueue(work, options)
    leased.lease.release()
    return leased


def jobs_of(leased):
    with Ledger() as ledger:
        return ledger.jobs.of_batch(leased.batch.id)


def states(leased):
    return [job.state for job in jobs_of(leased)]


def deliver(job, **in_effect):
    turn = TurnRecord(job.id, "run", "delivered", job=job.id, name=job.key, sent=True)
    options = replace(job.options, **in_effect)
    with Ledger() as ledger:
        ledger.reserve(turn._replace(fingerprint=job.options.fingerprint(), options=options), job)


def run(work, **options):
    """Store a batch, and record all of its lines as delivered."""
    leased = enqueue(work, **options)
    for job in jobs_of(leased):
        deliver(job)
    return leased
