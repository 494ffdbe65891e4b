"""Finding agy, and refusing one before 1.4.10, which can't be told what a worker may do."""

import os

import pytest
from support.helpers import FLASH, SONNET, cli, launches, make_repository, write

import foreman

OLD = "1.4.9"


@pytest.mark.parametrize(
    "command",
    [
        ["run", "x"],
        ["run", "x", "--yolo"],
        ["ask", "x"],
        ["batch", "tasks.jsonl"],
        ["capture", "--model", FLASH],
        ["init"],
        ["doctor"],
        ["selftest"],
        ["media", "photo.png"],
    ],
    ids=" ".join,
)
def test_whatever_would_launch_an_old_agy_is_refused(agy, command):
    write("tasks.jsonl", '{"task": "x"}')
    write("photo.png", "x")
    agy.configure(version=OLD)
    ran = cli(*command)
    assert (ran.status, launches(agy)) == (13, [])
    assert "`agy update`" in ran.out + ran.err


@pytest.mark.parametrize("command", [["agy-delegate", "x"], ["gemini", "-p", "x"]], ids=" ".join)
def test_the_drop_ins_refuse_an_old_agy_too(agy, shim, command):
    agy.configure(version=OLD)
    ran = shim(*command)
    assert ran.status
    assert launches(agy) == []
    assert "`agy update`" in ran.err


def test_an_update_of_agy_is_noticed_at_once(agy):
    agy.configure(version=OLD)
    assert foreman.ask("x").code == "agy_too_old"
    agy.configure(version="1.4.10")
    assert foreman.ask("x").delivered


def test_commands_that_launch_nothing_work_with_an_old_agy(agy):
    make_repository()
    assert foreman.run("Fix it", name="a", worktree=True).delivered
    agy.configure(version=OLD)
    commands = ["measure", "models", "trace a", "peek a", "recover", "merge a"]
    assert [cli(*command.split()).status for command in commands] == [0] * len(commands)


def test_agy_is_found_by_agy_bin_or_path_and_its_version_is_checked(agy, monkeypatch):
    monkeypatch.setenv("PATH", f"{agy.agy.parent}:{os.environ['PATH']}")
    assert cli("run", "x", env={"AGY_BIN": "/nowhere/agy"}).status == 13
    assert cli("models", env={"AGY_BIN": ""}).status == 0
    agy.configure(version="1.1.9")
    assert foreman.run("x", model=SONNET).code == "agy_too_old"
