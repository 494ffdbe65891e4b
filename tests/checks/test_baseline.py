"""The run of a job's checks on its base: when it happens, and what it saves."""

import os
import socket
import sys
from pathlib import Path

import pytest
from support.helpers import cli, commit_all, git, make_repository, write
from support.real_projects import PYTHON

import foreman

WORK = ["touch new"]
NEEDS_KEY = 'test -n "$API_KEY"'


class Log:
    """Notes each run of a check: on which code, and whether it was confined."""

    def __init__(self, user):
        self._path = write(user.agy.root / "log/runs", "")
        self.allow = f"write:{self._path.parent}"
        code = "$(test -f new && echo worker || echo base)"
        rights = f'$(test "$HOME" = {user.home} && echo unconfined || echo confined)'
        self.command = f'echo "{code} {rights}" >> {self._path}'

    @property
    def runs(self):
        return sorted(self._path.read_text().splitlines())


@pytest.fixture
def log(user, monkeypatch):
    make_repository({".gitignore": "data\n"})
    monkeypatch.setenv("API_KEY", "key")
    return Log(user)


def test_jobs_on_one_commit_and_environment_share_a_baseline(user, log, monkeypatch):
    options = {"check": log.command, "check_allow": log.allow}
    user.agy.configure(script=[WORK])
    lines = list(foreman.batch(["One", "Two", "Three"], trust=True, worktree=True, **options))
    assert [line.code for line in lines] == [None] * 3
    user.run(WORK, **options)
    assert log.runs == ["base confined", *["worker confined"] * 4]
    write("old.txt", "edited")
    user.run(WORK, **options)
    monkeypatch.setenv("FEATURE", "on")
    user.run(WORK, **options)
    assert log.runs.count("base confined") == 3


def test_a_base_that_hangs_holds_up_neither_the_request_nor_the_verdict(user, log):
    user.hold_requests_for(0.5)
    assert user.run(WORK, check="test -f new || sleep 600").delivered


@pytest.mark.parametrize(
    "check", ["no-such-runner", "sh run.sh", "make test", f"{PYTHON} -S -m pytest"]
)
def test_a_missing_program_spends_no_turn(user, log, check):
    write("pyproject.toml", "")
    write("run.sh", "no-such-runner\n")
    write("Makefile", "test:\n\tno-such-runner\n")
    result = user.run(WORK, check=check)
    assert (result.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "was not found" in result.message
    assert "agy/" not in git("branch")


def test_a_missing_program_that_shows_late_spends_no_fix_round(user, log):
    user.hold_requests_for(0.5)
    result = user.run(WORK, check="test -f new || sleep 600; no-such-runner")
    assert (result.code, len(user.agy.prompts)) == ("check_unrunnable", 1)


def test_a_program_that_only_the_workers_script_lacks_earns_a_fix_round(user, log):
    write("run.sh", "true\n")
    assert user.run(
        ["echo no-such-runner > run.sh"], ["echo : > run.sh"], check="sh run.sh"
    ).delivered


def assert_needs(user, check, allow):
    result = user.run(WORK, check=check)
    assert (result.code, result.details.get("check_allow")) == ("check_unrunnable", allow)
    assert f"--check-allow {allow[0]}" in result.message
    assert len(user.agy.prompts) <= 1
    assert user.run(WORK, check=check, check_allow=allow).delivered


def test_a_needed_variable_is_named(user, mechanism, log, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other")
    assert_needs(user, NEEDS_KEY, ["env:API_KEY"])


def test_a_needed_file_is_named(user, mechanism, log):
    write(user.home / "corpus/words", "")
    assert_needs(user, "cat ~/corpus/words", [f"read:{user.home}/corpus/words"])


@pytest.mark.skipif(sys.platform != "linux", reason="macOS leaves local ports open")
def test_a_needed_network_is_named(user, mechanism, log):
    with socket.create_server(("127.0.0.1", 0)) as server:
        call = f"import socket; socket.create_connection({server.getsockname()})"
        assert_needs(user, f'{PYTHON} -c "{call}"', ["network"])


def test_a_test_that_skips_only_under_confinement_is_not_taken_for_a_pass(user, log):
    write(
        "test_api.py",
        "import os, unittest\n"
        "class Api(unittest.TestCase):\n"
        "    def test_offline(self): pass\n"
        "    @unittest.skipUnless(os.environ.get('API_KEY'), 'no key')\n"
        "    def test_online(self): pass\n",
    )
    commit_all()
    assert_needs(user, f"{PYTHON} -m unittest", ["env:API_KEY"])


def test_a_base_that_fails_anyway_is_left_for_the_worker_to_fix(user, log):
    result = user.run(["touch other"], WORK, check="test -f new")
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)


def test_a_workers_code_never_runs_unconfined(user, log):
    options = {"check": f"{log.command}; {NEEDS_KEY}", "check_allow": log.allow, "fixes": 0}
    user.run(WORK, name="first", check="true")
    user.run(["touch second"], after="first", **options)
    foreman.merge("first")
    user.run(["touch third"], **options)
    user.run(["touch fourth"], worktree=False, **options)
    assert set(log.runs) == {"worker confined"}


def test_what_a_worker_left_in_place_is_not_the_users_code(user, log):
    user.run(WORK, worktree=False)
    user.run(["touch more"], check=f"{log.command}; {NEEDS_KEY}", check_allow=log.allow, fixes=0)
    assert set(log.runs) == {"worker confined"}


def test_a_link_to_the_checkouts_sources_gives_no_verdict(user, log):
    os.symlink(os.path.abspath("old.txt"), "link")
    commit_all()
    result = user.run(["echo broken > old.txt"], check="grep old link")
    assert result.code == "check_unrunnable"
    assert "the link link" in result.message


def test_doctor_runs_the_saved_checks_and_the_next_job_reuses_that(user, log):
    foreman.project(check=log.command, check_allow=log.allow, worktree=True, trust=True)
    assert cli("doctor").status == 0
    assert log.runs == ["base confined"]
    user.agy.configure(script=[WORK])
    assert cli("run", "--trust", "Work").status == 0
    assert log.runs == ["base confined", "worker confined"]


@pytest.mark.parametrize(
    ("check", "advice"), [("sh run.sh", "no-such-runner"), (NEEDS_KEY, "--check-allow env:API_KEY")]
)
def test_doctor_names_what_the_saved_checks_lack(user, log, check, advice):
    write("run.sh", "no-such-runner\n")
    foreman.project(check=check)
    ran = cli("doctor")
    assert ran.status != 0
    assert advice in ran.out
    assert not list(Path(user.home).glob(".local/state/agy-foreman/checkouts/*"))


def test_a_missing_allowance_is_found_although_the_base_has_a_failing_test(user, log):
    write("run.sh", f"{NEEDS_KEY} || exit 1\ntest -f new || {{ echo '1 failed'; exit 1; }}\n")
    assert_needs(user, "sh run.sh", ["env:API_KEY"])


def test_a_suites_own_skips_are_compared_once_and_that_is_announced(user, log):
    options = {"check": f"{log.command}; echo '3 passed, 1 skipped'", "check_allow": log.allow}
    assert user.run(WORK, **options).delivered
    assert any("unconfined" in event.text for event in user.events)
    write("old.txt", "edited")
    commit_all()
    assert user.run(WORK, **options).delivered
    assert log.runs.count("base unconfined") == 1


def test_an_ignored_file_that_no_test_runs_without_is_named_before_the_turn(user, log):
    write("data/settings", "")
    result = user.run(WORK, check=f"{PYTHON} -c \"open('data/settings')\"")
    assert (result.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "needs data" in result.message
    assert ".worktreeinclude" in result.message


def test_a_failed_import_is_not_blamed_on_the_network(user, log):
    user.run(["touch other"], check="true", name="first")
    result = user.run(WORK, check=f"{PYTHON} -c 'import typo'", after="first", fixes=0)
    assert result.code == "check_failed"
    assert "network" not in result.message


def test_an_ignored_file_that_the_worker_stopped_making_earns_a_fix_round(user, log):
    write("data/made", "")
    write("build.sh", "mkdir data; touch data/made\n")
    check = f"sh build.sh; {PYTHON} -c \"open('data/made')\""
    result = user.run([": > build.sh"], ["git checkout build.sh", *WORK], check=check)
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)
