"""What a dispatch may build on, and which names it may take."""

import os

import pytest
from support.helpers import refusal
from support.stored_turns import add_job, add_turn

from foreman.jobs.planning.history import History, read_history, refuse_different_work
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.batch import BatchRecord
from foreman.model.workspace import Worktree

pytestmark = pytest.mark.usefixtures("agy")


def history(**options):
    with Ledger() as ledger:
        return read_history(Assignment(task="x", **options), "run", ledger)


def test_a_job_cannot_take_a_batchs_name():
    with Ledger() as ledger:
        ledger.batches.save(BatchRecord("id", "night", "list", os.getcwd()))
    assert refusal(history, name="night").code == "name_conflict"


def test_the_job_of_a_name_that_was_sent_is_not_taken_over():
    add_turn("aa", name="n")
    assert history(name="n") == History(after=[])


def test_other_work_takes_over_an_unsent_job_with_a_turn_of_its_own():
    add_job("aa", key="n", state="held", fingerprint="other work")
    add_turn("aa", "refused", job="aa", name="n")
    found = history(name="n")
    assert (found.job.id, found.unused_id) == ("aa", None)


@pytest.mark.parametrize(("state", "ending"), [("open", "rejected"), ("discarded", "delivered")])
def test_nothing_is_built_on_a_job_that_was_not_accepted(state, ending):
    add_job("aa", state=state)
    add_turn("aa", ending, job="aa")
    assert refusal(history, after=["aa"]).code == "dependency_failed"


def test_a_merged_job_counts_as_accepted_and_comes_behind_what_is_left_of_its_own_base():
    add_turn("aa")
    add_job("bb", state="merged", workspace=Worktree("bb", "/", "/bb", after=("pruned", "aa")))
    add_turn("bb", "rejected", job="bb")
    assert [job.id for job in history(after=["bb"]).after] == ["aa", "bb"]


@pytest.mark.parametrize("demand", [{"check": ["make test"]}, {"protect": ["tests"]}])
def test_a_repeat_cannot_claim_what_was_never_checked(demand):
    requested = Assignment(task="x", name="n", **demand)
    holder = add_turn("aa", name="n", fingerprint=requested.fingerprint())
    assert "never checked" in refusal(refuse_different_work, holder, requested, "run").detail
