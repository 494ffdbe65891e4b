"""Running `steer` or `approve` again, after it was killed or on purpose."""

import signal
import sys

import pytest
from support.helpers import cli, execute

import foreman

# Runs a command, and kills it when it calls a function. A supervisor that it started goes on.
KILLED_AT = """
import importlib, os, signal, sys
import foreman.cli
module, function = sys.argv.pop(1).rsplit(".", 1)
def die(*arguments, **options):
    os.kill(os.getpid(), signal.SIGKILL)
setattr(importlib.import_module(module), function, die)
foreman.cli.main()
"""
BEFORE_DISPATCH = "foreman.jobs.steering.dispatch"
AS_SUPERVISOR_STARTS = "foreman.jobs.detach._read_lines"
BEFORE_ANSWER = "foreman.cli.output.report_result"


def killed_at(function, *arguments):
    ran = execute([sys.executable, "-c", KILLED_AT, function, *arguments])
    assert ran.status == -signal.SIGKILL, ran.err


def times_sent(agy, text):
    return sum(prompt.startswith(text) for prompt in agy.prompts)


@pytest.mark.parametrize("moment", [BEFORE_DISPATCH, AS_SUPERVISOR_STARTS, BEFORE_ANSWER])
def test_a_killed_steer_that_is_run_again_at_once_sends_its_text_once(agy, moment):
    foreman.run("[sim:hang]", name="p", detach=True)
    killed_at(moment, "steer", "p", "Instead")
    again = foreman.steer("p", "Instead")
    (result,) = foreman.wait("p", timeout=30)
    assert (result.id, result.status) == (again.id, "delivered")
    assert times_sent(agy, "Instead") == 1


def test_a_killed_steer_is_not_sent_again_after_its_turn_has_ended_unless_asked_once_more(agy):
    foreman.run("[sim:hang]", name="p", detach=True)
    killed_at(BEFORE_ANSWER, "steer", "p", "Instead")
    (first,) = foreman.wait("p", timeout=30)
    again = cli("steer", "p", "Instead")
    assert (again.status, again.out.strip()) == (0, first.id)
    assert "sent already" in again.err
    assert times_sent(agy, "Instead") == 1
    foreman.steer("p", "Instead")
    assert foreman.wait("p", timeout=30)[0].delivered
    assert times_sent(agy, "Instead") == 2


def test_other_words_after_a_killed_steer_are_heard_last(agy):
    foreman.run("[sim:hang]", name="p", detach=True)
    killed_at(AS_SUPERVISOR_STARTS, "steer", "p", "This [sim:hang]")
    foreman.steer("p", "That")
    assert foreman.wait("p", timeout=30)[0].delivered
    assert [prompt[:4] for prompt in agy.prompts[1:]] == ["This", "That"]


def test_the_same_words_are_heard_again_once_their_turn_has_ended(agy):
    foreman.run("x", name="p")
    for _ in range(2):
        foreman.steer("p", "Go on")
        assert foreman.wait("p", timeout=30)[0].delivered
    assert times_sent(agy, "Go on") == 2


def test_the_same_words_leave_their_running_turn_alone_and_are_heard_after_a_cancel(agy):
    foreman.run("x", name="p")
    first = foreman.steer("p", "Go on [sim:hang]")
    again = foreman.steer("p", "Go on [sim:hang]")
    assert (again.id, again.status) == (first.id, "running")
    foreman.cancel("p")
    assert foreman.steer("p", "Go on [sim:hang]").id != first.id
    foreman.cancel("p")
    assert times_sent(agy, "Go on") == 2


def test_a_killed_approve_that_is_run_again_grants_no_rule_that_came_later(agy):
    agy.configure(script=[["git push origin HEAD"], ["npm publish"], ["npm publish"]])
    foreman.run("x", name="p")
    killed_at(BEFORE_ANSWER, "approve", "p")
    (blocked,) = foreman.wait("p", timeout=30)
    assert blocked.details["grant"] == ["command(npm publish)"]
    again = foreman.approve("p")
    assert (again.id, again.status, len(agy.prompts)) == (blocked.id, "blocked", 2)
    foreman.approve("p")
    assert foreman.wait("p", timeout=30)[0].delivered


@pytest.mark.parametrize("moment", [BEFORE_DISPATCH, AS_SUPERVISOR_STARTS])
def test_a_killed_approve_that_is_run_again_continues_the_job_once(agy, pane, moment):
    agy.configure(script=[["git push origin HEAD"]] * 2)
    foreman.run("x", name="p")
    killed_at(moment, "approve", "p")
    again = foreman.approve("p")
    (result,) = foreman.wait("p", timeout=30)
    assert (result.id, result.status, len(agy.prompts)) == (again.id, "delivered", 2)
