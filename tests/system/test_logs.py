"""Each turn keeps a log, and our own bugs are reported as such."""

import os
import subprocess
import sys
import zipfile

import pexpect
import pytest
from support.batches import backlog
from support.helpers import COMMAND, SONNET, cli, execute, make_repository, refusal, write

import foreman
from foreman.jobs import detach
from foreman.system import logs
from foreman.turns import leases

pytestmark = pytest.mark.has_bug


def bundle(*arguments):
    assert cli("bug-report", *arguments, "--out", "../bug.zip").status == 0
    with zipfile.ZipFile("../bug.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def raise_a_bug(*arguments, **options):
    raise KeyError("TOPSECRET\n2027-01-01T00:00:00.000Z INFO foreman: TOPSECRET")


def log_of(result):
    return leases.log_path(result.id).read_text()


@pytest.mark.parametrize(
    ("broken", "status", "sent"),
    [
        ("foreman.turns.planning.trust.admit", "refused", False),
        ("foreman.turns.outside.judge_writes", "failed", True),
        ("foreman.git.changes.current_change", "failed", True),
    ],
)
def test_a_bug_in_a_turn_settles_it_as_an_internal_error(agy, monkeypatch, broken, status, sent):
    make_repository()
    monkeypatch.setattr(broken, raise_a_bug)
    result = foreman.run("x")
    assert (result.status, result.code, result.sent) == (status, "internal_error", sent)
    assert result.exit_status == 1
    assert f"`agy-foreman bug-report {result.id}`" in result.message
    assert foreman.status(result.id) == result


def test_a_bug_report_has_where_a_bug_happened_and_not_its_message(agy, monkeypatch):
    monkeypatch.setattr("foreman.turns.outside.judge_writes", raise_a_bug)
    result = foreman.ask("x")
    assert "TOPSECRET" in log_of(result)
    parts = bundle(result.id)
    assert "internal error: KeyError" in parts["turn.log"]
    assert "in raise_a_bug" in parts["turn.log"]
    assert "TOPSECRET" not in "".join(parts.values())


def test_a_bug_outside_a_turn_is_one_json_object_and_is_logged(agy):
    program = (
        "import foreman.cli, foreman.jobs.prune as prune\n"
        "prune._worktrees_with_guests = lambda *_: 1 / 0\n"
        "foreman.cli.main()"
    )
    ran = subprocess.run([sys.executable, "-c", program, "prune", "--json"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (1, b"")
    assert b'"code": "internal_error"' in ran.stdout
    assert "ZeroDivisionError" in bundle()["errors.log"]


def test_what_a_dying_supervisor_prints_is_kept(agy, monkeypatch):
    program = "raise KeyError('TOPSECRET')"
    monkeypatch.setattr(detach, "own_command", lambda: [sys.executable, "-c", program])
    error = refusal(foreman.run, "x", detach=True)
    assert error.code == "never_sent"
    assert str(logs.errors_path()) in error.detail
    assert "KeyError: 'TOPSECRET'" in logs.errors_path().read_text()
    assert bundle()["errors.log"] == '  File "<string>", line 1, in <module>\n'


def test_a_full_log_of_errors_is_put_aside(agy):
    write(logs.errors_path(), "x" * 2_000_000)
    os.close(logs.open_errors())
    assert logs.errors_path().stat().st_size == 0


def test_a_jobs_log_has_its_moves_git_and_checks_and_shares_none_of_its_text(agy):
    make_repository()
    agy.configure(script=[["touch TOPSECRET"]])
    result = foreman.run("TOPSECRET", worktree=True, check="test -f TOPSECRET")
    shared = bundle()["turn.log"]
    for said in ("sending -> accepted", "checking -> delivered", "foreman.git.", "foreman.checks."):
        assert said in shared
    assert "TOPSECRET" in log_of(result)
    assert "topsecret" not in shared.lower()


def test_lines_that_run_side_by_side_keep_separate_logs(agy):
    first, second = foreman.batch(["[sim:think=0.3] one", "two"], shared_folder=True)
    for own, other in ((first, second), (second, first)):
        assert log_of(own).count("-> delivered") == 1
        assert other.id not in log_of(own)


@pytest.mark.parametrize("command", [["run"], ["ask"], ["run", "--detach"]], ids=" ".join)
def test_verbose_prints_the_log_on_stderr_alone(agy, command):
    ran = cli(*command, "x", "--model", SONNET, "--verbose", "--json")
    (line,) = [line for line in ran.err.splitlines() if "launched -> sending" in line]
    assert line.startswith(f"[{ran.json['id']}] ")
    foreman.wait(ran.json["id"])


def test_status_shows_a_stored_log_only_when_asked(agy):
    foreman.ask("x", name="question")
    assert "launched -> sending" in cli("status", "question", "--verbose").err
    assert cli("status", "question").err == ""
    assert cli("status", "--verbose").status == 2


def test_a_program_that_configures_logging_gets_none_of_our_lines(agy):
    program = "import logging, foreman; logging.basicConfig(); assert foreman.ask('x').delivered"
    ran = execute([sys.executable, "-c", program])
    assert (ran.status, ran.err) == (0, "")


def test_a_log_that_cannot_be_written_ends_no_work(agy, monkeypatch):
    monkeypatch.setattr(leases, "log_path", lambda id: agy.root / "missing" / "turn.log")
    assert foreman.ask("x").delivered


def test_a_verbose_batch_draws_no_table_across_its_log(agy):
    arguments = [*COMMAND[1:], "batch", str(backlog("x")), "--verbose"]
    shown = pexpect.spawn(COMMAND[0], arguments, encoding="utf-8").read()
    assert "launched -> sending" in shown
    assert "STAGE" not in shown
