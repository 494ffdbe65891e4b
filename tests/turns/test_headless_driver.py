"""What the driver of a question records as agy starts, and when it withholds the prompt."""

import json
import time
from contextlib import closing, contextmanager

import psutil
import pytest
from support.helpers import refusal, until, write

from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.system import paths
from foreman.turns.headless.driver import PrintDriver
from foreman.turns.launch import live_launches
from foreman.turns.owner import Owner
from foreman.turns.planning import planner
from foreman.turns.planning.question_intent import new_question


@contextmanager
def reserved(**options):
    """Yield a driver that has not started yet, with a question's plan and owner."""
    intent = new_question(Assignment.of("x", options).checked("ask").with_task())
    controls = Controls()
    plan = planner.plan_launch(intent, planner.machine_for(intent, controls.cancel))
    with (
        Ledger() as ledger,
        Owner.reserve(ledger, plan.to_record(), intent.job, controls) as owner,
        closing(PrintDriver()) as driver,
    ):
        yield driver, plan, owner


def send(driver, owner):
    return driver.send(owner, time.monotonic() + 30)


def test_a_start_is_on_record_for_recovery_before_anything_is_sent(agy):
    with reserved() as (driver, plan, owner):
        driver.start(plan, owner)
        stored = owner.ledger.turns.get(owner.record.id)
        marker = json.loads(paths.state_path("live", plan.launch_id).read_bytes())
        assert (stored.state, stored.sent) == ("launched", False)
        assert stored.details["level"] == plan.access.level
        assert marker["session"] in [child.pid for child in psutil.Process().children()]


def test_a_start_that_fails_leaves_no_launch_to_recover(agy):
    attachment = write(agy.root / "photo.png", "a")
    with reserved(files=[attachment]) as (driver, plan, owner):
        attachment.unlink()
        with pytest.raises(FileNotFoundError):
            driver.start(plan, owner)
        assert live_launches() == []


def test_a_question_that_is_cancelled_while_agy_starts_is_not_sent(agy):
    with reserved() as (driver, plan, owner):
        driver.start(plan, owner)
        owner.controls.cancel.cancel()
        assert refusal(send, driver, owner).code == "cancelled"
        assert not owner.record.sent
    assert agy.prompts == []


def test_nothing_is_sent_to_an_agy_that_has_logged_another_folder(agy):
    message = "Creating CLI server backend: workspaceDirs=[/elsewhere] appDataDir=/data"
    with reserved() as (driver, plan, owner):
        driver.start(plan, owner)
        log = paths.state_path("launches", plan.launch_id, "agy.log")
        with log.open("a") as stream:  # the simulated agy logs its folder only after the prompt
            stream.write(f"I0102 03:04:05.678 1 main.go:1] {message}\n")
        assert refusal(send, driver, owner).code == "wrong_folder"
        assert not owner.record.sent
    assert agy.prompts == []


def test_a_send_is_on_record_and_reaches_agy_once(agy):
    with reserved() as (driver, plan, owner):
        driver.start(plan, owner)
        turn = send(driver, owner)
        assert owner.ledger.turns.get(owner.record.id).state == "sending"
        assert until(lambda: agy.prompts, seconds=10) == [owner.record.expectation.request]
        turn.watch()
        assert turn.outcome(None).fault is None
