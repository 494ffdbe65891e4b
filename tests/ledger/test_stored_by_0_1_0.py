"""What release 0.1.0 stored opens whole. Its own commands wrote these files; they never change."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.helpers import FLASH, ROOT, cli, write

import foreman
from foreman.system import paths

STORED = ROOT / "tests" / "ledger" / "stored_by_0.1.0"
LINES = '{"task": "one"}\n{"task": "one"}\n{"task": "two", "name": "two"}\n'


def rows_of(columns):
    with closing(sqlite3.connect(paths.state_dir() / "ledger.sqlite3")) as ledger:
        found = ledger.execute(f"SELECT {columns} FROM assignments ORDER BY id")
        return ", ".join(column[0] for column in found.description), found.fetchall()


@pytest.fixture(autouse=True)
def stored(agy):
    shutil.copytree(STORED, paths.config_dir(), ignore=shutil.ignore_patterns("*.sql"))
    with closing(sqlite3.connect(paths.state_folder() / "ledger.sqlite3")) as ledger:
        ledger.executescript((STORED / "ledger.sql").read_text().replace("@ROOT@", str(agy.root)))


def test_the_migration_changes_no_stored_value():
    columns, before = rows_of("*")
    assert len(foreman.status()) == len(before) == 9
    assert rows_of(columns)[1] == before


def test_turns_are_grouped_into_jobs():
    assert len(cli("status", "--all").out.splitlines()) == 1 + 7
    assert foreman.status("parser").kind == "run"  # the side question came last
    assert "(side question) How far" in cli("status", "parser").out
    assert foreman.status("tree").details["worktree"]["branch"].startswith("agy/")


def test_repeating_a_stored_name_or_batch_sends_nothing(agy):
    assert foreman.run("Write the parser", name="parser", cwd="/usr", trust=True).delivered
    assert cli("ask", "What is a pty?", "--name", "pty", cwd="/usr").status == 0
    for _ in range(2):
        assert cli("batch", "-", "--trust", stdin=LINES, cwd="/usr").out.count('"earlier"') == 3
    assert agy.prompts == []


def test_the_stored_config_and_labels_still_select_their_models():
    assert foreman.run("x").model.requested == "claude-opus-4-6-thinking"
    assert foreman.run(brief=write("task", "x"), model=FLASH).delivered
