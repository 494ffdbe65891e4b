import os
import subprocess
import sys

import pytest
from helpers import COMMAND, SONNET, UUID, cli, execute, write

import foreman
from foreman.system import paths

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
        assert ran.status == 2 and name in ran.err
    assert agy.prompts == []


@pytest.mark.parametrize("command", READERS[1:6])
def test_deep_nesting_gets_a_clear_error(agy, command):
    assert cli(*command.format(write("deep", "[" * 200_000)).split()).status == 2


def test_a_symlink_to_an_input_file_is_ordinary_and_one_for_a_report_is_not(agy):
    os.symlink(write("../brief", "Do it"), "link")
    assert foreman.run(brief="link", model=SONNET).delivered
    os.symlink("nowhere", "report")
    assert cli("run", "x", "--report", "report").status == 2


@pytest.mark.parametrize("command", ["run x", "ask x", "doctor", "init", "batch f"])
def test_a_deleted_directory(agy, command):
    ran = execute(
        [
            "sh",
            "-c",
            'mkdir gone; cd gone; rmdir ../gone; exec "$@"',
            "-",
            *COMMAND,
            *command.split(),
        ]
    )
    assert ran.status == 2 and "no longer exists" in ran.out + ran.err


@pytest.mark.parametrize("command", ["run x", "ask x", "status"])
def test_a_state_folder_that_cannot_be_written(agy, command):
    if os.geteuid():
        paths.state_home().mkdir(0o500, parents=True)
    else:  # root writes anywhere, except under a file
        write(paths.state_home(), "")
    ran = cli(*command.split(), "--json")
    assert (ran.json["code"], agy.prompts) == ("state_error", []) and str(
        paths.state_home()
    ) in ran.json["message"]


def test_closed_stdout(agy):
    ran = execute(["sh", "-c", '"$@" >&-', "-", *COMMAND, "run", "x"])
    assert (ran.status, agy.starts) == (1, []) and "stdout is closed" in ran.err
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*COMMAND, "run", "x"], stdout=writer, stderr=writer).returncode == 1
    os.close(writer)
    assert foreman.status()[0].delivered


def test_a_locale_that_is_not_utf_8(agy):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    agy.configure(report="café")
    assert cli("run", "-", stdin="café", env=ascii_only).out == "caf\\xe9\n"
    assert agy.prompts[0].startswith("café")
    assert [cli(name, env=ascii_only).status for name in ("status", "measure", "doctor")] == [
        0,
        0,
        0,
    ]
    assert cli("run", os.fsdecode(b"caf\xe9")).status == 2


def test_text_stays_text_in_queries_and_tables(agy):
    name = "'; DROP TABLE assignments; -- [bold]\x1b[2J"
    assert foreman.run(name, model=SONNET, name=name).id == foreman.status(name).id
    assert "\x1b" not in cli("status").out + cli("status", name).out
    assert [cli("status", pattern).status for pattern in ("%", "*", "../..")] == [2, 2, 2]


def test_help_loads_nothing_heavy():
    ran = execute([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"])
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert "click" in loaded and not loaded & {"pydantic", "rich", "pyte", "psutil", "sqlite3"}


def test_a_question_loads_nothing_of_checks_or_git(agy):
    ran = execute([sys.executable, "-X", "importtime", *COMMAND[1:], "ask", "Why?"])
    assert ran.status == 0 and "foreman.turns" in ran.err
    assert "foreman.checks" not in ran.err and "foreman.git" not in ran.err


def test_shell_completion():
    environment = {
        "_AGY_FOREMAN_COMPLETE": "bash_complete",
        "COMP_WORDS": "agy-foreman run --wor",
        "COMP_CWORD": "2",
    }
    assert cli(env=environment).out.strip() == "plain,--worktree"


@pytest.mark.parametrize("kind", ["AGY", " agy ", "antigravity"])
def test_a_misspelt_kind_does_not_pass_for_another_provider(agy, kind):
    config = write("c", {"schema_version": 7, "worker_kinds": [{"name": "a", "kind": kind}]})
    assert "$.worker_kinds[0].kind" in cli("plan", "--roles", "developer", "--config", config).err


def test_a_broken_row_is_never_dropped_in_silence(agy):
    log = write("log", '{"message": {"usage": {"input_tokens": 1}}}\n{"message": {"usage": ,}}\n')
    assert "line 2 is not JSON" in cli("cost", "--claude-log", log).err
    assert cli("trace", log.absolute()).out.count("UNREADABLE_ROW") == 2


@pytest.mark.parametrize("option", ["--resume", "--name", "--cwd", "--report", "--model"])
def test_an_unset_shell_variable_is_no_default(agy, option):
    assert (cli("run", "x", option, "").status, agy.starts) == (2, [])


def test_the_library_neither_drops_nor_misreads_an_option(agy):
    assert foreman.run(foreman.Assignment(task="x"), model=SONNET).model.requested == SONNET
    for wrong in ({"modle": SONNET}, {"schema": {"type": "object"}}):
        with pytest.raises(foreman.ForemanError):
            foreman.ask("x", **wrong)
