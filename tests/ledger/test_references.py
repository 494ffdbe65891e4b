"""What a name, an id or the start of an id stands for."""

import pytest
from support.helpers import refusal
from support.stored_turns import add_job, add_turn

from foreman.ledger.store import Ledger
from foreman.model.batch import BatchRecord
from foreman.model.turn import TurnRecord


@pytest.fixture
def ledger(agy):
    with Ledger() as ledger:
        yield ledger


@pytest.mark.parametrize(
    ("reference", "latest", "covered"),
    [
        ("first", "cc11", ["aa11", "bb11", "cc11"]),
        ("follow-up", "cc11", ["aa11", "bb11", "cc11"]),
        ("aa11", "bb11", ["aa11", "bb11"]),
        ("aa", "bb11", ["aa11", "bb11"]),
        ("cc11", "cc11", ["cc11"]),
    ],
)
def test_a_name_covers_its_job_and_an_id_its_fix_rounds(ledger, reference, latest, covered):
    add_turn("aa11", "rejected", name="first")
    add_turn("bb11", job="aa11", started_by="aa11")
    add_turn("cc11", job="aa11", name="follow-up")
    assert ledger.find(reference).id == latest
    assert [turn.id for turn in ledger.turns_called(reference)] == covered


def test_a_reference_to_several_turns_or_to_a_batch_says_so(ledger):
    add_turn("aa11")
    add_turn("aa22")
    ledger.batches.save(BatchRecord("id", "night", "list", "/"))
    assert refusal(ledger.find, "aa").detail == "'aa' matches aa11, aa22."
    assert refusal(ledger.find, "night").detail == "night is a batch."


def test_a_line_that_waits_has_its_job_and_its_last_turn(ledger):
    job = add_job("aa", name="line", state="queued")
    assert ledger.find_job("line").id == job.id
    assert refusal(ledger.find_turn, "line").code == "not_found"
    add_turn("bb", job="aa")
    assert ledger.find_turn("line").id == "bb"


def test_a_turn_at_work_speaks_for_a_line_that_is_queued(ledger):
    add_job("aa", name="line", state="queued")
    add_turn("bb", "accepted", job="aa")
    assert ledger.find("line").status == "running"


def test_a_turn_whose_job_is_gone_has_none(ledger):
    add_turn("aa", job="pruned")
    assert refusal(ledger.find_job, "aa").code == "not_found"


def test_a_side_question_leaves_its_job_as_it_is(ledger):
    job = add_job("aa", state="queued", summary="the task")
    question = TurnRecord("bb", "ask", job="aa", side=True)
    ledger.reserve(question, job._replace(summary="the question"))
    stored = ledger.jobs.get("aa")
    assert (stored.state, stored.summary) == ("queued", "the task")
