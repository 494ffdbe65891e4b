"""Commands under unusual conditions of the caller's shell, and its completion."""

import os
import subprocess

import pytest
from support.helpers import COMMAND, cli, execute, write

import foreman
from foreman.system import paths


@pytest.mark.parametrize("command", ["run x", "ask x", "doctor", "init", "batch f"])
def test_a_deleted_working_directory_gets_a_clear_error(agy, command):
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
    assert ran.status == 2
    assert "no longer exists" in ran.out + ran.err


@pytest.mark.parametrize("command", ["run x", "ask x", "status"])
def test_an_unwritable_state_folder_gets_a_clear_error(agy, command):
    if os.geteuid():
        paths.state_home().mkdir(0o500, parents=True)
    else:  # root writes anywhere, except under a file
        write(paths.state_home(), "")
    ran = cli(*command.split(), "--json")
    assert (ran.json["code"], agy.prompts) == ("state_error", [])
    assert str(paths.state_home()) in ran.json["message"]


def test_a_closed_stdout_exits_1_and_loses_no_result(agy):
    ran = execute(["sh", "-c", '"$@" >&-', "-", *COMMAND, "run", "x"])
    assert (ran.status, agy.starts) == (1, [])
    assert "stdout is closed" in ran.err
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*COMMAND, "run", "x"], stdout=writer, stderr=writer).returncode == 1
    os.close(writer)
    assert foreman.status()[0].delivered


def test_commands_work_in_a_locale_that_is_not_utf_8(agy):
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


def test_the_shell_completes_an_option():
    environment = {
        "_AGY_FOREMAN_COMPLETE": "bash_complete",
        "COMP_WORDS": "agy-foreman run --wor",
        "COMP_CWORD": "2",
    }
    assert cli(env=environment).out.strip() == "plain,--worktree"
