"""The ledger that release 0.2.0 stored opens whole. Its own library wrote it; it never changes.

It has a job `parser`, a job `lexer` whose follow-up ran with the clock set back by an hour and
ended unconfirmed, and a batch `night` that never began, with its line `third` taken out.
"""

import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import pytest
from support.helpers import cli, refusal

import foreman
from foreman.ledger.store import Ledger
from foreman.system import paths
from foreman.turns.planning import request

DUMP = Path(__file__).with_name("stored_by_0.2.0") / "ledger.sql"


def connect():
    return closing(sqlite3.connect(paths.state_folder() / "ledger.sqlite3"))


@pytest.fixture(autouse=True)
def stored(agy):
    with connect() as ledger:
        ledger.executescript(DUMP.read_text().replace("@ROOT@", str(agy.root)))


@pytest.mark.parametrize("table", ["assignments", "jobs", "batches"])
def test_the_migration_changes_no_stored_value(table):
    with connect() as ledger:
        found = ledger.execute(f"SELECT * FROM {table} ORDER BY id")
        columns = ", ".join(column[0] for column in found.description)
        before = found.fetchall()
    foreman.status()
    with connect() as ledger:
        assert ledger.execute("PRAGMA user_version").fetchone() == (3,)
        assert ledger.execute(f"SELECT {columns} FROM {table} ORDER BY id").fetchall() == before


def test_turns_are_in_the_order_in_which_they_ran_whatever_the_clock_said():
    assert foreman.status("lexer").status == "unconfirmed"


def test_a_stored_name_is_found_from_anywhere_and_is_free_in_another_repository():
    stored = foreman.status("parser").id
    assert foreman.status("night").status == "queued"
    new = foreman.run("Other work", name="parser")
    assert foreman.status("parser").id == new.id != stored
    with chdir("/usr"):  # where it was dispatched
        assert foreman.status("parser").id == stored
        assert refusal(foreman.run, "Other work", name="parser").code == "name_conflict"


def test_a_task_that_was_sent_inline_can_be_read_back():
    with Ledger() as ledger:
        assert request.task_of(ledger.find_turn("parser")) == "Write the parser\nand its tests"


def test_a_resumed_batch_sends_its_queued_lines_and_not_the_withdrawn_one(agy):
    results = {result.name: result.status for result in foreman.batch(resume="night")}
    assert results == {"first": "delivered", "second": "delivered", "third": "cancelled"}
    assert len(agy.prompts) == 2


def test_a_turn_that_a_running_supervisor_of_that_release_adds_still_comes_last():
    parser = foreman.status("parser").id
    with connect() as ledger, ledger:
        ledger.execute(
            "INSERT INTO assignments (id, kind, state, created, updated, sent, cancel_asked, job) "
            "VALUES ('abc', 'run', 'failed', 0, 0, 1, 0, ?)",
            [parser],
        )
    assert foreman.status("parser").id == "abc"


def test_a_job_that_was_merged_while_it_was_queued_is_no_longer_queued():
    with connect() as ledger, ledger:
        ledger.execute("UPDATE jobs SET fate = 'merged' WHERE name = 'first'")
    assert "Batch night has 1 queued" in cli("status", "--all").out
