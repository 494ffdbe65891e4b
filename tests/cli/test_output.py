"""What commands print, and where."""

import stat
from pathlib import Path

import pexpect
from support.helpers import COMMAND, SONNET, cli

import foreman
from foreman.system import paths


def test_a_name_is_never_read_as_sql_markup_or_an_escape_sequence(agy):
    name = "'; DROP TABLE assignments; -- [bold]\x1b[2J"
    assert foreman.run(name, model=SONNET, name=name).id == foreman.status(name).id
    assert "\x1b" not in cli("status").out + cli("status", name).out
    assert [cli("status", pattern).status for pattern in ("%", "*", "../..")] == [2, 2, 2]


def test_run_prints_the_report_and_keeps_progress_off_stdout(agy):
    agy.configure(report="All \x1b]0;owned\x07good\n")
    ran = cli("run", "Fix it", "--model", SONNET)
    assert (ran.status, ran.out) == (0, "All \x1b]0;owned\x07good\n")  # a pipe gets it as it is
    assert "delivered" in ran.err
    assert "\x1b" not in ran.err
    assert stat.S_IMODE(paths.state_dir().stat().st_mode) == 0o700
    assert stat.S_IMODE((paths.state_dir() / "ledger.sqlite3").stat().st_mode) == 0o600


def test_json_is_one_object_with_the_contracts_fields(agy):
    result = cli("run", "-", "--json", stdin="Fix it\n").json
    assert result["model"]["requested"] == "gemini-3.1-pro-high"  # the catalog's best
    assert result["usage"] == {"input": 6000, "output": 200, "cache_read": 1500}
    assert result["sent"]
    assert result["code"] is None
    assert Path(result["report"]).is_absolute()
    for arguments in (["--bogus"], ["x", "--timeout", "soon"], [""]):
        ran = cli("run", *arguments, "--json")
        assert (ran.status, ran.json["status"], ran.json["code"]) == (2, "refused", "usage_error")


def test_only_a_terminal_gets_a_reply_escaped(agy):
    agy.configure(reply="a\u202eb\fc\x1b[2J")
    assert cli("ask", "x").out == "a\u202eb\fc\x1b[2J\n"
    assert rb"a\u202eb\x0cc\x1b[2J" in pexpect.spawn(COMMAND[0], [*COMMAND[1:], "ask", "x"]).read()
