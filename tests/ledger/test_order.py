"""Rows are ordered by their sequence, since the clock can be set back."""

import os
import signal
import time
from contextlib import contextmanager

import pytest
from support.batches import backlog
from support.helpers import git, make_repository, supervisor_of, until

import foreman
from foreman.ledger.store import Ledger
from foreman.system import paths


@pytest.fixture
def clock_set_back(monkeypatch):
    @contextmanager
    def by_an_hour():
        real_time = time.time
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: real_time() - 3600)
            yield

    return by_an_hour


def test_the_half_done_edit_of_a_crashed_follow_up_is_not_merged(agy):
    make_repository()
    agy.configure(script=[["echo whole > a"], ["echo half > a", "touch begun; sleep 300"]])
    first = foreman.run("Write a", name="job", worktree=True)
    with Ledger() as ledger:  # what follows now happens an hour before the first turn
        ledger.execute("UPDATE assignments SET created = created + 3600, updated = updated + 3600")
    follow_up = foreman.run("Rewrite a", resume="job", detach=True)
    until(paths.state_path("worktrees", first.id, "begun").exists)
    os.kill(supervisor_of(follow_up.id), signal.SIGKILL)
    assert foreman.wait("job")[0].status == "unconfirmed"
    assert foreman.merge("job")[0].code == "merge_refused"
    assert git("log", "--format=%s") == "Start\n"


def test_a_turn_leads_to_its_last_fix_round(agy):
    make_repository()
    agy.configure(script=[["touch one"], ["touch two"], ["touch ok"]])
    rounds = []

    def set_the_clock_back(event):
        if event.stage == "fixing":
            rounds.append(event.id)
            with Ledger() as ledger:
                ledger.execute("UPDATE assignments SET created = created + 3600")

    result = foreman.run("x", check="test -f ok", progress=set_the_clock_back)
    assert foreman.status(rounds[0]).id == result.id == rounds[1]


def test_turns_are_listed_in_the_order_in_which_they_ran(agy, clock_set_back):
    first = foreman.ask("one")
    with clock_set_back():
        second = foreman.ask("two")
    assert [result.id for result in foreman.status()] == [first.id, second.id]


def test_a_file_continues_its_latest_batch(agy, clock_set_back):
    list(foreman.batch(backlog("one")))
    with clock_set_back():
        list(foreman.batch(backlog("one", "two"), fresh=True))
    results = list(foreman.batch(backlog("one", "two")))
    assert [result.details.get("earlier") for result in results] == [True, True]
    assert len(agy.prompts) == 3
