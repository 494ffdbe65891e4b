"""The ledger under damage, a full disk and an older format."""

import signal
import sqlite3
from pathlib import Path

import pytest
from support.helpers import SONNET, cli, write

import foreman
from foreman.ledger.turns import Turns
from foreman.system import paths


@pytest.mark.parametrize(("damage", "said"), [("newer", "newer release"), ("corrupt", "corrupt")])
def test_an_unusable_ledger_is_left_alone_and_nothing_is_launched(agy, damage, said):
    path = write(
        paths.state_dir() / "ledger.sqlite3", "not a database " * 99 * (damage == "corrupt")
    )
    if damage == "newer":
        connection = sqlite3.connect(path)
        connection.execute("PRAGMA user_version = 99")
        connection.close()
    before = path.read_bytes()
    ran = cli("run", "x", "--model", SONNET)
    assert (ran.status, agy.starts, path.read_bytes()) == (1, [], before)
    assert said in ran.err


def test_a_full_disk_is_a_clear_error_before_launch(agy):
    import resource

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    foreman.status()
    ran = cli(
        "run",
        "x",
        "--model",
        SONNET,
        "--json",
        preexec_fn=no_room,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (ran.json["code"], agy.starts) == ("state_error", [])
    assert "disk" in ran.json["message"]


def test_a_ledger_of_format_1_opens_with_nothing_lost(agy):
    """The script is that format as released; later releases must keep reading it."""
    paths.state_folder()
    connection = sqlite3.connect(paths.state_dir() / "ledger.sqlite3")
    connection.executescript((Path(__file__).parent / "ledger_format_1.sql").read_text())
    connection.close()
    (result,) = foreman.status()
    assert (result.id, result.status, result.response) == ("0123456789ab", "delivered", "Done.")
    assert result.usage == (1, 2, 3)
    assert result.model.requested == SONNET


def test_a_disk_that_fills_mid_turn_never_makes_sent_work_unsent(agy, monkeypatch):
    save = Turns.save

    def full_once_sent(turns, turn):
        if agy.prompts:
            raise foreman.ForemanError("state_error", "The disk is full.")
        save(turns, turn)

    with monkeypatch.context() as disk:
        disk.setattr(Turns, "save", full_once_sent)
        result = foreman.run("x")
    assert result.delivered
    assert result.sent
    assert "disk is full" in result.details["warning"]
    assert foreman.status(result.id).delivered
