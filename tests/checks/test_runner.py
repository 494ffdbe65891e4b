"""Running one command: its status, its output, its time limit and what it leaves running."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from support.helpers import refusal, sleeper, sleepers, write

from foreman import files
from foreman.checks import runner
from foreman.checks.confinement.choice import best_mechanism
from foreman.checks.confinement.policy import Policy, Wrapper
from foreman.checks.runner import CommandContext, Runner
from foreman.system.waiting import CancelToken


@pytest.fixture
def context(agy):
    return CommandContext(os.getcwd(), {"PATH": os.defpath})


def new_runner(seconds=20, is_cancelled=lambda: False):
    return Runner(f"runner-{os.getpid()}", seconds, [], is_cancelled)


def test_a_command_that_runs_out_of_time_has_no_status_even_if_it_then_exits_with_zero(context):
    outcome = new_runner(seconds=0.05).run("trap 'exit 0' TERM; sleep 300 & wait", context)
    assert outcome["exit"] is None


def test_a_command_that_kills_the_shell_around_it_has_failed(context):
    assert new_runner().run("kill -9 $PPID", context)["exit"] == -9


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("trap 'kill 0' EXIT; sleep 300 & true", True),
        ("trap 'kill 0' EXIT; sleep 300 & false", False),
        ('trap "kill -- 0" INT TERM EXIT; sleep 300 & true', True),
        ("trap 'status=$?; kill -TERM 0; exit $status' 0; false", False),
        ("sh cleans-up true && sh cleans-up true", True),
        ("sh cleans-up true && false", False),
        ("sh cleans-up false", False),
        ("false || kill 0; true", False),
        ("trap 'kill 0' EXIT; (false || kill 0) & wait", False),
        ("sh aborts; true", False),
        ("sh aborts & wait", False),
    ],
)
def test_kill_0_leaves_the_status_alone_where_it_cleans_up_and_fails_where_it_aborts(
    mechanism, command, passes
):
    write("cleans-up", "trap : TERM; trap 'kill 0' EXIT; sleep 300 & $1")
    write("aborts", "false || kill 0")
    policy = Policy(writable=[os.getcwd()])
    confined = CommandContext(os.getcwd(), {"PATH": os.defpath}, best_mechanism("."), policy)
    assert (new_runner().run(command, confined)["exit"] == 0) == passes


def test_much_output_does_not_hold_a_command_up(context):
    outcome = new_runner(seconds=10).run("head -c 30000000 /dev/zero; echo end", context)
    assert (outcome["exit"], outcome["tail"][-4:]) == (0, "end\n")


def test_what_a_process_prints_as_it_is_ended_is_kept(context):
    server = "trap 'echo last words; exit' TERM; : > ready; while :; do sleep 300 & wait; done"
    command = f"({server}) & until test -f ready; do sleep 0.01; done"
    assert "last words" in new_runner().run(command, context)["tail"]


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has no setsid")
def test_a_daemon_that_was_seen_once_is_ended_although_nothing_ties_it_to_the_command(
    agy, context, monkeypatch
):
    monkeypatch.setattr(runner, "_SURVEY_SECONDS", 0.01)
    rounds_with_daemon = []

    def let_the_command_go_on():
        if os.path.exists("asleep"):
            rounds_with_daemon.append(True)
        if len(rounds_with_daemon) == 3:
            Path("seen").touch()
        return False

    daemon = f"env -i setsid {sleeper(agy)}"
    command = f"({daemon} &); until test -f seen; do sleep 0.01; done; kill -9 $PPID"
    new_runner(is_cancelled=let_the_command_go_on).run(command, context)
    assert not sleepers(agy)


def test_the_mechanism_gets_ordinary_variables_and_none_is_on_its_command_line(context):
    class Reporting:
        def confine(self, policy, cwd):
            return nullcontext(Wrapper(["sh", "-c", 'echo "$API_KEY"; echo "$@"', "sh"]))

    context = context._replace(variables={"API_KEY": "hunter2"}, mechanism=Reporting())
    variable, command_line = new_runner().run("true", context)["tail"].splitlines()
    assert variable == "hunter2"
    assert "hunter2" not in command_line


def test_a_wait_sleeps_and_does_not_spin():
    wakings = []
    new_runner(is_cancelled=lambda: wakings.append(True)).wait_for(CancelToken(), 0.02)
    assert len(wakings) < 5


def test_cancelling_ends_a_wait_for_an_event():
    cancel = CancelToken()
    cancel.cancel()
    cancelled = Runner.stopped_by(cancel, "unused", 20)
    assert refusal(cancelled.wait_for, CancelToken(), 1).code == "cancelled"


def test_cancelling_ends_a_wait_for_a_lock(tmp_path):
    with new_runner().lock(tmp_path):
        assert files.is_locked(tmp_path)
        assert refusal(new_runner(is_cancelled=lambda: True).lock, tmp_path).code == "cancelled"
