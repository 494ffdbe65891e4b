"""What `cancel` records, and whom it wakes."""

import os

import pytest
from support.helpers import refusal
from support.stored_turns import add_job, add_turn, held, stored_turn

import foreman
from foreman.jobs import cancelling
from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.turns import leases

pytestmark = pytest.mark.usefixtures("agy")


def test_an_owner_that_does_not_answer_is_asked_at_intervals_and_then_given_up(monkeypatch):
    monkeypatch.setattr(cancelling, "_ANSWER_SECONDS", 0.1)
    add_turn("aa", "accepted")
    with held(leases.turn_folder("aa")) as lease:
        assert refusal(foreman.cancel, "aa").code == "timed_out"
        os.write(lease.descriptors[0], b".")  # so that there is something to read
        assert os.read(lease.descriptors[0], 4096).count(b"!") <= 2
    assert stored_turn("aa").cancel_asked


def test_cancelling_a_stopped_batch_ends_its_queue_and_keeps_what_was_sent():
    with Ledger() as ledger:
        ledger.batches.save(BatchRecord("id", "night", "list", "/"))
    for line, id in enumerate(["aa", "bb", "cc"], start=1):
        add_job(id, state="queued", batch="id", line=line)
    add_turn("bb", "refused", job="bb", code="quota_exhausted")
    add_turn("cc", "failed", job="cc", code="quota_exhausted")
    foreman.cancel("night")
    statuses = [foreman.status(name).status for name in ("job-aa", "job-bb", "job-cc")]
    assert statuses == ["cancelled", "cancelled", "failed"]


def test_a_turn_that_has_ended_is_left_as_it_is():
    add_turn("aa", "cancelled", code="cancelled")
    before = stored_turn("aa")
    foreman.cancel("aa")
    assert stored_turn("aa") == before


def test_a_batch_hears_that_a_line_was_taken_out():
    add_job("aa", state="queued", batch="id", line=1)
    with held(leases.batch_folder("id")) as lease:
        assert foreman.cancel("job-aa").status == "cancelled"
        assert lease.was_woken()


def test_a_job_with_neither_a_turn_nor_a_batch_has_nothing_to_cancel():
    add_job("aa")
    assert not foreman.cancel("job-aa").sent
