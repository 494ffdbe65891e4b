"""A turn's owner: its lock, its moves, and what it writes to the ledger."""

# ruff: noqa: F811 (the fixtures are imported)

from types import SimpleNamespace

import pytest
from support.helpers import UUID, refusal
from support.scripted_turns import make_plan, owners  # noqa: F401

from foreman import files
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError
from foreman.ledger.store import NameTaken
from foreman.model.events import Controls
from foreman.turns import leases
from foreman.turns.owner import Owner


def is_held(id):
    return files.is_locked(leases.turn_folder(id))


def progress(steps, command=None):
    call = command and ToolCall("run_command", {"CommandLine": command})
    return SimpleNamespace(steps=steps, last_call=call)


def fill_the_disk(owners, monkeypatch):
    def save(_turn):
        raise ForemanError("state_error", "The disk is full.")

    monkeypatch.setattr(owners.ledger.turns, "save", save)


def test_a_turn_that_loses_its_name_to_another_leaves_no_folder(owners):
    owners.reserve(make_plan(name="same"))
    loser = make_plan(name="same")
    with pytest.raises(NameTaken):
        owners.reserve(loser)
    assert not leases.turn_folder(loser.intent.id).exists()


def test_a_second_dispatch_of_one_turn_leaves_its_folder_in_place_and_free(owners):
    plan = make_plan(name="same")
    owners.reserve(plan).lease.release()
    with pytest.raises(NameTaken):
        owners.reserve(plan)
    assert leases.turn_folder(plan.intent.id).exists()
    assert not is_held(plan.intent.id)


def test_a_turn_with_no_record_is_not_taken_over_or_left_locked(owners):
    assert Owner.take_over(owners.ledger, "abc123", Controls()) is None
    assert not is_held("abc123")


def test_the_lock_is_held_until_the_owners_block_ends(owners):
    with owners.reserve(make_plan()) as owner:
        assert is_held(owner.record.id)
    assert not is_held(owner.record.id)


def test_an_owner_is_woken_once_for_each_call_even_if_its_record_is_gone(owners):
    owner = owners.reserve(make_plan())
    assert not owner.was_woken()
    owners.ledger.turns.delete_job(owner.record.job)
    leases.wake(leases.turn_folder(owner.record.id))
    assert owner.was_woken()
    assert not owner.was_woken()


def test_checking_is_stored_with_its_time_and_clears_an_answered_dialog(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    owner.waiting(UUID, ForemanError("question_asked", "Which?"))
    owner.checking(UUID)
    stored = owners.stored(plan)
    assert (stored.state, stored.code, stored.message) == ("checking", None, "")
    assert set(stored.timings) == {"reserved", "launched", "sending", "waiting", "checking"}


def test_nothing_leads_back_from_sending(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    with pytest.raises(ValueError, match="can't move from sending to launched"):
        owner.launched(plan.launch_facts, plan.report)
    assert owners.stored(plan).state == "sending"


def test_details_a_moved_report_and_the_screen_are_there_for_other_processes(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    owner.note(level="rules")
    owner.note_report_moved("/aside.md")
    owner.save_screen("a screen")
    assert owners.stored(plan).details["level"] == "rules"
    assert owners.stored(plan).report == "/aside.md"
    assert leases.screen_path(plan.intent.id).read_text() == "a screen"


def test_activity_begins_with_the_request_and_moves_only_with_a_step(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    owner.note_activity(progress(0))
    first = owners.stored(plan).details["activity"]
    assert (first["steps"], first["last_action"]) == (0, None)
    owner.note_activity(progress(0))
    assert owners.stored(plan).activity == first
    owner.note_activity(progress(2))
    assert owners.stored(plan).activity["steps"] == 2


def test_each_new_action_is_announced_once(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    for steps, command in enumerate(["make", "make", None, f"touch {plan.report}"]):
        owner.note_activity(progress(steps, command))
    assert owners.said("working") == [str(progress(0, "make").last_call), "writing the report"]


def test_our_own_action_is_shown_and_is_no_step_of_the_worker(owners):
    plan = make_plan()
    owner = owners.sent(plan)
    owner.note_activity(progress(3, "make"))
    owner.note_own_action("pytest -q")
    activity = owners.stored(plan).activity
    assert (activity["steps"], activity["last_action"]) == (3, "pytest -q")


def test_a_failed_write_stops_a_turn_that_is_not_sent_yet(owners, monkeypatch):
    plan = make_plan()
    owner = owners.reserve(plan)
    fill_the_disk(owners, monkeypatch)
    assert refusal(owner.launched, plan.launch_facts, plan.report).code == "state_error"


def test_a_refusal_that_cannot_be_written_is_still_the_ending(owners, monkeypatch):
    owner = owners.reserve(make_plan())
    fill_the_disk(owners, monkeypatch)
    owner.settle(owner.record._replace(state="refused"))
    assert (owner.record.state, owner.write_error.code) == ("refused", "state_error")


def test_only_a_turns_ending_counts_as_a_change_of_its_job(owners):
    owner = owners.sent(make_plan())
    owners.ledger.update("jobs", owner.record.job, {"updated": 1})
    owner.accepted(UUID)
    assert owners.ledger.job_of(owner.record).updated == 1
    owner.settle(owner.record._replace(state="delivered"))
    assert owners.ledger.job_of(owner.record).updated > 1
