"""Bad files and option values get a clear error."""

import os

import pytest
from support.helpers import SONNET, UUID, cli, write

import foreman

READERS = [
    "run --brief {}",
    "run x --config {}",
    "run x --role developer --round-context {}",
    "ask x --schema {}",
    "batch {}",
    "measure --snapshot {}",
    "peek --file {}",
    "cost --prices {}",
    "cost --claude-log {}",
    f"verify --conversation {UUID} --report r --model {SONNET} --request-file {{}}",
]


@pytest.mark.parametrize("command", READERS)
def test_a_fifo_or_a_huge_or_binary_file_gets_a_clear_error(agy, command):
    os.mkfifo("fifo")
    with open("huge", "wb") as stream:
        stream.truncate(11 * 2**20)
    (agy.workspace / "binary").write_bytes(b"\xff\xfe{\0")
    for name in ("fifo", "huge", "binary"):
        ran = cli(*command.format(name).split())
        assert ran.status == 2
        assert name in ran.err
    assert agy.prompts == []


@pytest.mark.parametrize("command", READERS[1:6])
def test_deep_nesting_gets_a_clear_error(agy, command):
    assert cli(*command.format(write("deep", "[" * 200_000)).split()).status == 2


def test_a_symlink_is_accepted_as_an_input_file_and_refused_as_a_report(agy):
    os.symlink(write("../brief", "Do it"), "link")
    assert foreman.run(brief="link", model=SONNET).delivered
    os.symlink("nowhere", "report")
    assert cli("run", "x", "--report", "report").status == 2


@pytest.mark.parametrize("kind", ["AGY", " agy ", "antigravity"])
def test_a_misspelt_kind_does_not_pass_for_another_provider(agy, kind):
    config = write("c", {"schema_version": 7, "worker_kinds": [{"name": "a", "kind": kind}]})
    assert "$.worker_kinds[0].kind" in cli("plan", "--roles", "developer", "--config", config).err


def test_a_broken_row_is_never_dropped_in_silence(agy):
    log = write("log", '{"message": {"usage": {"input_tokens": 1}}}\n{"message": {"usage": ,}}\n')
    assert "line 2 is not JSON" in cli("cost", "--claude-log", log).err
    assert cli("trace", log.absolute()).out.count("UNREADABLE_ROW") == 2


@pytest.mark.parametrize("option", ["--resume", "--name", "--cwd", "--report", "--model"])
def test_an_empty_option_value_is_refused(agy, option):
    assert (cli("run", "x", option, "").status, agy.starts) == (2, [])
