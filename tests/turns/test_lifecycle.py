"""The steps around a turn: what refuses it, when agy is closed, and what its ending leaves."""

# ruff: noqa: F811 (the fixtures are imported)

import time
from types import SimpleNamespace

import pytest
from support.helpers import SONNET, write
from support.scripted_turns import driver, make_plan, owners, run_turn, scripted  # noqa: F401

from foreman.agy import agent_files
from foreman.errors import ForemanError
from foreman.ledger.quota import Spent
from foreman.model.events import Controls
from foreman.turns import leases, lifecycle
from foreman.turns.interactive.driver import PaneDriver
from foreman.turns.lifecycle import Lifecycle
from foreman.turns.outcome import Outcome

HOOKS = ".agents/hooks.json"
FAILURE = ForemanError("agy_failed", "It broke.")


def ended_with(outcome, owner):
    turn = Lifecycle(owner, PaneDriver())
    turn.watch(SimpleNamespace(watch=lambda: None, outcome=lambda _stop: outcome))
    return turn


@pytest.mark.parametrize(("chosen_as", "said"), [(None, []), ("pro", [f"{SONNET}, for pro"])])
def test_the_start_is_announced_with_a_model_that_we_chose(
    owners, scripted, driver, chosen_as, said
):
    plan = make_plan()
    plan = plan._replace(model=plan.model._replace(chosen_as=chosen_as))
    scripted.script = {1: scripted.finish}
    run_turn(plan, owners, driver)
    assert owners.events[0][:2] == (plan.intent.id, "reserved")
    assert owners.said("chosen") == said


def test_a_spent_quota_refuses_the_turn_before_agy_starts(owners, scripted, driver):
    owners.ledger.quota.note_spent(Spent(SONNET, time.time() + 3600, checked=time.time()))
    result = run_turn(make_plan(timeout=5), owners, driver).finish()
    assert (result.code, scripted.opened) == ("quota_exhausted", 0)


def test_a_hook_that_one_turn_wrote_refuses_the_next(owners, scripted, driver):
    scripted.script = {1: lambda: write(HOOKS, {}), 2: scripted.finish}
    assert run_turn(make_plan(), owners, driver).finish().delivered
    result = run_turn(make_plan(timeout=5), owners, driver).finish()
    assert (result.code, scripted.opened) == ("trust_required", 1)


def test_a_turn_that_was_not_sent_is_blamed_for_no_write(agy, owners):
    plan = make_plan()
    earlier = owners.sent(plan)
    earlier.settle(earlier.record._replace(state="delivered", details={"outside": ["/elsewhere"]}))
    write(HOOKS, {})
    follow_up = plan._replace(intent=plan.intent._replace(id="abc123"))
    result = ended_with(Outcome(FAILURE, sent=False), owners.reserve(follow_up)).finish()
    assert "outside" not in result.details
    assert [file.author for file in agent_files.find(str(agy.workspace))] == [None]


def test_agy_is_closed_at_once_after_a_refusal(owners, scripted, driver):
    scripted.draw("Do you trust the contents of this project?")
    turn = run_turn(make_plan(), owners, driver)
    assert (turn.outcome.fault.code, scripted.closed) == ("trust_required", 1)


def test_agy_is_closed_at_once_after_a_fault(owners, scripted, driver):
    turn = run_turn(make_plan(timeout=2), owners, driver)
    assert (turn.outcome.fault.code, scripted.closed) == ("timed_out", 1)


def test_agy_stays_after_a_delivery(owners, scripted, driver):
    scripted.script = {1: scripted.finish}
    turn = run_turn(make_plan(), owners, driver)
    assert (turn.outcome.fault, scripted.closed) == (None, 0)


def test_the_first_interruption_is_raised_once_the_turn_is_settled(owners):
    plan = make_plan()
    turn = Lifecycle(owners.sent(plan), PaneDriver())
    with turn.failing_on_error():
        raise SystemExit(1)
    with turn.ignoring_errors():
        raise SystemExit(2)
    with pytest.raises(SystemExit, match="1"):
        turn.finish()
    assert owners.stored(plan).settled


def test_the_user_is_notified_after_those_who_wait_are_let_go(owners):
    plan = make_plan(notify="exit 1")  # its failure shows when it ran
    attended = []

    def listen(event):
        if event.stage == "warning":
            attended.append(leases.is_attended(leases.turn_folder(event.id)))

    ended_with(Outcome(None, sent=True), owners.sent(plan, listen)).finish()
    assert attended == [False]


def test_the_user_is_notified_of_a_turn_that_could_not_be_planned(agy, owners):
    lifecycle.refuse(make_plan(notify="cat > told").intent, FAILURE, owners.ledger, Controls())
    assert "agy_failed" in (agy.workspace / "told").read_text()


def test_a_quota_error_is_remembered_until_its_reset(owners):
    spent = ForemanError("quota_exhausted", "Spent.", resets_in=3600)
    ended_with(Outcome(spent, sent=True), owners.sent(make_plan())).finish()
    assert owners.ledger.quota.spent(SONNET, time.time())


@pytest.mark.parametrize(
    ("command", "sent", "is_logged"),
    [("ask", True, True), ("ask", False, False), ("run", True, False)],
)
def test_the_usage_log_has_only_questions_that_were_sent(
    agy, owners, monkeypatch, command, sent, is_logged
):
    log = agy.root / "usage.log"
    monkeypatch.setenv("AGY_USAGE_LOG", str(log))
    ended_with(Outcome(FAILURE, sent=sent), owners.sent(make_plan(command))).finish()
    assert log.exists() is is_logged
